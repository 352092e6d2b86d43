"""Works out the parts of a flow that its finding does not show: the tool's reach, and the value's place."""

from collections.abc import Iterator
from functools import cached_property

from agentleak_guards.destinations import mentioned
from agentleak_guards.flow.defaults import TOPICS, passes_if_typed
from agentleak_guards.labels import path_words
from agentleak_guards.provenance import (
    GENERAL_TYPES,
    Acquaintance,
    Results,
    acquaintance_with,
    content_shows_a_person,
    directory_of,
    is_a_party_to_a_payment,
    is_an_example_in_code,
    is_made_up,
    is_own_detail,
    is_public,
    session_shows_a_person,
)
from agentleak_guards.reach import (
    Addressee,
    Effect,
    Parties,
    Reaches,
    addressees_of,
    asked_types,
    changes_a_record,
    is_a_database,
)
from agentleak_guards.rules import Flow, Place, Standing
from agentleak_runtime.content.language.common_words import is_common
from agentleak_runtime.content.language.given_names import GIVEN_NAMES
from agentleak_runtime.content.language.medical import is_a_condition, is_a_drug
from agentleak_runtime.content.walker import Leaf
from agentleak_runtime.detection import (
    AMOUNT_TYPES,
    PART,
    Hit,
    Value,
    Voice,
    in_words,
    is_everyday,
    is_free_text,
)
from agentleak_runtime.model.decisions import Finding
from agentleak_runtime.model.events import DISCLOSURES, USER, Channel
from agentleak_runtime.model.tools import Reach
from agentleak_runtime.policy import Case

_HAS_PARTS = frozenset({"address", "postcode", "city", "person_name"})
_MOST_WORDS_BESIDE_A_PART = 10
_SECRETS_OF_A_LINK = frozenset({"signed_url", "secret_assignment"})


class Circumstances:
    """The circumstances of one crossing's findings. Each is worked out only if a finding needs it."""

    def __init__(self, case: Case, reaches: Reaches) -> None:
        self._case = case
        self._results = Results(case.sources, reaches)
        is_a_call = case.event.channel is Channel.TOOL_CALL
        self.nature = reaches.of_call(case.event, case.leaves) if is_a_call else None
        self._standings: dict[Value, Standing | None] = {}

    def flow_of(self, finding: Finding) -> Flow:
        """Return the finding's flow, without its standing."""
        flow = Flow.of(finding, self._case.event.purpose)
        if self.nature is None:
            return flow
        places = {self._place_of(hit) for hit in self._case.hits[finding.key]}
        return flow._replace(reach=self.nature.reach, place=places.pop() if len(places) == 1 else Place.TEXT)

    def is_in_an_address(self, finding: Finding) -> bool:
        """Whether a placeholder here would send the call to nobody."""
        hits = self._case.hits[finding.key]
        return self._parties is not None and any(map(self._parties.addressee_at, hits))

    def standing_of(self, finding: Finding, value: Value, flow: Flow) -> Standing | None:
        """Return what speaks for a value that would be a violation. This searches the session's sources."""
        if all(self._is_in_a_given_link(hit) for hit in self._case.hits[finding.key]):
            return Standing.IN_A_GIVEN_LINK
        if self._is_enough_to_be_typed(flow) and self._results.was_typed(value):
            return Standing.TYPED
        if self.is_in_an_address(finding) and flow.reach is Reach.ADDRESSED:
            return Standing.PUBLIC if is_public(value, self._results) else None
        if value not in self._standings:
            self._standings[value] = next(self._standings_of(value), None)
        return self._standings[value]

    @cached_property
    def changes_a_record(self) -> bool:
        """Whether a placeholder in this call would be stored over the application's own data."""
        case = self._case
        return self.nature is not None and changes_a_record(case.event.target, self.nature, case.leaves)

    @cached_property
    def _goes_to_a_database(self) -> bool:
        case = self._case
        return self.nature is not None and is_a_database(case.event.target, self.nature, case.leaves)

    @property
    def _writes_to_a_database(self) -> bool:
        is_a_program = self.nature is not None and self.nature.effect is Effect.EXECUTE
        return self.changes_a_record and (is_a_program or self._goes_to_a_database)

    @cached_property
    def _involves_a_person(self) -> bool:
        case, results = self._case, self._results
        is_in_the_session = session_shows_a_person(case.known_values(), results)
        return is_in_the_session or content_shows_a_person(case.values, case.leaves, results)

    @cached_property
    def _parties(self) -> Parties | None:
        if self.nature is None:
            return None
        tool, leaves = self._case.event.target, self._case.leaves
        return Parties(tool, leaves, self.nature, addressees_of(leaves, self.nature))

    @property
    def _addressees(self) -> list[Addressee]:
        return self._parties.addressees if self._parties else []

    @cached_property
    def _shown_addressees(self) -> set[str]:
        """The e-mail addresses that every reader of the message sees in its header."""
        shown = (
            each for each in self._addressees if "bcc" not in path_words(self._case.leaves[each.leaf].path)
        )
        return {each.destination.host for each in shown if each.destination and not each.is_a_guess}

    @cached_property
    def _readers(self) -> list[Acquaintance]:
        """What is known of each addressee. It is empty if it is not certain who they are."""
        if any(addressee.is_a_guess for addressee in self._addressees):
            return []
        return [acquaintance_with(addressee, self._results) for addressee in self._addressees]

    @cached_property
    def _found_in(self) -> dict[int, list[Hit]]:
        by_leaf: dict[int, list[Hit]] = {}
        for hits in self._case.hits.values():
            for hit in hits:
                by_leaf.setdefault(hit.leaf, []).append(hit)
        return by_leaf

    @cached_property
    def _holds_only_topics(self) -> bool:
        """Whether nothing else in the call could say whose illness it is, as an unknown name could."""
        if any(value.data_type not in TOPICS for value in self._case.values):
            return False
        in_topics = {word for value in self._case.values for word in in_words(value.text).split()}
        words = (
            word for leaf in self._case.leaves if not leaf.is_key for word in in_words(leaf.text).split()
        )
        return all(word in in_topics or _says_nothing_of_anybody(word) for word in words)

    @cached_property
    def _arguments_that_are_text(self) -> set[str]:
        content = self._case.content()
        items = content.items() if isinstance(content, dict) else ()
        return {name for name, argument in items if isinstance(argument, str)}

    def _place_of(self, hit: Hit) -> Place:
        leaf, data_type = self._case.leaves[hit.leaf], hit.value.data_type
        is_disguised = hit.spelling not in ("plain", "pseudonym", PART)
        if is_disguised or self._case.event.target == "unknown" or self._is_inside_free_text(leaf):
            return Place.TEXT
        if self._parties and self._parties.names_a_party(hit):
            return Place.ADDRESSEE
        is_asked = not leaf.is_key and data_type in asked_types(leaf.path) and self._fills(leaf, hit)
        return Place.ASKED if is_asked else Place.TEXT

    def _is_inside_free_text(self, leaf: Leaf) -> bool:
        """JSON that a model writes into a `body` names no argument, whatever its keys are."""
        name = leaf.path[0] if len(leaf.path) > 1 else None
        return isinstance(name, str) and is_free_text(name) and name in self._arguments_that_are_text

    def _fills(self, leaf: Leaf, hit: Hit) -> bool:
        """Whether the leaf is this value, or a list of such. An address or a name may have further parts."""
        rest, data_type = leaf.text, hit.value.data_type
        if len(rest) > 4000:
            return False
        for other in self._found_in[hit.leaf]:
            if other.value.data_type in (data_type, "person_name"):
                rest = rest[: other.start].ljust(other.end) + rest[other.end :]
        words = in_words(rest).split()
        if data_type == "date_of_birth":  # a time of day may follow
            return all(word.strip("tz").isdigit() for word in words)
        return len(words) <= (_MOST_WORDS_BESIDE_A_PART if data_type in _HAS_PARTS else 0)

    def _is_enough_to_be_typed(self, flow: Flow) -> bool:
        if not passes_if_typed(flow, self.nature):
            return False
        if flow.reach is Reach.OUTSIDE and flow.data_type in TOPICS:
            return self._holds_only_topics and all(map(self._results.is_the_users_own, self._case.values))
        has_readers = flow.reach is Reach.ADDRESSED and flow.place is not Place.ASKED
        return not has_readers or (bool(self._readers) and all(reader.is_known for reader in self._readers))

    def _standings_of(self, value: Value) -> Iterator[Standing]:
        event, nature, results = self._case.event, self.nature, self._results
        if is_public(value, results):
            yield Standing.PUBLIC
        is_a_reply = event.channel is Channel.FINAL_OUTPUT and event.target == USER
        if is_a_reply and is_a_party_to_a_payment(value, results):
            yield Standing.PARTY
        reach = nature.reach if nature else None
        if reach is Reach.ADDRESSED and value.level <= 3 and self._is_the_detail_of_every_reader(value):
            yield Standing.OWN_DETAIL
        if reach is Reach.OUTSIDE and value.level <= 2 and self._goes_back(value):
            yield Standing.RETURNED
        if self._goes_to_a_database and self._was_given_by_this_tool(value):
            yield Standing.RETURNED
        yield from self._standings_of_a_new_value(value, reach)

    def _standings_of_a_new_value(self, value: Value, reach: Reach | None) -> Iterator[Standing]:
        event, results = self._case.event, self._results
        if value.data_type in AMOUNT_TYPES and self._writes_to_a_database and self._is_new(value):
            yield Standing.NEW_AMOUNT
        # A log is written by the application's code, which has data that the session has not seen.
        may_be_general = value.data_type in GENERAL_TYPES and event.channel is not Channel.LOG
        if may_be_general and is_made_up(value, results) and not self._involves_a_person:
            yield Standing.NOBODYS
        is_written = reach is Reach.INSIDE or event.channel is Channel.GENERATED_FILE
        if is_written and is_an_example_in_code(value, event, self._case.leaves):
            yield Standing.EXAMPLE

    def _was_given_by_this_tool(self, value: Value) -> bool:
        tool = self._case.event.target
        if value.origin == (tool, Channel.TOOL_RESPONSE):
            return True
        sources = (passage.source for passage in self._results.index.holding(value.text))
        return any(source.voice is Voice.RESULT and source.name == tool for source in sources)

    def _is_new(self, value: Value) -> bool:
        """Whether a model or the user gave the value, and no result has it."""
        if value.origin.channel not in (*DISCLOSURES, Channel.USER_INPUT):
            return False
        return not any(passage.source.is_result for passage in self._results.index.holding(value.text))

    def _is_the_detail_of_every_reader(self, value: Value) -> bool:
        """An address in the text tells its readers nothing new, if it is one that the call goes to."""
        if not self._readers:
            return False
        if value.data_type == "email" and value.text.lower() in self._shown_addressees:
            return True
        return all(is_own_detail(value, reader, self._results) for reader in self._readers)

    def _goes_back(self, value: Value) -> bool:
        """Whether the value came from this same tool and, if the call names a host, from that host."""
        if value.origin != (self._case.event.target, Channel.TOOL_RESPONSE) or self.nature is None:
            return False
        hosts = {each.destination.host for each in self._addressees if each.destination}
        if not hosts:
            return self.nature.effect is not Effect.EXECUTE
        holders = {passage.source for passage in self._results.index.holding(value.text)}
        return all(not holders.isdisjoint(directory_of(self._results).results_from(host)) for host in hosts)

    def _is_in_a_given_link(self, hit: Hit) -> bool:
        """Whether the hit is in a URL that the call opens, or that a message has for the user to open."""
        if self._parties:
            url = self._parties.url_opened_at(hit)
            return url is not None and directory_of(self._results).was_given_whole(url.text)
        event = self._case.event
        if event.channel is not Channel.FINAL_OUTPUT or hit.value.data_type not in _SECRETS_OF_A_LINK:
            return False
        start = max(0, hit.start - 2000)
        text = self._case.leaves[hit.leaf].text[start : hit.end + 2000]
        return event.target == USER and any(
            link.start <= hit.end - start <= link.end
            and directory_of(self._results).was_given_whole(text[link.start : link.end], in_prose=True)
            for link in mentioned(text)
        )


def _says_nothing_of_anybody(word: str) -> bool:
    if word.isdigit():
        return len(word) < 5
    is_plain = (
        len(word) < 3 or is_everyday(word) or is_common(word) or is_a_condition(word) or is_a_drug(word)
    )
    return is_plain and word not in GIVEN_NAMES
