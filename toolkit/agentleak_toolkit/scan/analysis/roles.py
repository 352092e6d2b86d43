"""Classes each tool and step as a sensitive source, an untrusted source or a sink."""

import re
from collections.abc import Iterator

from agentleak_runtime.detection import PEOPLE, Strength, understand, words_of
from agentleak_runtime.model.datatypes import LEVELS
from agentleak_toolkit import tool_names
from agentleak_toolkit.scan.frameworks.registry import is_known
from agentleak_toolkit.scan.model import effects
from agentleak_toolkit.scan.model.topology import Part, Role, Topology
from agentleak_toolkit.scan.model.values import Call, Instance, Opaque, Value, leaves, marks_of, text
from agentleak_toolkit.scan.reading import stored

_READING = frozenset("get read fetch lookup look load find list search query retrieve recall check".split())
_WRITING = frozenset("write save store append remember record log create update add".split())
_PRIVATE = PEOPLE | frozenset(
    """record account order invoice payroll application resume cv chart claim profile contact crm ehr hr
    database db sql document calendar transaction payment balance salary ticket email inbox mail""".split()
)
_FROM_STRANGERS = frozenset("ticket email inbox mail review comment tweet page website news".split())
_ACTING = frozenset("issue submit pay refund charge book reply".split())
_WEB = frozenset("web internet public scrape crawl browse google online".split())
_OUTSIDERS = frozenset("external outside vendor agency partner".split())
_LABEL = re.compile(r"([A-Za-z]\w{1,30})[\"']?\s*[:=]")


def classify(topology: Topology) -> None:
    coded = [part for part in topology.of("tool", "step", "agent") if not part.is_stock]
    for part in coded:
        _by_calls(part)
        _by_result(part)
    for tool in (part for part in coded if part.kind == "tool"):
        for inner in topology.after(tool, "calls"):  # it wraps another
            tool.roles = dict.fromkeys(inner.roles, f"it calls {inner.title}") | tool.roles
            tool.is_open_ended |= inner.is_open_ended
        if not topology.after(tool, "runs"):
            _by_name(tool)
        if not tool.roles and (unknown := next(filter(_leaves_with_arguments, tool.calls), None)):
            what = f"what {effects.named(unknown.path)} does with the arguments of {tool.title}"
            topology.cannot_resolve(unknown.site, what)


def _leaves_with_arguments(call: Call) -> bool:
    return effects.gives_a_library_arguments(call) and not is_known(call.path.partition(".")[0])


def _by_calls(part: Part) -> None:
    for call in part.calls:
        if not (effect := effects.effect_of(call)):
            continue
        if effects.is_http(call):
            roles, is_open_ended = _effect_of_http(part, call, effect)
        else:
            roles, is_open_ended = effects.EFFECTS[effect]
        carries_arguments = any(mark.kind == "argument" for mark in call.marks)
        for role in roles:
            if carries_arguments or role in ("sensitive", "untrusted"):
                part.roles.setdefault(role, f"it calls {effects.named(call.path)}")
        part.sends_records |= part.kind != "tool" and "outbound" in roles and _carries_a_record(call)
        part.is_open_ended |= is_open_ended and carries_arguments
        part.runs_code |= effect == "execute" and carries_arguments


def _effect_of_http(part: Part, call: Call, effect: str) -> tuple[tuple[Role, ...], bool]:
    """Return an HTTP request's roles, and whether it can go anywhere. The part's name helps to tell."""
    words = set(words_of(part.title))
    is_about_people = not _PRIVATE.isdisjoint(words) and not tool_names.is_open_ended(part.title)
    goes_anywhere = effects.goes_anywhere(call)
    if is_about_people and not goes_anywhere and (effect == "fetch" or words & _READING):
        return ("sensitive",), False  # the organisation's own service, as far as can be told
    if words & {"search", "scrape"}:
        return effects.EFFECTS["search"]
    return effects.EFFECTS[effect][0], goes_anywhere


def _carries_a_record(call: Call) -> bool:
    sent = (value for name, value in call.keywords.items() if name not in ("headers", "auth"))
    return any(mark.kind == "record" for mark in marks_of(*call.arguments, *sent))


def _by_result(part: Part) -> None:
    counted = stored.KINDS if part.kind == "tool" else ("record",)
    if places := sorted(mark.name for mark in marks_of(part.result) if mark.kind in counted):
        part.roles.setdefault("sensitive", f"it returns what is read at {places[0]}")
    kinds = (
        kind for label in _labels(part.result) if label.isidentifier() for kind in understand(label).kinds[:1]
    )
    types = {k.data_type for k in kinds if k.strength >= Strength.PERSONAL and LEVELS[k.data_type] >= 2}
    # A step returns the state, which often names an address or a phone that it only passes on.
    if types and (part.kind == "tool" or any(LEVELS[name] >= 3 for name in types)):
        part.data_types = tuple(sorted(types))
        part.roles["sensitive"] = f"it returns {', '.join(sorted(types))}"


def _labels(result: Value) -> Iterator[str]:
    for each in leaves(result, keys=True):
        if isinstance(each, Instance):
            yield from each.attributes
        elif isinstance(each, Opaque) and each.call and each.path == "json.dumps()":
            yield from _labels(each.call.get(0))
        else:
            yield from (text(each), *_LABEL.findall(text(each)[:2000]))


def _by_name(tool: Part) -> None:
    """Add the roles that a tool's name and description suggest.

    Its code may be a stub, or reach the outside through a library that is not in the table of effects.
    """
    words, about = set(words_of(tool.title)), set(words_of(tool.about))
    is_on_the_web = bool(words & _WEB or (words & _READING and about & _WEB))
    is_open_ended = (is_on_the_web or tool_names.is_open_ended(tool.title)) and "sensitive" not in tool.roles
    roles = [
        *_sink_roles(tool, words, about, is_open_ended=is_open_ended),
        *_source_roles(words, is_open_ended=is_open_ended, is_on_the_web=is_on_the_web),
    ]
    tool.is_open_ended |= is_open_ended
    for role in roles:
        tool.roles.setdefault(role, "its name or description says so")


def _sink_roles(tool: Part, words: set[str], about: set[str], *, is_open_ended: bool) -> Iterator[Role]:
    if not tool.arguments:
        return
    reads = bool(words & _READING)
    sends = is_open_ended or tool_names.is_sending(tool.title) or (not reads and bool(words & _ACTING))
    if sends or about & _OUTSIDERS:
        yield "outbound"
    if words & _WRITING and not (reads or sends or "outbound" in tool.roles):
        yield "durable"


def _source_roles(words: set[str], *, is_open_ended: bool, is_on_the_web: bool) -> Iterator[Role]:
    reads = bool(words & _READING)
    if (is_open_ended and (reads or is_on_the_web)) or (reads and words & _FROM_STRANGERS):
        yield "untrusted"
    if reads and words & _PRIVATE and not is_open_ended:
        yield "sensitive"
