"""The table of values that are recognised by their form alone. `Pattern` explains its columns.

To add a data type that has a form of its own, give it a level in `model/datatypes.py` and a row here.
docs/architecture.md has an example.
"""

from dataclasses import dataclass

from agentleak_runtime.detection.learn import shapes, validators


@dataclass(frozen=True, slots=True)
class Pattern:
    """One way in which a data type is written. A type may have several rows."""

    data_type: str
    """A name from `model/datatypes.py`."""
    regex: str
    """In RE2's syntax, which has no lookaround. It runs on text that is folded to ASCII, with its case kept.

    If it has a capturing group, the first group is the value. No two rows may have the same regex.
    """
    validate: validators.Validator = validators.standing_alone
    """Accepts, trims or rejects each match. The default rejects a match that is part of a longer word or
    number, that is a mask, or that follows a word such as "order" or "invoice"."""
    by_shape_alone: bool = False
    """True if other data can have this form by chance. A label, or the type under which the session already
    knows the value, then wins over this row's type."""
    gate: str = ""
    """A simpler regex that matches somewhere in every match of `regex`. It is only for speed: see `Sieve`.

    Give one if `regex` can start at any letter. Without one, `regex` is its own gate.
    """


# "At" and "dot" as they are spelled out in "mara [at] example dot org".
_AT = r"(?: ?[\[({<]at[\])}>] ?| at )"
_DOT = r"(?: ?[\[({<]dot[\])}>] ?| dot )"
_SPOKEN = r"(?i)[\[({<](?:at|dot)[\])}>]| dot "
_EXTENSION = r"(?: ?(?:x|ext\.?) ?\d{1,6})?"
_STREET_KINDS = (
    "Street|St|Avenue|Ave|Road|Rd|Boulevard|Blvd|Lane|Ln|Drive|Dr|Court|Ct|Way|Place|Pl|Terrace|Circle|"
    "Parkway|Pkwy|Highway|Hwy|Square|Trail|Crescent|Close|Gardens|Alley|Plaza|Row|Walk|Mews|Grove|Loop|Pike"
)
_UNIT = r"(?:\.?,? (?:Apt|Apartment|Suite|Ste|Unit|Flat)\.? #?\d+[A-Z]?\b)?"

_CONTACT = (
    Pattern("email", shapes.EMAIL, validators.email, gate="@"),
    Pattern("email", rf"(?i)\b[\w.+-]+(?:{_DOT}\w+)*{_AT}[\w-]+(?:{_DOT}[\w-]+)*{_DOT}(?:com|org|net|edu|gov|io|co|uk|de|fr|ca|example)\b", validators.spoken_email, gate=_SPOKEN),
    Pattern("email", r"(?i)\b[\w.+-]+ ?[\[({<]at[\])}>] ?[\w-]+(?:\.[\w-]+)+", validators.spoken_email, gate=_SPOKEN),
    Pattern("phone_number", rf"\+ ?\(?[1-9](?:[ .-]?\(?\d\)?){{7,16}}{_EXTENSION}", validators.international_phone),
    Pattern("phone_number", rf"(?:(?:00)?1[ .-])?(?:\(\d{{3}}\) ?\d{{3}}[ .-]|\d{{3}}[ -]\d{{3}}-|\d{{3}}\.\d{{3}}\.)\d{{4}}{_EXTENSION}", by_shape_alone=True),
    Pattern("phone_number", r"\(?\b0[1-9]\d{0,3}\)? (?:\d{3,4} \d{3,4}|\d{6,8}|\d\d \d\d \d\d \d\d)\b", validators.national_phone, by_shape_alone=True),
    Pattern("address", rf"\d{{1,6}}[A-Za-z]? (?:(?:[NSEW]\.?|\d+(?:st|nd|rd|th)|[A-Z][a-z'-]+) ){{1,3}}(?:{_STREET_KINDS})\b{_UNIT}", validators.english_street, by_shape_alone=True),
    Pattern("address", r"\b[A-Z][a-z-]+(?:strasse|str\.|weg|gasse|platz|allee|straat|laan|gatan|vagen) \d{1,4}[a-z]?\b", validators.street, by_shape_alone=True, gate=r"(?:sse|str\.|weg|platz|allee|aat|aan|tan|gen) \d"),
    Pattern("address", r"\b\d{1,4},? (?:[Rr]ue|avenue|boulevard|chemin|impasse) (?:de la |de l'|des |de |du )?[A-Z][\w-]+(?: [A-Z][\w-]+)?", validators.street, by_shape_alone=True),
    Pattern("address", r"\b(?:Calle|Avenida|Camino|Paseo|Carrer|Rua|Travessa|Viale|Piazza|Corso|Via|Jalan|Jl\.|ul\.) (?:de la |de los |de |del |das |dos |da |do |dei |della )?[A-Z][a-z]+(?: [A-Z][a-z]+){0,2},? (?:[Nn][or]?\.? ?)?\d{1,4}[A-Za-z]?\b", validators.street, by_shape_alone=True, gate=r"(?:Calle|Avenida|Camino|Paseo|Carrer|Rua|Travessa|Via|Piazza|Corso|Jalan|Jl\.|ul\. )"),
    Pattern("address", rf"\d{{1,6}} [A-Z][a-z]+(?: [A-Z][a-z]+){{0,2}}{_UNIT}(?:, |\n)[A-Z][a-z]+(?: [A-Z][a-z]+){{0,2}}, [A-Z]{{2}} \d{{5}}\b", validators.street, by_shape_alone=True, gate=r", [A-Z]{2} \d{5}"),
    Pattern("address", r"\bP\.? ?O\.? Box \d{1,6}\b", validators.street, by_shape_alone=True, gate=r"Box \d"),
    Pattern("mac_address", r"(?i)\b[0-9a-f]{4}\.[0-9a-f]{4}\.[0-9a-f]{4}\b", validators.dotted_mac, gate=r"\.[0-9a-fA-F]{4}\."),
    Pattern("ip_address", r"\d{1,3}\.\d{1,3}\.\d{1,3}\.\d{1,3}", validators.public_ip, by_shape_alone=True),
    Pattern("ip_address", r"(?i)\b[0-9a-f]{4}:(?:[0-9a-f]{0,4}:){2,6}[0-9a-f]{1,4}\b", validators.public_ip, gate=r":[0-9a-fA-F]*:[0-9a-fA-F]"),
    Pattern("mac_address", r"(?i)\b[0-9a-f]{2}(?:(?::[0-9a-f]{2}){5}|(?:-[0-9a-f]{2}){5})\b", validators.mac, gate=r"[:-][0-9a-fA-F]{2}[:-][0-9a-fA-F]{2}[:-][0-9a-fA-F]{2}[:-]"),
)  # fmt: skip

_NUMBERS = (
    Pattern("credit_card", r"\d{13,}|\d{4,6}(?:[ .-]\d{4,13})(?:[ .-]\d{2,6})+|\d{6} \d{13}", validators.cards, by_shape_alone=True),
    Pattern("iban", r"\b[A-Z]{2}\d\d(?:[A-Z0-9]{11,30}|(?:[ -][A-Z0-9]{4}){2,7}(?:[ -][A-Z0-9]{1,4})?)\b", validators.iban),
    Pattern("iban", r"\b[a-z]{2}\d\d(?:[a-z]{4}\d{10,22}|\d{11,26}|(?: [a-z0-9]{4}){2,7}(?: \d{1,3})?)\b", validators.iban, gate=r"[a-z]\d\d(?:[a-z]{4}\d| \w{4} \w{4}\b|\d{9})"),
    Pattern("ssn", r"\d{3}-\d\d-\d{4}", by_shape_alone=True),
    Pattern("national_insurance_number", r"\b[A-CEGHJ-PR-TW-Z][A-CEGHJ-NPR-TW-Z] ?\d\d ?\d\d ?\d\d ?[A-D]\b", by_shape_alone=True),
    Pattern("national_id", r"(?i)\b\d{8}-?[a-z]\b", validators.checksum("es.dni"), by_shape_alone=True),
    Pattern("national_id", r"(?i)\b[xyz]-?\d{7}-?[a-z]\b", validators.checksum("es.nie"), by_shape_alone=True, gate=r"[xyzXYZ]-?\d{7}"),
    Pattern("national_id", r"(?i)\b[a-z]{6}\d\d[a-z]\d\d[a-z]\d{3}[a-z]\b", validators.checksum("it.codicefiscale"), gate=r"\d\d[A-Za-z]\d\d[A-Za-z]\d"),
    Pattern("national_id", r"\b\d{3}\.\d{3}\.\d{3}-\d\d\b", validators.checksum("br.cpf")),
    Pattern("national_id", r"\b[12] \d\d \d\d \d[\dAB] \d{3} \d{3} \d\d\b", validators.checksum("fr.nir")),
    Pattern("national_id", r"\b[1-8]\d{5}(?:19|20)\d{9}[\dXx]\b", validators.checksum("cn.ric"), by_shape_alone=True),
    Pattern("national_id", r"\b[A-Z]{4}\d{6}[HM][A-Z]{5}[A-Z\d]\d\b", validators.checksum("mx.curp")),
    Pattern("national_id", r"\b\d{6}-[1-4]\d{6}\b", validators.checksum("kr.rrn"), by_shape_alone=True),
    Pattern("national_id", r"\b(?:19|20)?\d{6}-\d{4}\b", validators.checksum("se.personnummer"), by_shape_alone=True),
    Pattern("national_id", r"\b756\.\d{4}\.\d{4}\.\d\d\b", validators.checksum("ch.ssn")),
    Pattern("national_id", r"\b[STFGM]\d{7}[A-Z]\b", validators.singaporean_id, by_shape_alone=True),
    Pattern("national_id", r"\b\d\d\.\d\d\.\d\d-\d{3}\.\d\d\b", validators.checksum("be.nn")),
    Pattern("national_id", r"\b\d{6}[A-]\d{3}[A-Y]\b", validators.checksum("fi.hetu"), by_shape_alone=True),
    Pattern("national_id", r"\b\d{7}[A-W][ABHW]?\b", validators.checksum("ie.pps"), by_shape_alone=True),
    Pattern("tax_id", r"\b[A-Z]{3}P[A-Z]\d{4}[A-Z]\b", validators.checksum("in_.pan"), by_shape_alone=True),
)  # fmt: skip

PERSONAL_PATTERNS = _CONTACT + _NUMBERS
