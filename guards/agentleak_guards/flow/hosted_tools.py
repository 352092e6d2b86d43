"""Judges a prompt that offers hosted tools, such as a web search that the model's provider runs.

No guard can stop a call to such a tool. So each value in the prompt is judged as if it were sent there.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import product

from agentleak_guards.flow.decision import FlowDecision
from agentleak_guards.provenance import Results, is_public
from agentleak_guards.reach import Reaches
from agentleak_guards.rules import Flow
from agentleak_runtime.model.decisions import Mode
from agentleak_runtime.model.events import Channel, UnshownTool
from agentleak_runtime.model.unchecked import Unchecked
from agentleak_runtime.policy import Case, Ruling, Verdict

Decide = Callable[[Flow], FlowDecision]

_UNSHOWN_CALLS = Unchecked(
    "provider_tools",
    "the guard is not shown the calls of a provider's tool, and the prompt holds what may not go there",
    "Use an enforcing mode, which hides such values from the model",
)


def judge_hosted_tools(case: Case, decide: Decide, reaches: Reaches) -> list[Verdict]:
    """Return the verdicts that hide values from the model.

    Observe mode hides nothing. There the case is marked as unchecked if a value could reach a tool whose
    calls the provider does not show.
    """
    tools = case.event.hosted_tools
    if case.mode is not Mode.OBSERVE:
        return list(_hiding_verdicts(case, tools, decide, reaches))
    unshown = [tool for tool in tools if isinstance(tool, UnshownTool)]
    if any(_hiding_verdicts(case, unshown, decide, reaches)):
        case.unchecked.append(_UNSHOWN_CALLS)
    return []


def _hiding_verdicts(case: Case, tools: Sequence[str], decide: Decide, reaches: Reaches) -> Iterator[Verdict]:
    # A value is hidden in block mode too, because refusing the prompt would end the task.
    ruling = Ruling.PSEUDONYMIZE if case.mode is Mode.PSEUDONYMIZE else Ruling.REDACT
    results = Results(case.sources, reaches)
    for (finding, value), tool in product(zip(case.findings, case.values, strict=True), tools):
        to_the_model = Flow.of(finding, case.event.purpose)
        to_the_tool = to_the_model._replace(
            channel=Channel.TOOL_CALL, recipient=tool, argument=None, reach=reaches.of_tool(tool).reach
        )
        decision = decide(to_the_tool)
        if decision.depends_on_standing and is_public(value, results):
            continue
        if decision.ruling is not Ruling.PASS:
            why = f"the provider runs {tool} by itself, and there {decision.why}"
            yield Verdict(finding, ruling, why, remedy=decision.remedy(to_the_tool))
