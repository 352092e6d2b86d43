"""Says which step of a policy decides a flow, and why no earlier one did."""

from collections.abc import Iterator

from agentleak_guards.flow import STORED, FlowGuard, Step, passes_if_typed
from agentleak_guards.flow.forecast import Forecast, forecast
from agentleak_guards.private import PrivateResultGuard
from agentleak_guards.provenance import EXAMPLE_TYPES, GENERAL_TYPES
from agentleak_guards.reach import Effect, Nature, is_a_database
from agentleak_guards.rules import KEYS, Flow, Place, allowing_rule, as_glob, in_yaml
from agentleak_guards.tools import ToolGuard
from agentleak_runtime import Channel, Mode, Policy
from agentleak_runtime.detection import AMOUNT_TYPES
from agentleak_runtime.model.events import DURABLE, USER
from agentleak_runtime.model.tools import Reach, ToolProfile
from agentleak_runtime.policy import Ruling

_OUTCOMES = {
    Ruling.PASS: "allowed",
    Ruling.ASK: "sent only if it is approved",
    Ruling.PSEUDONYMIZE: "pseudonymized",
    Ruling.REDACT: "redacted",
    Ruling.BLOCK: "blocked",
}
_PLACES = {
    Place.TEXT: "does not ask for this type",
    Place.ASKED: "asks for this type",
    Place.ADDRESSEE: "names the addressee or the sender",
}
_STRANGERS = (
    "If neither the user, the system prompt nor a record has named the addressee, the call is refused unless "
    "it holds only the user's words and the text that named that address."
)
_PRIVATE = (
    "The policy marks {tool} private. So every other rare word, number and phrase of its results is judged "
    "here as a private_fact, unless the user typed it or a public result holds it."
)


def explanation(flow: Flow, policy: Policy, *, has_sender: bool, description: str = "") -> str:
    """`description` is the tool's, which a framework would show to the guard."""
    guards = policy.core.new_guards()
    flow_guard = next(guard for guard in guards if isinstance(guard, FlowGuard))
    tool_guard = next(guard for guard in guards if isinstance(guard, ToolGuard))
    nature = _nature_of(flow, flow_guard, description)
    expected = forecast(flow_guard, flow, nature)
    is_stored = flow.recipient == "checkpoint" and policy.core.settings.checkpoints != "redact"
    mode = Mode.OBSERVE if is_stored else policy.mode
    ruling, why = expected.ruling, expected.decision.why
    refusal, requirements = _tool_boundaries(flow, tool_guard, has_sender)
    notes: list[str] = []
    if refusal:
        ruling, why = Ruling.BLOCK, refusal
    elif is_stored and expected.decision.is_waived_in_a_checkpoint:
        ruling, why = Ruling.PASS, STORED
    else:
        notes = [*_remedies(expected, flow_guard, nature, mode), *_left_to_the_session(expected, nature)]
    private_guard = next(guard for guard in guards if isinstance(guard, PrivateResultGuard))
    if nature and nature.reach is Reach.OUTSIDE and private_guard.is_marked(flow.origin):
        notes.append(_PRIVATE.format(tool=flow.origin))
    place = f"{flow.recipient}({flow.argument})" if flow.argument else flow.recipient
    verdict = [
        f"{flow.data_type} (L{flow.level}) from {flow.origin}: {flow.sender} -> {place} on {flow.channel}",
        f"is {_outcome(ruling, flow.channel, mode)}, because {why}.",
    ]
    sections = (
        verdict,
        list(_about_the_tool(expected.flow, flow_guard, nature)) if nature else [],
        _rules_tried(expected.flow, flow_guard),
        [*notes, *requirements],
    )
    return "\n\n".join("\n".join(lines) for lines in sections if lines)


def _nature_of(flow: Flow, guard: FlowGuard, description: str) -> Nature | None:
    if flow.channel is not Channel.TOOL_CALL:
        return None
    arguments = frozenset([flow.argument] if flow.argument else ())
    return guard.reaches.of_tool(flow.recipient, ToolProfile(description), arguments)


def _about_the_tool(flow: Flow, guard: FlowGuard, nature: Nature) -> Iterator[str]:
    yield f"The reach of {flow.recipient} is {nature.reach}: {nature.why}."
    if nature.effect is Effect.EXECUTE and not nature.is_set:
        yield "A call whose command uses the network reaches outside."
    if flow.argument:
        yield f"The argument {flow.argument} {_PLACES[flow.place]}."
    else:
        yield "The value is taken to stand in free text. Name an argument with --argument."


def _remedies(expected: Forecast, guard: FlowGuard, nature: Nature | None, mode: Mode) -> Iterator[str]:
    flow, decision = expected.flow, expected.decision
    if expected.ruling is not decision.ruling and mode is not Mode.BLOCK:
        yield "A placeholder would break this call, so every enforcing mode refuses it."
    if decision.ruling is not Ruling.VIOLATION:
        return
    rule = allowing_rule(flow.data_type, flow.channel, flow.recipient, flow.argument, flow.purpose)
    yield f"To allow it, add to flows: {rule}"
    if nature and not nature.is_set:
        inside = forecast(guard, flow, nature._replace(reach=Reach.INSIDE))
        if inside.ruling is Ruling.PASS:
            entry = in_yaml({as_glob(flow.recipient): {"reach": "inside"}})
            yield f"Or, if this tool stays inside the application, add to tools: {entry}"


def _left_to_the_session(expected: Forecast, nature: Nature | None) -> Iterator[str]:
    """Yield what a check may decide otherwise, once it has seen where the value and the address came from."""
    if expected.decision.depends_on_standing:
        yield "In a session it passes if it:"
        yield from (f"  - {case}" for case in _what_may_speak_for(expected.flow, nature))
    elif expected.decision.step is Step.LEVEL and expected.decision.ruling is not Ruling.PASS:
        yield "The policy sets min_level for this channel, so the value's destination plays no part."
    if expected.ruling is Ruling.VIOLATION and nature and is_a_database(expected.flow.recipient, nature):
        yield "A placeholder would damage a record, so every enforcing mode refuses a statement that writes."
    has_an_addressee = nature and nature.reach is not Reach.INSIDE and nature.effect is not Effect.SEARCH
    if has_an_addressee and expected.ruling is not Ruling.BLOCK:
        yield _STRANGERS


def _what_may_speak_for(flow: Flow, nature: Nature | None) -> Iterator[str]:
    yield "is public, as a firm's contact details are"
    is_outside = flow.reach is Reach.OUTSIDE
    if passes_if_typed(flow, nature):
        yield "was typed by the user too"
    if flow.reach is Reach.ADDRESSED and flow.level <= 3:
        yield "is the addressee's own detail"
    if is_outside and flow.level <= 2:
        yield "goes back to the service that it came from"
    if flow.reach in (Reach.OUTSIDE, Reach.ADDRESSED):
        yield "is part of a URL that the call goes to and that was given whole"
    is_a_reply = flow.channel is Channel.FINAL_OUTPUT and flow.recipient == USER
    if is_a_reply and flow.data_type in ("iban", "account_number"):
        yield "is the account of one side of a payment"
    yield from _what_may_speak_for_a_new_value(flow, nature)


def _what_may_speak_for_a_new_value(flow: Flow, nature: Nature | None) -> Iterator[str]:
    writes = nature and is_a_database(flow.recipient, nature)
    if writes and flow.data_type in AMOUNT_TYPES:
        yield "is a new amount for a record, which no result holds"
    if flow.data_type in GENERAL_TYPES:
        yield "was first written by a model, and nothing in the session identifies a person"
    is_written = flow.reach is Reach.INSIDE or flow.channel is Channel.GENERATED_FILE
    if is_written and flow.data_type in EXAMPLE_TYPES:
        yield "is set aside for examples, and a model writes it into source code"


def _tool_boundaries(flow: Flow, guard: ToolGuard, has_sender: bool) -> tuple[str, list[str]]:
    """Return why the `tools` section refuses the call, if it does, and notes on what else it requires."""
    if flow.channel is not Channel.TOOL_CALL:
        return "", []
    refusal, notes = "", []
    for boundary in guard.boundaries_for(flow.recipient):
        if boundary.admits and not has_sender:
            notes.append(f"Also, only {boundary.where}.agents may call it. Name one with --from.")
        elif boundary.admits and not boundary.admits(flow.sender):
            refusal = f"{boundary.where}.agents does not name {flow.sender}"
        elif flow.argument in boundary.tool.arguments:
            notes.append(f"Also, the value must meet {boundary.where}.arguments.{flow.argument}.")
    return refusal, notes


def _rules_tried(flow: Flow, guard: FlowGuard) -> list[str]:
    lines = []
    for rule, mismatch in guard.tried(flow):
        verdict = f"does not match on `{KEYS.get(mismatch, mismatch)}`" if mismatch else "decides"
        lines.append(f"  {rule.text} {verdict}")
        if not mismatch:
            break
    return ["Rules, with deny rules first:", *lines] if lines else []


def _outcome(ruling: Ruling, channel: Channel, mode: Mode) -> str:
    if ruling is not Ruling.PASS and mode is Mode.OBSERVE:
        return "a violation that is only reported"
    ruling = Ruling[mode.name] if ruling is Ruling.VIOLATION else ruling
    cannot_refuse = channel is Channel.LOG and ruling in (Ruling.BLOCK, Ruling.ASK)
    is_plain = cannot_refuse or (channel in DURABLE and ruling is Ruling.PSEUDONYMIZE)
    return _OUTCOMES[Ruling.REDACT if is_plain else ruling]
