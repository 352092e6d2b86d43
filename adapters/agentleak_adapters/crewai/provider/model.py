"""What is sent to the model's provider: prompts, and the content whose tokens it is asked to count."""

from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from typing import Any

from crewai import LLM
from crewai.llms.base_llm import BaseLLM

from agentleak_adapters.crewai.briefs import agent_instructions
from agentleak_adapters.crewai.memory import MEMORY, Recall
from agentleak_adapters.crewai.provider.chunks import replying
from agentleak_adapters.crewai.provider.hosted import count_unseen_history, hosted_tools_of
from agentleak_adapters.crewai.provider.messages import judged_messages
from agentleak_adapters.crewai.tools import guarded_function
from agentleak_adapters.kit.hooks import Call, Steps, hook, outermost, variable_set
from agentleak_adapters.kit.prompts import prompt_check
from agentleak_adapters.kit.schemas import names_of
from agentleak_runtime.instrument.patching import Hook
from agentleak_runtime.instrument.runs.run import Run
from agentleak_runtime.instrument.runs.side_crossings import note_offered_tools
from agentleak_runtime.model.decisions import Action
from agentleak_runtime.model.events import MODEL, Channel
from agentleak_runtime.model.instructions import instructions_in


@dataclass(frozen=True, slots=True, repr=False)
class _Prompt:
    """The model call that is under way, with its checked messages."""

    llm: Any
    messages: Any


_PROMPT: ContextVar[_Prompt | None] = ContextVar("agentleak_crewai_prompt", default=None)


def _call(run: Run, call: Call) -> Steps:
    llm, messages, tools, outer = call.instance, call.get(0, "messages"), call.get(1, "tools"), _PROMPT.get()
    # An override passes the checked messages to `super()`. A wrapper passes them to another model,
    # whose provider may run tools that the wrapper does not know of.
    is_passed_on = outer is not None and outer.messages is messages
    hosted_tools = hosted_tools_of(llm, tools)
    if not is_passed_on or (hosted_tools and outer and outer.llm is not llm):
        note_offered_tools(run, names_of(tools))
        if run.innermost(Recall):  # this prompt has the memories before the recall returns them
            run.learn(messages, MEMORY)
        agent = call.get(5, "from_agent")
        instructions = agent_instructions(agent) if agent else instructions_in(messages)
        decision = judged_messages(messages, prompt_check(run, hosted_tools, instructions))
        if decision.action is Action.BLOCK:
            if call.get(6, "response_model"):  # the refusal would not parse
                raise run.stop(decision)
            return run.blocked_reply
        call.set(0, "messages", messages := decision.content)
    if not is_passed_on and (functions := call.get(3, "available_functions")):
        call.set(3, "available_functions", {name: guarded_function(name, f) for name, f in functions.items()})
    count_unseen_history(run, llm)
    with variable_set(_PROMPT, _Prompt(llm, messages)), replying(run, llm):
        return (yield)


def _count_tokens(run: Run, call: Call) -> Steps:
    """CrewAI has the provider count each tool result and each prompt, before the model is called."""
    llm, messages = call.instance, call.get(0, "messages")
    if _counts_locally(llm):
        return (yield)
    decision = judged_messages(messages, prompt_check(run, hosted=(), instructions=()))
    if decision.action is Action.BLOCK:  # CrewAI uses this estimate too, whenever a provider cannot count
        return (yield partial(BaseLLM.get_input_tokens_count, llm, messages))
    call.set(0, "messages", decision.content)
    return (yield)


def _counts_locally(llm: Any) -> bool:
    counter = next(cls for cls in type(llm).__mro__ if "get_input_tokens_count" in vars(cls))
    if counter.__module__ == "crewai.llms.providers.openai.completion":
        return bool(llm._on_compatible_server())  # only OpenAI's own host has the endpoint
    return counter in (BaseLLM, LLM)


def _convert(run: Run, call: Call) -> Steps:
    """The converter for structured output calls the provider by itself."""
    converter, prompt = call.instance, _PROMPT.get()
    if prompt is None or prompt.llm is not converter.llm:  # else the model has given it its checked prompt
        converter.content = run.value(
            run.check(Channel.MODEL_INPUT, converter.content, run.agent, MODEL), None
        )
    return (yield)


_LLM = "crewai.llms.base_llm:BaseLLM"

HOOKS = [
    Hook(f"{_LLM}.call", hook(_call), subclasses=True),
    Hook(f"{_LLM}.acall", hook(_call), subclasses=True),
    Hook(f"{_LLM}.get_input_tokens_count", hook(_count_tokens, outermost("count")), subclasses=True),
    Hook("crewai.utilities.internal_instructor:InternalInstructor.to_pydantic", hook(_convert)),
]
