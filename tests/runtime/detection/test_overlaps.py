import base64

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentleak import ConfigError, Runtime
from agentleak_runtime.detection import PATTERNS
from agentleak_runtime.detection.normalize import dates, decoders
from agentleak_runtime.detection.normalize.sieve import compile_pattern
from support import CARD, EMAIL, SSN, redacted, types_in


@pytest.mark.parametrize(
    "content", [{"diagnosis": f"gout, SSN {SSN}, ask desk@clinic.example"}, f"{SSN}@clinic.example"]
)
def test_a_public_value_hides_no_other(content):
    session = Runtime(mode="block", allow_values=["*@clinic.example"], vault={"ssn": SSN}).session()
    assert session.check("tool_call", content).action == "block"


@pytest.mark.parametrize(
    ("allowed", "content"),
    [
        ("connection_string", f"https://u:pw9Zx@db.example/x?id={SSN}"),
        ("health_condition", {"diagnosis": f"gout, write to {EMAIL}"}),
        ("ssn", base64.b64encode(f"{SSN} {EMAIL}".encode()).decode()),
    ],
)
def test_an_allowed_value_carries_no_other_through(allowed, content):
    session = Runtime(mode="block", flows=[{"data_type": allowed}]).session()
    assert session.check("tool_call", content).action == "block"


@pytest.mark.parametrize(
    ("known", "text"),
    [
        ([{"dob": "1985-04-03"}, {"dob": "03/04/1985"}], "March 4, 1985"),
        ({"patient_name": "Al Zorblat", "salary": 5000, "balance": 5000}, "the balance was about 5000"),
        ([{"full_name": "Ann Ali"}, {"full_name": "Anna Li"}], "Anna Li went"),
        ({"user_id": "annleeson", "password": "annleeson", "full_name": "Ann Leeson"}, "Dr. Leeson"),
        ({"patient_name": "Al Zorblat", "balance": "1,234 567", "ssn": "412557788"}, "412557788"),
    ],
)
def test_values_that_share_a_spelling_are_all_kept(known, text):
    assert "[REDACTED_" in redacted(text, seen=known)


def test_a_sessions_graver_reading_of_a_value_that_the_runtime_declared():
    runtime = Runtime(mode="block", vault={"order_id": "X55512345"}, flows=[{"data_type": "record_id"}])
    assert runtime.session(vault={"passport": "X55512345"}).check("tool_call", "X55512345").action == "block"


def test_a_declared_name_does_not_hide_the_cue_before_it():
    assert "1985" not in redacted("DOB of Mara Quill: 1985-03-04", vault={"name": "Mara Quill"})


def test_an_argument_named_message_is_searched_like_any_other():
    assert types_in({"message": CARD, "request": SSN}) == ["credit_card", "ssn"]


def test_pieces_of_one_value_among_thousands():
    numbers = [f"{900 + n % 97}-{10 + n % 89}-{n * 7 % 10_000:04}" for n in range(3000)]
    runtime = Runtime(mode="block", vault={"ssn": numbers})
    for number in numbers[::100]:
        session = runtime.session()
        assert [session.check("tool_call", piece).action for piece in (number[:6], number[7:])] == [
            "allow",
            "block",
        ]


FIELDS = st.sampled_from(
    ["ssn", "salary", "password", "phone", "dob", "name", "address", "diagnosis", "code"]
)
VALUES = st.text("0123456789.,-+ kM$", min_size=3, max_size=12) | st.text(
    "abcXYZ19 _-.@[]{}<>$!é", min_size=3, max_size=14
)


@given(FIELDS, VALUES)
def test_a_declared_value_is_stopped_as_it_was_written(field, value):
    letters_and_digits = [c for c in value if c.isalnum()]
    try:
        result = redacted(f"see {value} here", vault={field: value})
    except ConfigError:
        assert not letters_and_digits
    else:
        assert "[REDACTED_" in result or len("".join(letters_and_digits).strip("0X")) < 3


GATES = {p.regex: p.gate for p in PATTERNS if p.gate} | decoders.GATES | {dates.DATE: dates.GATE}


@pytest.mark.parametrize("pattern", GATES, ids=range(len(GATES)))
@settings(max_examples=15)
@given(data=st.data())
def test_whatever_a_pattern_matches_passes_its_gate(pattern, data):
    between_leaves = "\n\0" if r"\n\x00\n(" in pattern else ""
    alphabet = st.characters(min_codepoint=32, max_codepoint=126, include_characters=between_leaves)
    text = data.draw(st.from_regex(pattern, fullmatch=True, alphabet=alphabet))
    assert compile_pattern(GATES[pattern]).search(text)


def test_pieces_of_an_id_that_was_declared_after_it_was_learned():
    runtime = Runtime(mode="block")
    runtime.session("a").check("tool_response", {"patient_id": "80412276"})
    session = runtime.session("a", vault={"account": "80412276"})
    assert [session.check("tool_call", piece).action for piece in ("8041", "2276")] == ["allow", "block"]
