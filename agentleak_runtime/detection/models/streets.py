"""Finds street addresses in free text, from their parts and from what a model takes for a name or a place.

A model for names has no label for a street, and takes "Kyle Gateway" for a person.
"""

import re
from collections.abc import Iterator

from agentleak_runtime.content.language.streets import LAST_WORDS, ONLY_STREETS, STREET_ENDING
from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.detection.normalize.layers import Span

_UNITS = "Apt|Apartment|Suite|Ste|Unit|Flat|Studio|Floor|Level|Piso|Puerta|Appartamento|Piano|Apto|Wohnung"
_UNIT = rf"(?:(?:{_UNITS})\.? #?|#)\d\w{{0,5}}"
_CAPITAL = r"[^\W\d_a-zß-ÿ]"
_WORD = rf"(?!(?:{_UNITS})\b\.? #?\d){_CAPITAL}[^\W\d]*+(?:['’-][^\W\d]++)*+(?!\d)"
_PARTICLES = (
    r"(?:(?:de|la|le|les|los|las|del|dei|della|delle|di|da|do|dos|das|du|des|van|der|of) |[dl]['’]){0,2}"
)
_NAME = rf"(?:(?:[NSEW]|St|Dr)\. |\d{{1,3}}(?:st|nd|rd|th) )?{_WORD}(?: {_PARTICLES}{_WORD}){{0,4}}+"
# In most Romance languages, the kind of street comes first.
_KIND_FIRST = (
    r"(?:[Rr]ue|avenue|boulevard|[Cc]hemin|[Ii]mpasse|[Aa]llée|[Qq]uai|Calle|C/|Avenida|Avda\.|Av\.|Camino"
    r"|Paseo|Pasaje|Ronda|Callejón|Carretera|Carrer|Glorieta|Rambla|Plaza|Via|Viale|Vicolo|Piazza|Corso|Strada"
    r"|Contrada|Largo|Borgo|Rua|Travessa|Alameda|Estrada|Praça|Rodovia|Jalan|ul\.)"
)
_ENDING = lazy_regex(rf"(?i)\w[\w-]{{2}}{STREET_ENDING}\Z")
_NUMBER = r"\d{1,6}[A-Za-z]?(?:[/-]\d{1,4})?"
_STREET = lazy_regex(
    rf"(?<![\w$.,:/-])(?P<unit_before>{_UNIT},? )?(?P<before>{_NUMBER},? )?"
    rf"(?P<kind>{_KIND_FIRST} {_PARTICLES})?(?P<name>{_NAME})"
    rf"(?P<after>\.?,? (?:[Nn][or]?\.? ?)?(?!\d{{5}}){_NUMBER}(?![\w%]|[.,:]\d))?"
    rf"(?P<unit>\.?,? {_UNIT})?"
)
_NEXT_LINE = r"(?: ?, *+|,? *+\r?\n *+)"
_POSTCODE = r"(?:\d{5}(?:-\d{3,4})?|\d{4} ?[A-Z]{2}|[A-Z]{1,2}\d[A-Z\d]? \d[A-Z]{2}|[A-Z]\d[A-Z] ?\d[A-Z]\d)"
_TOWN_AND_POSTCODE = lazy_regex(
    rf"(?:{_NEXT_LINE}{_NAME}){{1,3}}(?:{_NEXT_LINE}| )"
    rf"(?:{_POSTCODE}|\d{{6}}|(?:(?<=[A-Z]{{2}} )|(?<=[A-Z]{{2}}, ))\d{{4}})\b"
    rf"|{_NEXT_LINE}(?:{_POSTCODE}|\d{{4}}),? {_NAME}"
)
_CUE = lazy_regex(
    r"(?i)\b(?:address\w*|street|liv\w+|resid\w+|located|mov\w+|ship\w*|deliver\w*)\b[^.\n]{0,24}\Z"
)
_YEAR = lazy_regex(r"\D*(?:19|20)\d\d\D*")


def addresses_in(text: str, places: set[int], names: set[int]) -> Iterator[Span]:
    """Yield each address, with its town if a postcode stands beside that.

    `places` has the start of each word that the model takes for a place, and `names` for any name.
    """
    position = 0
    while street := _STREET.search(text, position):
        has_number_last = street["after"] and not street["before"]
        end = street.end() if street["unit"] or has_number_last else street.end("name")
        town = _TOWN_AND_POSTCODE.match(text, end)
        words = range(*street.span("name"))
        if _has_the_form(street, has_a_town=town is not None) or _is_taken_for_one(
            street, is_a_place=not places.isdisjoint(words), is_a_name=not names.isdisjoint(words)
        ):
            position = town.end() if town else end
            yield street.start(), position
        else:
            position = street.end("name")


def _has_the_form(street: re.Match[str], *, has_a_town: bool) -> bool:
    """Whether its words and numbers can hardly be anything else."""
    number = street["before"] or street["after"]
    if has_a_town:
        return bool(number or street["unit_before"]) or _names_a_street(street) or _names_a_place(street)
    if street["unit"] or street["unit_before"]:
        return bool(street["before"]) or _names_a_street(street) or _names_a_place(street)
    return bool(number) and not _YEAR.fullmatch(number) and _names_a_street(street)


def _is_taken_for_one(street: re.Match[str], *, is_a_place: bool, is_a_name: bool) -> bool:
    """Whether the model, or the words before it, make up for what its form lacks."""
    before = street.string[max(0, street.start() - 48) : street.start()]
    is_cued = bool(_CUE.search(before)) or (is_a_name and before.endswith(" at "))
    has_two_words = " " in street["name"]
    if _names_a_street(street):
        return is_a_place or is_cued
    if number := street["before"]:
        is_likely = (is_a_place and has_two_words) or (is_a_name and _names_a_place(street))
        return (is_cued and (is_a_name or has_two_words)) or (is_likely and not _YEAR.fullmatch(number))
    return bool(street["after"]) and is_cued and is_a_place and not _YEAR.fullmatch(street["after"])


def _names_a_street(street: re.Match[str]) -> bool:
    *first, last = street["name"].lower().split()
    return bool(street["kind"] or _ENDING.search(last) or (first and last in ONLY_STREETS))


def _names_a_place(street: re.Match[str]) -> bool:
    *first, last = street["name"].lower().split()
    return bool(first) and not LAST_WORDS.isdisjoint((last, last.removesuffix("s")))
