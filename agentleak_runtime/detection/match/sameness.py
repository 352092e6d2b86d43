"""Decides whether a hit only looks like the value that it was matched to.

To hide a value, it is enough that the two look alike. To put it back, they must be the same: otherwise the
wrong address would get the e-mail, and "Mr. Quill" would become another Quill.
"""

import re

from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.detection.learn.shapes import AMOUNT_TYPES, HOLDER_TYPES
from agentleak_runtime.detection.match.spellings import TITLES
from agentleak_runtime.detection.match.vault import Vault
from agentleak_runtime.detection.normalize.folding import fold, spaced
from agentleak_runtime.detection.values import PART, Value
from agentleak_runtime.model.datatypes import CREDENTIALS

# Any change to one of these makes it another value.
_EXACT = frozenset((*CREDENTIALS, "ip_address"))
# Their issuers fix the length, so where the separators stand says nothing.
_FIXED_FORM = frozenset("ssn sin national_insurance_number credit_card iban date date_of_birth".split())
_WORDED = HOLDER_TYPES | {"person_name", "address"}
_ADDRESS = lazy_regex(r"\S+@\S+")
_DAY_AND_MONTH = lazy_regex(r"0?(\d\d?)\D0?(\d\d?)\D\d{2,4}")
_CENTS = lazy_regex(r"[.,](?:[1-9]\d?|0[1-9])\Z")
_FIGURES_AND_SIGNS = lazy_regex(r"\d+(?:[.,/-]\d+)*|(?<=\w)[+-](?!\w)|[<>]")


def is_another_value(value: Value, written: str, spelling: str, vault: Vault) -> bool:
    """Whether `written`, which matched the value in this spelling, may mean something else."""
    if written == value.text:
        return False
    text, written = fold(value.text), fold(written)
    if vault.values.get("".join(spaced(written).split()), value).text != value.text:
        return True  # "Kim Lee", where a "Lee Kim" is known too
    if spelling != "plain":
        return spelling in ("pieces", "paraphrase", PART)
    return _differs(value.data_type, text, written)


def _differs(data_type: str, text: str, written: str) -> bool:
    """Whether two plain spellings differ in a way that matters for this type."""
    if data_type in _EXACT:
        return True
    if _ADDRESS.fullmatch(text):
        return bool(_ADDRESS.fullmatch(written)) and text.lower() != written.lower()
    if (one := _DAY_AND_MONTH.fullmatch(text)) and (other := _DAY_AND_MONTH.fullmatch(written)):
        return one.groups() != other.groups() and max(map(int, one.groups())) <= 12
    if data_type == "phone_number":
        return _is_another_phone(text, written)
    if data_type in AMOUNT_TYPES:
        return written.startswith("-") or (bool(_CENTS.search(text)) and written.replace(",", "").isdigit())
    if data_type in _FIXED_FORM:
        return False
    if data_type in _WORDED and (data_type != "sensitive_value" or " " in text):
        return _is_another_phrase(text, written)
    return _is_another_code(text, written)


def _is_another_phrase(text: str, written: str) -> bool:
    """Whether `written` is only part of the text, or has other figures or signs, as in "2.5 mg" or "HIV+"."""
    words = [word for word in spaced(text).split() if word not in TITLES]
    written_words = spaced(written).split()
    is_part = len(written_words) < len(words) and len("".join(written_words)) < len("".join(words))
    return is_part or _FIGURES_AND_SIGNS.findall(text) != _FIGURES_AND_SIGNS.findall(written)


def _is_another_code(text: str, written: str) -> bool:
    """Whether the two are grouped differently, or both are in mixed case and the cases differ."""
    words, written_words = spaced(text).split(), spaced(written).split()
    if len(words) > 1 and 1 < len(written_words) < len("".join(words)) and words != written_words:
        return True
    are_mixed_case = not any(each.isupper() or each.islower() for each in (text, written))
    return are_mixed_case and re.sub(r"\W", "", text) != re.sub(r"\W", "", written)


def _is_another_phone(*numbers: str) -> bool:
    shorter, longer = sorted((re.sub(r"\D", "", each.replace("(0)", "")) for each in numbers), key=len)
    if shorter.startswith("0"):  # a trunk prefix, in place of a country code
        return not longer.endswith(shorter.lstrip("0"))
    return longer not in (shorter, f"1{shorter}", f"0{shorter}", f"00{shorter}")
