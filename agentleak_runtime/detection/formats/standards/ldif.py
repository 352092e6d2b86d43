"""Reads the entries of a directory in LDIF, with the attributes of inetOrgPerson and Active Directory.

The `ldif` package stops at text around the entries, and logs the lines that it skips.
"""

from collections.abc import Iterator

from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.detection.formats.standards import fields, lines
from agentleak_runtime.detection.formats.standards.fields import TEXT, Field, Record

_FIRST_LINE = lazy_regex(r"(?i)\bdn:")
_ENTRY = lazy_regex(r"(?im)^(?=dn:)")
_ATTRIBUTE = lazy_regex(r"(?m)^([\w-]++)(?:;[\w-]++)*+:(:?) *+(.*)")
_MANAGER = lazy_regex(r"(?i)cn=((?:[^,\\]|\\.)++)")
_PERSON_CLASSES = frozenset({"person", "organizationalperson", "inetorgperson", "user", "contact"})
_SECRETS = frozenset(
    "userpassword unicodepwd sambantpassword sambalmpassword ms-mcs-admpwd olcrootpw ipanthash".split()
)
_ATTRIBUTES = {
    "full_name": "cn displayname gecos",
    "email": "mail userprincipalname othermailbox",
    "phone": "telephonenumber mobile homephone pager facsimiletelephonenumber othertelephone othermobile",
    "street_address": "street streetaddress postaladdress homepostaladdress registeredaddress",
    "city": "l",
    "postcode": "postalcode",
    "employee_id": "employeenumber employeeid",
    "date_of_birth": "dateofbirth birthdate schacdateofbirth",
    "license_plate": "carlicense",
    "note": "info comment",
    "details": "description",
}
_NAMES = {attribute: name for name, row in _ATTRIBUTES.items() for attribute in row.split()}


def records(text: str) -> Iterator[Record]:
    for entry in _ENTRY.split(lines.unfolded(lines.starting_at(_FIRST_LINE, text))):
        yield _entry([(name.lower(), mark, value.strip()) for name, mark, value in _ATTRIBUTE.findall(entry)])


def _entry(written: list[tuple[str, str, str]]) -> Iterator[Field]:
    attributes = [
        (name, fields.as_text(fields.from_base64(value)) if is_encoded else value)
        for name, is_encoded, value in written
    ]
    yield from (("password", value) for name, _, value in written if name in _SECRETS)
    yield from (("password", value) for name, value in attributes if name in _SECRETS)
    if _is_a_person(attributes):
        yield from _person(attributes)


def _is_a_person(attributes: list[tuple[str, str]]) -> bool:
    classes = {value.lower() for name, value in attributes if name == "objectclass"}
    if "computer" in classes:  # Active Directory's computers are of the class "user" too
        return False
    named = dict(attributes)
    if classes & _PERSON_CLASSES or not named.keys().isdisjoint(("sn", "givenname", "homephone")):
        return True
    # A search may ask for only some attributes, and leave the class out.
    is_a_group = "member" in named or "group" in named.get("dn", "").lower()
    return not (classes or is_a_group) and any(_NAMES.get(name) in ("email", "phone") for name in named)


def _person(attributes: list[tuple[str, str]]) -> Iterator[Field]:
    named = dict(attributes)
    if "givenname" in named:
        yield fields.person(named["givenname"], named.get("sn", ""))
    for name, value in attributes:
        field_name = _NAMES.get(name)
        if field_name == "street_address":
            yield field_name, fields.composed(*value.split("$"), by=", ")
        elif name == "manager" and (manager := _MANAGER.match(value)):
            yield "manager", manager[1].replace("\\", "")
        elif name == "cn" and value.isascii() and " " not in value:  # an account's name, such as "admin"
            continue
        else:
            yield (field_name, value) if field_name else (TEXT, f"{name}: {value}")
