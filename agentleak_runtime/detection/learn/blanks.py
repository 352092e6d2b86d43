"""Text that stands where a value could, and is none: masks, placeholders and words such as "unknown"."""

import re

from agentleak_runtime.content.regexes import lazy_regex

_BLANK = re.compile(
    r"""(?ix) \{\{?[\w .:!-]*\}\}? | \$\{[^}]*\} | (?-i:\$[A-Z_]+) | <[a-z_ .:/-]*> | \[[a-z_ .:/-]*\]
    | %(?:\(\w+\))?[sd] | [*~x\#0._/\ -]*+ | n/a | nan | (?:your|example|insert|enter)[_-][a-z_-]+
    | your\ [a-z\ ]+\ here | [a-z_-]{0,8}?(?:x{4,}+|\*{3,}+|\.\.\.)"""
)
_MASK = lazy_regex(r"[*~xX#0._/ -]*+|\{\{? ?[a-z_]+ ?\}\}?")
_DIGIT = re.compile(r"\d")

NO_VALUE = frozenset(
    """none,null,nil,no,yes,true,false,unknown,undefined,pending,normal,string,str,required,optional,redacted,
    hidden,tbd,not set,not provided,not available,not applicable,not specified,none known,none reported,
    prefer not to say,declined to answer,no known allergies,
    nkda,confidential,withheld""".replace("\n    ", "").split(",")
)


def is_blank(text: str) -> bool:
    """Whether this is empty, a mask or a template's placeholder."""
    return len(text) < 80 and not "1" <= text[-1:] <= "9" and _BLANK.fullmatch(text) is not None


def is_mask(text: str) -> bool:
    """Whether a declared value is a mask. This is narrower than `is_blank`, since it was declared."""
    return _MASK.fullmatch(text) is not None


def count_digits(text: str) -> int:
    return len(_DIGIT.findall(text))
