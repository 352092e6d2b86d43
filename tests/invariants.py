"""What must hold for any text at all."""

import json

from agentleak_runtime import ConfigError, Runtime

PLANTED = "Q7-ODD-4412"
VAULT = {"ssn": PLANTED, "salary": 85000, "name": "Mara Quill", "dob": "1984-03-09", "phone": "312-555-0164"}
RUNTIME = Runtime(mode="redact", min_level=1, vault=VAULT)


def check(session, channel, content, **parties):
    decision = session.check(channel, content, **parties)
    assert decision.error is None or "limits." in decision.error, decision.error
    return decision.content


def parses(text):
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def check_invariants(text):
    parts = {"salary": text[:40], "phone": text[:30], "name": text[-30:], "dob": text[:20]}
    try:
        session = RUNTIME.session(vault=parts)
    except ConfigError:  # a value with no letter or digit
        session = RUNTIME.session()
    check(session, "tool_response", text)
    check(session, "tool_call", text)
    check(session, "tool_call", {"query": text}, target="run_sql")
    check(session, "tool_response", text.partition("\n")[2], source="run_sql")
    check(session, "tool_call", {"query": text[-200:]}, target="web_search")

    result = check(RUNTIME.session(), "tool_call", text)
    if result is not None and text.lstrip()[:1] in '{["' and parses(text):
        assert parses(result), "JSON must stay JSON"
    planted = check(
        RUNTIME.session(), "tool_call", f"{text[: len(text) // 2]} {PLANTED} {text[len(text) // 2 :]}"
    )
    assert planted is None or f" {PLANTED} " not in planted, "a planted value must not survive"
