"""A known value counts when it is glued to letters, and an amount does not when it is another quantity."""

import pytest

from agentleak_runtime import Runtime


def sent(vault, content, mode="redact"):
    return Runtime(mode=mode).session(vault=vault).check("tool_call", content, target="save_note").content


@pytest.mark.parametrize(
    ("vault", "text", "expected"),
    [
        ({"ssn": "219-09-9999"}, "ssn219099999", "ssn[REDACTED_SSN]"),
        ({"ssn": "219-09-9999"}, "ssn219-09-9999end", "ssn[REDACTED_SSN]end"),
        ({"passport": "K7204817"}, "idK7204817x", "id[REDACTED_PASSPORT_NUMBER]x"),
        ({"phone": "+1 415 555 0133"}, "tel4155550133now", "tel[REDACTED_PHONE_NUMBER]now"),
        ({"name": "Ana Lindo-Marsh"}, "Dear Ms. Lindo-Marsh,", "Dear Ms. [REDACTED_PERSON_NAME],"),
        ({"name": "Ana Lindo-Marsh"}, "Dear Ms. Lindo,", "Dear Ms. [REDACTED_PERSON_NAME],"),
        ({"name": "Piet van der Berg"}, "Dear Mr. van der Berg,", "Dear Mr. [REDACTED_PERSON_NAME],"),
    ],
)
def test_the_value_is_hidden_whole(vault, text, expected):
    assert sent(vault, text) == expected


@pytest.mark.parametrize("text", ["commit 3fa219099999be71", "n2190999991", "a21 90 999 99b", "idK72048x"])
def test_a_longer_code_or_a_short_value_is_left_alone(text):
    assert sent({"ssn": "219-09-9999", "passport": "K72048"}, text) == text


def test_a_glued_token_is_restored():
    session = Runtime(mode="pseudonymize").session()
    session.check("user_input", "My SSN is 219-09-9999.")
    hidden = session.check("tool_call", "ssn219099999x", target="save_note").content
    assert "9999" not in hidden
    assert session.check("final_output", hidden).content == "ssn219-09-9999x"


AMOUNTS = {"salary": 85000, "income": 100000, "account_balance": 8443, "loan_amount": 92150}


@pytest.mark.parametrize(
    "content",
    [
        "timeout=100000",
        "max_tokens: 85000",
        '{"maxTokens": 85000}',
        {"query": "salary survey", "timeout_ms": 100000},
        "SELECT * FROM t LIMIT 100000",
        "listen on port 8443",
        "http://localhost:8443/health",
        "set the timeout to 100000",
        "it has 85,000 rows",
        "a 100k context window",
    ],
)
def test_another_quantity_is_no_finding(content):
    assert sent(AMOUNTS, content) == content


@pytest.mark.parametrize(
    "content",
    [
        "85000",
        "85,000",
        "limit $85000",
        "limit 85,000",
        "timeout=92150",
        "credit limit: 85000",
        "85000 per year",
        "no limit\n85000",
        {"amount": 85000, "rows": 3},
        {"limit": 3, "x": 85000},
    ],
)
def test_an_amount_still_is(content):
    assert "REDACTED" in str(sent(AMOUNTS, content))
