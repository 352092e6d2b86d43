"""A request to the model, and what its reply shows of the tools that the provider has run."""

from collections.abc import Sequence
from typing import Any

from agents import FunctionTool, ShellTool

from agentleak_adapters.kit.hooks import Call, Steps
from agentleak_adapters.kit.instructions import system_messages
from agentleak_adapters.kit.payloads import field_of
from agentleak_adapters.kit.prompts import checked_prompt
from agentleak_adapters.kit.providers.hosted import hosted_in_request, report_hosted_calls
from agentleak_adapters.kit.streams import StreamSteps
from agentleak_adapters.openai_agents.approvals import judged_approvals, note_approval_requests
from agentleak_adapters.openai_agents.kept_history import note_kept_items, report_kept_hand_off
from agentleak_adapters.openai_agents.reasoning import said_in_a_prompt
from agentleak_runtime.instrument.runs.run import Run


def get_response(run: Run, call: Call) -> Steps:
    _check_request(run, call)
    response = yield
    _read_reply(run, response.output)
    return response


def stream_response(run: Run, call: Call) -> StreamSteps:
    _check_request(run, call)
    yield _StreamedReply(run)
    return None


def _check_request(run: Run, call: Call) -> None:
    given, stored_prompt = call.get(1, "input"), call.kwargs.get("prompt")
    items = [given] if isinstance(given, str) else judged_approvals(run, given)
    instructions, stored_prompt, *items = checked_prompt(
        run,
        [call.get(0, "system_instructions"), stored_prompt, *items],
        said_in_a_prompt,
        tools=call.get(3, "tools"),
        hosted=_hosted_tools(call),
        instructions=[call.get(0, "system_instructions"), *system_messages(items)],
    )
    call.set(0, "system_instructions", instructions)
    call.set(1, "input", items[0] if isinstance(given, str) else items)
    if stored_prompt:
        call.kwargs["prompt"] = stored_prompt
        run.count_unchecked(
            "provider_history",
            "an agent uses a prompt that OpenAI keeps, with any tools that it offers",
            "Give the agent its instructions and tools in code",
        )
    if call.kwargs.get("previous_response_id") or call.kwargs.get("conversation_id"):
        report_kept_hand_off(run)
    note_kept_items(run, items)


def _hosted_tools(call: Call) -> tuple[str, ...]:
    settings = call.get(2, "model_settings")
    tools = [_as_offered(tool) for tool in call.get(3, "tools") or () if not isinstance(tool, FunctionTool)]
    request = {"model": getattr(call.instance, "model", None), "tools": tools}
    extras = [field_of(settings, name) for name in ("extra_args", "extra_body")]
    bodies = [request, *(extra for extra in extras if isinstance(extra, dict))]
    return tuple(name for body in bodies for name in hosted_in_request(body))


def _as_offered(tool: Any) -> Any:
    """The tool in the API's own form, as far as that says who runs it."""
    if isinstance(tool, ShellTool):
        return {"type": "shell", "environment": tool.environment}
    config = getattr(tool, "tool_config", None)
    if field_of(config, "type"):
        return config
    return {"type": getattr(tool, "type", tool.name)}


def _read_reply(run: Run, items: Sequence[Any]) -> None:
    report_hosted_calls(run, items)
    note_approval_requests(run, items)
    note_kept_items(run, items)


class _StreamedReply:
    """Reads each item as it ends, so that a tool's result is known before the text that repeats it."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._read: set[int] = set()

    def feed(self, event: Any) -> list[Any]:
        if event.type == "response.output_item.done":
            self._read.add(event.output_index)
            _read_reply(self._run, [event.item])
        elif event.type in ("response.completed", "response.incomplete", "response.failed"):
            items = enumerate(event.response.output or ())
            _read_reply(self._run, [item for index, item in items if index not in self._read])
        return [event]

    def close(self) -> list[Any]:
        return []
