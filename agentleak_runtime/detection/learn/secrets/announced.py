"""A credential that the words before it announce: "the password has been reset to ..."."""

from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.detection.learn import shapes
from agentleak_runtime.detection.learn.everyday import is_everyday
from agentleak_runtime.detection.learn.fields import understand
from agentleak_runtime.detection.normalize.layers import Span

# "Reset password GitHub" names a product, and no password.
_RESETTING = lazy_regex(r"(?i)\b(?:reset|forgot) \Z")
_START_OF_A_NAME = lazy_regex(r"[A-Za-z]++[_-]\Z")
_A_PRODUCT = lazy_regex(r" (?:[A-Z][a-z]{2,}){2}(?!\S)")
_PLAIN_WORDS = lazy_regex(
    r"[(\[*]*[A-Za-z][a-z]*(?:[-/'_][A-Za-z][a-z]*)*[])*!?]*|[A-Z_-]+|[a-z]+(?:[A-Z][a-z]+)+"
)
_SECRET_LINK = lazy_regex(
    r"""[*_]*(?: (?:for|of|to) [^\n:=]{1,60}?(?= is|:))?"""
    r"""(?:,? (?:is|was|as|to|be|will|now|has|been|set|reset|changed|of|like|such)\b)*+"""
    r"""[*_]*(?::| -)?(?:\*\*)?,? +(?:\*\*|[("'`])?"""
)


def secret_after(text: str, cue_start: int, cue_end: int, data_type: str) -> Span | None:
    """Return the span of the credential that follows a cue. It counts from the cue's end."""
    if _RESETTING.search(text, max(0, cue_start - 10), cue_start) and _A_PRODUCT.match(text, cue_end):
        return None
    if _is_in_another_name(text, cue_start, cue_end):
        return None
    is_pin = text[cue_start:cue_end].lower().startswith(("pin", "otp", "passcode"))
    return _secret(text[cue_end : cue_end + 300], data_type, is_pin)


def _is_in_another_name(text: str, cue_start: int, cue_end: int) -> bool:
    """Whether the cue ends a name that holds no credential, such as `next_page_token`."""
    before = _START_OF_A_NAME.search(text, max(0, cue_start - 40), cue_start)
    return before is not None and understand(text[before.start() : cue_end]).is_metadata


def _secret(text: str, data_type: str, is_pin: bool) -> Span | None:
    """Find the credential after a cue and its linking words, such as " has been reset to "."""
    if not (link := _SECRET_LINK.match(text)):
        return None
    closing = text.find(link[0][-1], link.end(), link.end() + 80) if link[0][-1] in "'\"`" else -1
    is_passphrase = data_type == "password" and " " in text[link.end() : max(0, closing)]
    rest = text[link.end() : closing] if is_passphrase else text[link.end() :]
    if not (span := shapes.SHAPES[data_type](rest, is_passphrase)):
        return None
    start, end = link.end() + span[0], link.end() + span[1]
    if text.endswith("**", start, end):  # Markdown's bold
        end -= 2
    value = text[start:end]
    if value.isdigit():
        return (start, end) if is_pin or len(value) > 5 else None
    if "](" in value:  # as in "[Reset password link](...)"
        return None
    # In prose a password has to stand out from the words around it, or be plainly announced.
    plain = _PLAIN_WORDS.fullmatch(value)
    announced = link[0].endswith(("'", '"', "`")) and data_type == "password"
    if len(value) < 6 or (plain and not (announced and not is_everyday(value.lower()))):
        return None
    return start, end
