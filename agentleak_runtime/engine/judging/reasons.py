"""The `reason` of a decision, which a model may be shown in place of a tool's result.

It never has the form `name: value`, from which the next check would learn something.
"""

from dataclasses import replace
from functools import lru_cache

from agentleak_runtime.model.decisions import TRY_AGAIN, Action, Decision
from agentleak_runtime.model.events import Channel
from agentleak_runtime.policy import Verdict

_BLOCKED = "Blocked by the privacy guard."
_MOST_PLACES = 8
_MOST_REFUSALS = 4
_DONE = {Action.REDACT: "redacted", Action.PSEUDONYMIZE: "pseudonymized"}


def reason_for(verdicts: list[Verdict], action: Action) -> str:
    """Return the guards' own refusals if they gave any, and otherwise say which types were found where."""
    refusals = list(dict.fromkeys(_filled_in(verdict) for verdict in verdicts if verdict.refusal))
    if not refusals or action in _DONE:
        return _about_values(verdicts, action)
    sentences = " ".join(refusals[:_MOST_REFUSALS])
    if action is Action.ALLOW:
        return f"The privacy guard would have refused this. {sentences}"
    others = [verdict for verdict in verdicts if not verdict.refusal]
    rest = _about_values(others, action).removeprefix(_BLOCKED) if others else ""
    return f"{_BLOCKED} {sentences}{rest}"


def with_plain_reply(decision: Decision, channel: Channel, blocked_reply: str) -> Decision:
    """If the decision withholds a final output, word it for the end user, and keep its reason as `detail`."""
    if channel is not Channel.FINAL_OUTPUT:
        return decision
    if decision.action is Action.BLOCK:
        return replace(decision, reason=blocked_reply, detail=decision.reason)
    if decision.error and decision.rewritten:  # a notice stands in for what could not be checked
        return replace(decision, content=blocked_reply, reason=blocked_reply, detail=decision.reason)
    return decision


def _filled_in(verdict: Verdict) -> str:
    finding = verdict.finding
    argument = f"argument '{finding.argument}'" if finding.argument else "the content"
    text = verdict.refusal.replace("{argument}", argument).replace("{target}", f"'{finding.target}'")
    return text[0].upper() + text[1:]


def _about_values(verdicts: list[Verdict], action: Action) -> str:
    first = verdicts[0].finding
    places = tuple(dict.fromkeys((each.finding.data_type, each.finding.argument) for each in verdicts))
    return _sentence(first.channel, first.target, action, places[: _MOST_PLACES + 1])


@lru_cache(maxsize=1024)
def _sentence(
    channel: Channel, target: str, action: Action, places: tuple[tuple[str, str | None], ...]
) -> str:
    noun = "argument" if channel is Channel.TOOL_CALL else "field"
    what = ", ".join(f"{kind} in {noun} '{name}'" if name else kind for kind, name in places[:_MOST_PLACES])
    if len(places) > _MOST_PLACES:
        what += " and more"
    if action is Action.BLOCK:
        advice = f" {TRY_AGAIN}" if channel is Channel.TOOL_CALL else ""
        return f"{_BLOCKED} It held {what}, which may not go to '{target}'.{advice}"
    if action in _DONE:
        return f"The privacy guard {_DONE[action]} {what} on its way to '{target}'."
    return f"The privacy guard saw {what} go to '{target}', against the policy."
