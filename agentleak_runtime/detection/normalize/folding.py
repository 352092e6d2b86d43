"""Folds any text to plain ASCII, so that one set of patterns serves every way of writing it."""

import re
import unicodedata

# This stands between the leaves of one content. No match crosses it, and patterns see two line ends.
BARRIER = "\n\0\n"

# This overwrites each character of a value that has been dealt with.
BLANK = "~"

# A pattern for the code that a letter of another script is folded to. In a script without spaces, each code
# has a space on both sides.
LETTER = "q[a-z]{3}[a-dh]"

_TAGS = range(0xE0020, 0xE007F)
_LOOK_ALIKES = dict(
    zip(
        "авекмнорстухѕіјԁһԛԝӏαβεζηικμνορτυχϲɑɡıȷøđħłŧ",
        "abekmhopctyxsijdhqwlabezhikmnoptyxcagijodhlt",
        strict=True,
    )
) | {"æ": "ae", "œ": "oe", "þ": "th", "ð": "d"}
_PUNCTUATION = dict.fromkeys("‘’‚‛′ʼ", "'") | dict.fromkeys("“”„‟″«»", '"') | dict.fromkeys("€£¥₹", "$")
_PUNCTUATION |= {"−": "-", "、": ",", "。": ".", "\u2028": "\n", "\u2029": "\n"}
# The lines of a drawn table.
_PUNCTUATION |= dict.fromkeys(map(chr, range(0x2500, 0x2571)), "+")
_PUNCTUATION |= dict.fromkeys("│┃┆┇┊┋╎╏║", "|") | dict.fromkeys("─━┄┅┈┉╌╍═", "-")
_BLANK_LETTERS = "\u115f\u1160\u3164\uffa0"
# Scripts written without spaces. Each character counts as a word, so a match may start at any.
_UNSPACED = ("CJK", "HIRAGANA", "KATAKANA", "HANGUL", "THAI", "LAO", "KHMER", "MYANMAR")


def _fold_letter(letter: str) -> str:
    folded = ""
    for lower in letter.casefold():
        if lower.isascii() or lower in _LOOK_ALIKES:
            folded += _LOOK_ALIKES.get(lower, lower)
        else:  # a letter of another script becomes a code of its own, in letters
            folded += "q" + "".join(chr(97 + ord(lower) // 26**place % 26) for place in range(4))
    if unicodedata.name(letter, "").startswith(_UNSPACED):
        return f" {folded} "
    return folded.capitalize() if letter.isupper() else folded


def _fold_character(character: str) -> str:
    folded = ""
    for part in unicodedata.normalize("NFKD", character):
        category = unicodedata.category(part)
        if part.isascii() or part in _PUNCTUATION:
            folded += _PUNCTUATION.get(part, part)
        elif category in ("Mn", "Me", "Cf", "Cs") or part in _BLANK_LETTERS:
            continue  # accents, and characters that take no room
        elif category == "Nd":
            folded += str(unicodedata.digit(part))
        elif category[0] in "LM":
            folded += _fold_letter(part)
        else:
            folded += "-" if category == "Pd" else " "
    # A footnote's number, or the "TM" of a trade mark sign, is not part of the word before it.
    is_sign = unicodedata.category(character) == "No" or (
        unicodedata.category(character) == "So" and len(folded) > 1
    )
    return f" {folded} " if is_sign else folded


class _Folds(dict[int, str]):
    """A table for `str.translate` that fills itself."""

    def __missing__(self, code: int) -> str:
        folded = _fold_character(chr(code))
        if len(self) < 50_000:
            self[code] = folded
        return folded


FOLDS = _Folds()
# Unicode tag characters are invisible copies of ASCII. They may be noise, or carry a message.
FOLDS_READING_TAGS = _Folds({code: chr(code - 0xE0000) for code in _TAGS})

# A table for `bytes.translate`. It lowers letters, keeps digits and the barrier's null, and gives a space for
# the rest.
SPACED = bytes(
    ord(c.lower()) if c.isascii() and (c.isalnum() or c == "\0") else 32 for c in map(chr, range(256))
)


def fold(text: str) -> str:
    """Return the text in ASCII. Its length may change, so use a `Layer` where offsets matter."""
    return text if text.isascii() else text.translate(FOLDS)


def is_letter(word: str) -> bool:
    """Whether a folded word is the code of one letter, as each Chinese or Japanese character is."""
    return len(word) == 5 and re.fullmatch(LETTER, word) is not None and word != "quota"


def any_of(words: str) -> str:
    """Return a pattern, valid in `re` and RE2, for the folded form of any of these words."""
    folded = {fold(word).strip().replace(".", r"\.") for word in words.split()}
    return f"(?:{'|'.join(sorted(folded, key=lambda word: (-len(word), word)))})"


def spaced(folded: str) -> str:
    """Return the text in lower case, with a space in place of every separator. Offsets are unchanged."""
    return folded.encode().translate(SPACED).decode()


def squashed(folded: str) -> str:
    """Return only the letters and digits, in lower case. All plain spellings of a value share them."""
    return folded.encode().translate(SPACED).translate(None, b" \0").decode()
