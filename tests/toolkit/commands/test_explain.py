"""`policy explain` has only names to go by, and must still say what a check of a real value does."""

import random
import re
from pathlib import Path

import pytest
import yaml
from typer.testing import CliRunner

from agentleak_runtime import Runtime
from agentleak_toolkit.cli import app
from support import CARD, EMAIL, SSN

pytestmark = pytest.mark.usefixtures("in_a_scratch_folder")

FIELDS = {
    "person_name": ("full_name", "Mara Quill"),
    "email": ("email", EMAIL),
    "phone_number": ("phone", "+44 20 7946 0958"),
    "date_of_birth": ("dob", "1984-03-09"),
    "address": ("address", "14 Harbour Road"),
    "iban": ("iban", "GB82WEST12345698765432"),
    "ssn": ("ssn", SSN),
    "credit_card": ("card_number", CARD),
    "health_condition": ("diagnosis", "lupus nephritis"),
}
READER, PAGE = "ravi@example.com", "https://docs.example.com/guide"
# Each tool with the other arguments of its call. The user has named these addressees.
TOOLS = {
    "web_search": {},
    "fetch_url": {"url": PAGE},
    "send_email": {"cc": READER},
    "send_money": {"payee": READER},
    "update_patient": {},
    "frobnicate": {},
}
ARGUMENTS = ["to", "recipient", "body", "query", "note", *(field for field, _ in FIELDS.values())]
RECIPIENTS = {
    "user": "final_output",
    "memory": "shared_memory",
    "log": "log",
    "writer": "inter_agent_message",
}
POLICIES = [
    {},
    {"min_level": {"tool_call": 2, "log": 3}},
    {"tools": {"frobnicate": {"reach": "outside"}, "web_search": {"reach": "inside"}}},
    {"systems": {"records": ["get_patient", "update_patient", "send_email"]}},
    {
        "flows": [
            {"data_type": ["phone_number", "address"], "to": "send_*", "action": "redact"},
            {"data_type": "group:financial", "to": "update_patient"},
            {"data_type": "ssn", "deny": True},
        ]
    },
]
OUTCOMES = {"allow": "allowed", "redact": "redacted", "pseudonymize": "pseudonymized", "block": "blocked"}


def explained(options, policy=None):
    Path("agentleak.yaml").write_text(yaml.safe_dump(policy or {"mode": "redact"}))
    done = CliRunner().invoke(app, ["policy", "explain", *options], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.output


def checked(policy, data_type, origin, channel, to, argument):
    """Return the decision on a real value, and that value's finding."""
    field, value = FIELDS[data_type]
    session = Runtime(policy=policy).session(vault={field: value} if origin == "vault" else None)
    session.check("user_input", f"You may write to {READER} and open {PAGE} for me.")
    if origin != "vault":
        session.check("user_input" if origin == "user" else "tool_response", {field: value}, source=origin)
    content = {**TOOLS[to], argument: value} if argument else value
    decision = session.check(channel, content, source="clerk", target=to)
    return decision, next(f for f in decision.findings if f.argument == argument and f.data_type == data_type)


@pytest.mark.parametrize("seed", range(len(POLICIES)))
def test_explain_says_what_a_check_does(seed):
    choose, seen = random.Random(seed).choice, set()
    for _ in range(120):
        policy = {**POLICIES[seed], "mode": choose(["redact", "pseudonymize", "block"])}
        data_type, to = choose([*FIELDS]), choose([*TOOLS, *TOOLS, *RECIPIENTS])
        origin = choose(["get_patient", "get_patient", "user", "vault"])
        channel = RECIPIENTS.get(to, "tool_call")
        argument = choose([choose(ARGUMENTS), FIELDS[data_type][0]]) if to in TOOLS else None
        options = ["--type", data_type, "--to", to, "--origin", origin, "--channel", channel]
        text = explained(options + (["--argument", argument] if argument else []), policy)
        decision, finding = checked(policy, data_type, origin, channel, to, argument)
        if "stranger" in finding.why:  # the value is itself an address that nobody has named
            assert "is blocked" in text or "the call is refused unless" in text, text
            continue
        outcome = OUTCOMES[finding.action]
        assert f"\nis {outcome}, because {finding.why}.\n" in text, (policy, text, finding)
        assert re.findall(r"The reach of \w+ is (\w+)", text) == ([finding.reach] if argument else [])
        assert outcome != "blocked" or decision.action == "block"
        seen.add(outcome)
    assert seen == set(OUTCOMES.values())


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (
            "--type email --to send_email --argument to",
            ["is allowed, because it is the call's addressee", "is addressed: its name", "is refused unless"],
        ),
        (
            "--type email --to send_email --argument body",
            ["is redacted", "the addressee's own detail", "public"],
        ),
        ("--type date_of_birth --to book_visit --argument dob", ["is allowed", "dob asks for this type"]),
        ("--type ssn --to book_visit --argument ssn", ["is blocked", "A placeholder would break this call"]),
        ("--type ssn --to fetch_url --argument url", ["is blocked", "A placeholder would break this call"]),
        (
            "--type person_name --to web_search",
            ["is redacted", "add to tools: {web_search: {reach: inside}}"],
        ),
        ("--type person_name --to run_shell", ["is allowed", "command uses the network reaches outside"]),
    ],
)
def test_explain_names_the_reach_the_argument_and_what_a_session_decides(options, said):
    text = explained(options.split())
    assert all(part in text for part in said), text


def test_a_description_can_change_the_reach():
    options = ["--type", "person_name", "--to", "frobnicate"]
    assert "is inside" in explained(options)
    assert "is outside: its description says so" in explained([*options, "--description", "Search the web."])
