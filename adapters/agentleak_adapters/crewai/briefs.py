"""The fields in which the application tells an agent who it is, and what a task asks for."""

from typing import Any

from agentleak_runtime.model.instructions import as_instructions

TASK_BRIEF = ("description", "expected_output")
AGENT_BRIEF = ("role", "goal", "backstory")
_TEMPLATES = ("system_template", "prompt_template")


def agent_instructions(agent: Any) -> tuple[str, ...]:
    """Its prompts have more than these, such as memories and the descriptions of tools."""
    return as_instructions(getattr(agent, name, None) for name in (*AGENT_BRIEF, *_TEMPLATES))


def task_instructions(task: Any) -> tuple[str, ...]:
    return as_instructions(getattr(task, name) for name in TASK_BRIEF)
