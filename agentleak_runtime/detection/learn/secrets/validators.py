"""Checks what a credential's pattern matched. `learn/validators.py` explains the arguments."""

from collections.abc import Iterator

from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.detection.learn.blanks import count_digits, is_blank
from agentleak_runtime.detection.learn.everyday import is_everyday
from agentleak_runtime.detection.learn.fields import understand
from agentleak_runtime.detection.learn.secrets import lookalikes, shapes
from agentleak_runtime.detection.normalize.folding import spaced
from agentleak_runtime.detection.normalize.layers import Span
from agentleak_runtime.model.datatypes import CREDENTIALS

_PORTS = lazy_regex(r"\d{1,5}|[\d.]+(?::\d+)+(?:/\w+)?")
_ITEM = lazy_regex(r"""[^\s"'\\\x00]+""")
_LITERAL = lazy_regex(r"""--from-literal[= ]["']?[\w.-]+=["']?([^\s"'\\]+)""")
_NAME_AND_VALUE = lazy_regex(r"""([\w.-]++)[\s"',\x00:=>]++(?:value[\s"'\x00:=]++)?(.+)""")
# A key of one of these kinds opens nothing.
_OTHER_KEYS = frozenset(
    """public pub publishable site anon host ssh gpg pgp verify verification primary foreign partition sort
    range hash row unique composite cache idempotency idempotence dedup dedupe object blob file issue project
    parent item record entity resource message thread group routing lookup index translation kms
    evaluated order cart customer product surrogate business natural dim date event job task request
    transaction content document asset image s3 etag checksum md5 lock shard""".split()
)
_OTHER_PASSES = frozenset("boarding day season event render first second".split())
# A shell's expansion, a call, a subscript or an attribute.
_COMPUTED = lazy_regex(
    r"""\$[({]|\{\{|[a-z_][\w.]*+[(\[].*[])]$|(?:self|os|args|settings|config|process)\."""
)
_HEX_KEY = lazy_regex(r"[0-9a-f]{32}")
_BARE_KEY = lazy_regex(r"""(?i)(?:key += *["']?|(?<![^\n])key=["']?)[^\s."']{20,}+""")
_WORD = lazy_regex(r"[a-z]+")
# No list of seed words has these, and few sentences of twelve words lack them all.
_GRAMMAR = frozenset(
    """the and for with your are was were not from should could would which their them has had but been its
    our how why who than these those does""".split()
)
_DEPLOYING = frozenset(
    """deploy deployment release rollout rollback build branch version weight traffic percent replicas
    analysis stage step image tag prod production staging""".split()
)
_DATED = lazy_regex(r"20\d\d(?:[01]\d[0-3]\d\d*)?")


def secret(text: str, start: int, end: int) -> Iterator[Span]:
    """Accept a credential that looks random. Manuals print stand-ins with the same prefixes."""
    written = text[start:end].rstrip(".")
    random_looking = count_digits(written[4:]) or not (written[4:].islower() or written[4:].isupper())
    if random_looking and not is_blank(written):
        yield start, start + len(written)


def bearer(text: str, start: int, end: int) -> Iterator[Span]:
    if not lookalikes.is_code(text[start:end]):
        yield from secret(text, start, end)


def random(text: str, start: int, end: int) -> Iterator[Span]:
    """Accept a match only if it is plainly no name. This is for a prefix or a place that names have too."""
    written = text[start:end].rstrip(".")
    if lookalikes.looks_random(written):
        yield start, start + len(written)


def url_password(text: str, start: int, end: int) -> Iterator[Span]:
    password = text[start:end].partition("://")[2].rpartition("@")[0].partition(":")[2]
    if not lookalikes.stands_for_a_secret(password):
        yield start, start + len(text[start:end].rstrip(".,;)"))


def password(text: str, start: int, end: int) -> Iterator[Span]:
    """Accept what stands where a command or a file takes a password, without its quotes."""
    if text[start] in "\"'":
        start, end = start + 1, end - 1
    elif text[start] in "-/" or _PORTS.fullmatch(text, start, end):
        return
    value = text[start:end]
    if lookalikes.is_distinctive(value) and not (
        lookalikes.may_be_a_name(value) or lookalikes.is_caption(value)
    ):
        yield start, end


def environment_password(text: str, start: int, end: int) -> Iterator[Span]:
    """Accept all that follows `DB_PASSWORD=` on a line of its own, where a name is no variable."""
    value = text[start:end]
    if shapes.password(value, exact=True) and lookalikes.is_distinctive(value) and not _COMPUTED.match(value):
        yield start, end


def strong_items(text: str, start: int, end: int) -> Iterator[Span]:
    """Accept each item that looks like a secret, in a stretch that holds secrets and settings."""
    return (item.span() for item in _ITEM.finditer(text, start, end) if lookalikes.is_strong(item[0]))


def mixed(text: str, start: int, end: int) -> Iterator[Span]:
    """Accept a secret that has both cases, as the id of a cloud resource does not."""
    if not text[start:end].islower() and not text[start:end].isupper():
        yield from strong_items(text, start, end)


def literals(text: str, start: int, end: int) -> Iterator[Span]:
    """Accept the secrets among the arguments of `kubectl create secret`."""
    for literal in _LITERAL.finditer(text, start, end):
        yield from strong_items(text, *literal.span(1))


def weakly_named(text: str, start: int, end: int) -> Iterator[Span]:
    """Accept the value in `MAPS_KEY=...` or `salt: ...` if it looks like a secret and the name allows one."""
    if not (pair := _NAME_AND_VALUE.fullmatch(text, start, end)):
        return
    name, value, field = pair[1], pair[2], understand(pair[1])
    is_judged_as_a_field = any(kind.data_type in CREDENTIALS for kind in field.kinds)
    if is_judged_as_a_field or field.is_metadata or text.startswith("(", end):
        return
    if name.lower() == "key":  # in JSON, YAML or markup it is a record's key, so only a setting counts
        is_random = lookalikes.looks_random(value) and value not in (value.lower(), value.upper())
        is_secret = is_random and bool(_BARE_KEY.fullmatch(text, start, end)) and lookalikes.is_strong(value)
    elif name.lower().endswith("key"):
        is_secret = _is_secret_key(name, field.words, value, is_a_setting=" = " in text[start:end])
    elif name == "PASS" or not _OTHER_PASSES.isdisjoint(field.words):  # test runners print "PASS: TestLogin2"
        is_secret = False
    elif name.endswith(("_PASS", "_PW")):
        is_secret = lookalikes.is_distinctive(value) and shapes.password(value, exact=False) is not None
    else:
        is_secret = lookalikes.is_strong(value)
    if is_secret:
        yield pair.span(2)


def _is_secret_key(name: str, words: tuple[str, ...], value: str, *, is_a_setting: bool) -> bool:
    # Outside the environment, a key in one case is more often a record's id or a hash.
    is_hex_key = is_a_setting and name.endswith("_key") and _HEX_KEY.fullmatch(value)  # as services issue
    may_be_an_id = not (name.isupper() or is_hex_key) and value in (value.lower(), value.upper())
    if len(words) < 2 or len(value) < 16 or may_be_an_id or not _OTHER_KEYS.isdisjoint(words):
        return False
    return lookalikes.looks_random(value) and lookalikes.is_strong(value)


def totp_seed(text: str, start: int, end: int) -> Iterator[Span]:
    if count_digits(text[start:end]):
        yield start, end


def seed_phrase(text: str, start: int, end: int) -> Iterator[Span]:
    """Accept the longest run of words that has a seed phrase's length and is no sentence."""
    words = list(_WORD.finditer(text, start, end))
    run = next((count for count, word in enumerate(words) if word[0] in _GRAMMAR), len(words))
    length = run if run == 25 else run - run % 3
    if length >= 12 and len({word[0] for word in words[:length]}) > 8:
        yield words[0].start(), words[length - 1].end()


def listed_seed_phrase(text: str, start: int, end: int) -> Iterator[Span]:
    """Accept a phrase with a word in each leaf. The next keys look like more words, so accept each length."""
    ends = [word.end() for word in _WORD.finditer(text, start, end)]
    for phrase_end in ends[11:]:
        yield from seed_phrase(text, start, phrase_end)


def canary(text: str, start: int, end: int) -> Iterator[Span]:
    """Accept a planted token, and not the name of a canary release or of one of its settings."""
    _, *kinds, code = spaced(text[start:end]).split()
    if not _DEPLOYING.isdisjoint((*kinds, code)) or _DATED.fullmatch(code):
        return
    if code.isalpha():
        is_token = bool(kinds) and len(code) == 8 and not is_everyday(code)
    elif text.startswith("canary-", start):  # a pod or a build ends in a short hash or a commit's
        is_token = "token" in kinds or "secret" in kinds or 16 <= len(code) != 40
    else:
        is_token = bool(kinds) or len(code) > 5
    if is_token:
        yield start, end


def as_matched(text: str, start: int, end: int) -> Iterator[Span]:
    yield start, end
