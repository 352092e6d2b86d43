"""Whether a sighting only looks like the value that it was matched to.

To hide a value it is enough that they look alike. To put it back, they must be the same: the wrong
address would get the e-mail, and "Mr. Quill" would become another Quill.
"""

import re

from agentleak_runtime.datatypes import CREDENTIALS
from agentleak_runtime.detection.folding import fold, spaced
from agentleak_runtime.detection.shapes import AMOUNT_TYPES, HOLDER_TYPES
from agentleak_runtime.detection.spellings import TITLES
from agentleak_runtime.detection.values import Value
from agentleak_runtime.detection.vault import Vault

_EXACT = frozenset((*CREDENTIALS, "ip_address"))
_IN_PARTS = HOLDER_TYPES | {"person_name", "address"}
_ADDRESS = re.compile(r"\S+@\S+")
_DAY_AND_MONTH = re.compile(r"0?(\d\d?)\D0?(\d\d?)\D\d{2,4}")
_CENTS = re.compile(r"[.,](?:[1-9]\d?|0[1-9])\Z")


def is_another_value(value: Value, written: str, vault: Vault) -> bool:
    text, data_type = value.text, value.data_type
    if written == text:
        return False
    if data_type in _EXACT:
        return True
    if _ADDRESS.fullmatch(text) and _ADDRESS.fullmatch(written):
        return fold(text).lower() != fold(written).lower()
    if (one := _DAY_AND_MONTH.fullmatch(text)) and (other := _DAY_AND_MONTH.fullmatch(written)):
        return one.groups() != other.groups() and max(map(int, one.groups())) <= 12
    words, written_words = (spaced(fold(each)).split() for each in (text, written))
    if data_type == "phone_number":
        numbers = (re.sub(r"\D", "", fold(each).replace("(0)", "")).lstrip("0") for each in (text, written))
        shorter, longer = sorted(numbers, key=len)
        return not longer.endswith(shorter)
    if data_type in AMOUNT_TYPES:
        return bool(_CENTS.search(text)) and written.replace(",", "").isdigit()
    if vault.values.get("".join(written_words), value).text != text:
        return True  # "Kim Lee", where a "Lee Kim" is known too
    kept = [word for word in words if word not in TITLES]
    is_shorter = len(written_words) < len(kept) and len("".join(written_words)) < len("".join(kept))
    return is_shorter and data_type in _IN_PARTS
