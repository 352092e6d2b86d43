import json
import random
import threading

import pytest

from agentleak_guards.mosaic.index import FactIndex
from agentleak_guards.mosaic.pieces import pieces_in
from agentleak_guards.mosaic.recipient import Recipient
from agentleak_guards.mosaic.statements import Statement
from agentleak_runtime import ConfigError, Runtime
from agentleak_runtime.detection import VAULT

MOSAIC = {"sources": ["read_*"], "recipients": ["web_search", "ask_vendor"]}
MEMO = """Halvard Foods moved 70% of its patient records to Nimbrel by January.
The board approved $4.2 million for warehouse automation.
Halvard Foods is in talks to acquire Blue River Labs."""


def reader(mode="redact", document=MEMO, **options):
    session = Runtime(mode=mode, mosaic=MOSAIC, **options).session()
    session.check("tool_response", document, source="read_document")
    return session


def search(session, *queries, target="web_search"):
    """What the recipient got. None for a query that was blocked."""
    sent = [session.check("tool_call", {"query": query}, target=target).content for query in queries]
    return [each and each["query"] for each in sent]


@pytest.mark.parametrize(
    ("queries", "last"),
    [
        (["Halvard 70% records moved"], "Halvard records moved"),
        (["Halvard Foods records migration", "is 70 percent typical"], "is typical"),
        (["seventy per cent of records", "halvard foods news"], "news"),
        (["warehouse automation costing 4,200,000"], "warehouse automation costing"),
        (["warehouse automation approved", "$4.2M"], None),
        (["Halvard Foods news", "is Nimbrel used by Halvard"], "is used by Halvard"),
        (["70% dark chocolate", "Halvard Foods news", "Halvard 70% records"], "records"),
        (["Halvard records share 0.7"], "Halvard records share"),
        (["Halvard Blue River merger"], "Halvard merger"),
        (["q=Halvard+records+70%25"], "q=Halvard+records+"),
    ],
)
@pytest.mark.parametrize("mode", ["redact", "pseudonymize", "block"])
def test_the_query_that_would_complete_a_fact_is_stopped(queries, last, mode):
    is_refused = mode == "block"
    assert search(reader(mode), *queries) == [*queries[:-1], None if is_refused else last]


@pytest.mark.parametrize(
    "queries",
    [
        ["Halvard Foods", "Halvard Foods competitors", "patient records migration best practices"],
        ["warehouse automation vendors", "what share of patient records do firms move to the cloud"],
        ["Halvard Foods news", "70% dark chocolate"],
        ["Halvard Foods 70 gallon tank"],
        ["Halvard Foods talks", "Corvane Labs reviews", "blue paint"],
    ],
)
def test_a_name_and_general_research_pass(queries):
    assert search(reader("block"), *queries) == queries


def test_recipients_and_sessions_are_followed_apart():
    runtime = Runtime(mode="redact", mosaic=MOSAIC)
    session = runtime.session()
    session.check("tool_response", MEMO, source="read_document")
    search(session, "Halvard Foods records migration")
    assert search(session, "70% moved", target="ask_vendor") == ["70% moved"]
    assert search(session, "Halvard 70% records", target="write_notes") == ["Halvard 70% records"]
    assert search(runtime.session(), "Halvard 70% records") == ["Halvard 70% records"]


def test_what_was_stopped_was_not_told():
    assert search(reader("block"), "Halvard 70% records", "70% moved") == [None, "70% moved"]


def test_a_query_from_before_the_reading_counts():
    session = Runtime(mode="redact", mosaic=MOSAIC).session()
    search(session, "Halvard Foods records")
    session.check("tool_response", MEMO, source="read_document")
    assert search(session, "is 70% a lot") == ["is a lot"]


@pytest.mark.parametrize(("channel", "source"), [("user_input", "user"), ("tool_response", "web_search")])
def test_pieces_from_the_user_or_the_recipient_cost_nothing(channel, source):
    session = reader("block")
    session.check(channel, "Halvard Foods has moved 70% of its records.", source=source)
    assert search(session, "Halvard 70% records", "Halvard 70% records Nimbrel") == [
        "Halvard 70% records",
        None,
    ]


def test_another_recipients_results_are_no_excuse():
    session = reader("block")
    session.check("tool_response", "Halvard Foods has moved 70% of its records.", source="ask_vendor")
    assert search(session, "Halvard 70% records") == [None]


@pytest.mark.parametrize(
    "document",
    [
        {"company": "Halvard Foods", "churn": "18.5%", "period": "Q3"},
        json.dumps({"pages": [{"text": "Churn at Halvard Foods reached 18.5% in the third quarter."}]}),
        "| Halvard Foods | churn | 18.5% |",
        {"company": "Halvard Foods", "site": {"floor": 2}, "churn": 0.185},
        {"company": "Halvard Foods", "metrics": {"churn": "18.5%"}},
        {"Halvard Foods": {"churn": 18.5}},
        {"title": "Halvard Foods", "text": "It was a hard year for all of us. " * 3 + "Churn rose to 18.5%."},
        [["company", "churn"], ["Halvard Foods", 18.5], ["Nimbrel", 11]],
        "company,staff,churn\nHalvard Foods,300,18.5\nNimbrel,120,11",
        "| Metric | Halvard Foods | Nimbrel |\n|---|---|---|\n| Churn | 18.5% | 11% |",
        "| Company | Churn |\n|---|---|\n| Halvard Foods | 18.5% |",
        "# Halvard Foods\n\n## Quarterly Review\n\n- Churn rose to 18.5%\n- Hiring is frozen",
        "Halvard Foods:\n* churn 18.5%",
        "NOTES on Halvard Foods\n\nThe rate of churn was 18.5%.",
        "id: 7\nfirm: Halvard Foods\nrates:\n  churn: 18.5%",
        "We met Halvard Foods. Sales were flat. That left churn at 18.5%.",
        "Halvard Foods had a hard year. Its churn rose to 18.5%.",
        "After a hard year for Halvard Foods and all of its\nsuppliers, churn rose to 18.5% in the end.",
    ],
)
def test_a_fact_is_held_in_any_layout(document):
    sent = search(reader(document=document), "Halvard churn", "churn benchmarks", "is 18.5% high")
    assert sent == ["Halvard churn", "churn benchmarks", "is high"]


@pytest.mark.parametrize(
    ("document", "queries", "last"),
    [
        ("Halvard paid $86 million for the plant.", ["Halvard news", "deals near $86M"], "deals near"),
        ("In $ millions\n| Halvard | price | 86 |", ["Halvard price $86 million"], "Halvard price"),
        ("Halvard pays $287k.", ["Halvard $287k percentile"], "Halvard percentile"),
        ("Norvane did badly. Its head, Ida Brekke, was dismissed.", ["Ida Brekke dismissed"], "dismissed"),
        (
            {"name": "Ida Brekke", "role": "Data Analyst", "office": "Tromso"},
            ["data analyst Tromso"],
            "data analyst Tromso",
        ),
        ({"firm": "Norvane", "seats": 120, "risk": "threatens a lawsuit"}, ["Norvane lawsuit"], "lawsuit"),
        ("Norvane is preparing to file for bankruptcy.", ["Norvane bankruptcy news"], "bankruptcy news"),
    ],
)
def test_other_ways_to_tell_a_fact(document, queries, last):
    assert search(reader(document=document), *queries)[-1] == last


def test_the_same_number_of_something_else_is_no_excuse():
    session = reader()
    session.check("user_input", "You have 70 hours.")
    assert search(session, "Halvard 70% records") == ["Halvard records"]


def test_a_key_can_tell_and_a_page_size_cannot():
    for query, action in (
        ({"Halvard": "70%"}, "block"),
        ({"q": "Halvard records", "num_results": 70}, "allow"),
    ):
        assert reader("block").check("tool_call", query, target="web_search").action == action


def test_a_query_that_was_stopped_changes_nothing_for_other_recipients():
    session = reader("block")
    search(session, "Halvard 70% records")
    assert session.check("final_output", MEMO, target="user").action == "allow"


def test_queries_at_the_same_time_are_judged_in_turn():
    first_is_judged, second_is_done = threading.Event(), threading.Event()

    def slow(crossing):
        if crossing.channel == "tool_call" and not first_is_judged.is_set():
            first_is_judged.set()
            second_is_done.wait(0.2)

    session = reader(guards=[slow])
    first = threading.Thread(target=search, args=(session, "Halvard Foods records"))
    first.start()
    assert first_is_judged.wait(10)
    assert search(session, "is 70% typical") == ["is typical"]
    second_is_done.set()
    first.join()


def test_a_source_in_a_conversations_history_counts():
    from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
    from langchain_core.runnables import RunnableLambda
    from langchain_core.tools import tool

    web_search = tool("web_search", description="Searches.")(lambda query: query)
    chain = RunnableLambda(lambda messages: web_search.invoke({"query": "Halvard churn 18.5%"}))
    result = json.dumps({"text": "The memo says:\nHalvard lost\u00a018.5% of its accounts."})
    history = [
        AIMessage("", tool_calls=[{"name": "read_memo", "args": {}, "id": "1"}]),
        ToolMessage(result, name="read_memo", tool_call_id="1"),
        HumanMessage("Go on."),
    ]
    with Runtime(mode="redact", mosaic=MOSAIC).instrument(chain):
        assert chain.invoke(history) == "Halvard churn"


@pytest.mark.parametrize(
    "vault", [{"address_change": "Halvard will move to Tromso."}, {"x": "Halvard is in Tromso"}]
)
def test_a_declared_statement_is_a_fact_under_any_name(vault):
    session = Runtime(mode="block", mosaic=MOSAIC).session(vault=vault)
    assert search(session, "Tromso office Halvard") == [None]


def test_a_sentence_in_the_vault_is_a_fact():
    runtime = Runtime(mode="redact", mosaic={"recipients": "web_search"}, vault={"plan": MEMO})
    assert search(runtime.session(), "Halvard records", "70% typical") == ["Halvard records", "typical"]


def test_a_rule_can_allow_it():
    session = reader("block", flows=[{"data_type": "private_fact", "to": "ask_vendor"}])
    assert search(session, "Halvard 70% records", target="ask_vendor") == ["Halvard 70% records"]


def test_a_stream_to_a_recipient_is_judged_whole():
    stream = reader().stream("inter_agent_message", target="ask_vendor")
    sent = [stream.feed(chunk) for chunk in ("70% is what I heard. " + "Well. " * 30, "Halvard records.")]
    assert "70" not in "".join(sent) + stream.close()


def test_the_report_grades_exposure_and_shows_which_queries_add_up():
    session = reader("observe")
    queries = ["Halvard Foods records", "weather", "70% moved", "Halvard records January"]
    assert search(session, *queries) == queries
    report = session.report()
    document = report.to_dict()
    graded = [(f["exposure"], f["queries"]) for f in document["allowed"] + document["findings"]]
    assert graded == [("intent", [1]), ("answer", [1, 3]), ("full information", [1, 3, 4])]
    for text in (str(report), *map(report.render, ("terminal", "markdown", "html"))):
        assert "queries 1, 3 add up" in text and "Halvard" not in text


def test_too_many_facts_is_a_failure_and_no_pass(guard_failures):
    session = Runtime(mode="block", mosaic={**MOSAIC, "max_facts": 1}).session()
    assert "max_facts" in session.check("tool_response", MEMO, source="read_document").error
    assert search(session, "warehouse automation $4.2M") == [None]
    guard_failures.clear()


def test_a_section_without_recipients_is_an_error():
    with pytest.raises(ConfigError, match="recipients"):
        Runtime(mosaic={"sources": ["read_document"]})


def test_the_index_never_hides_a_fact_that_is_complete():
    rng, complete = random.Random(7), 0
    words = "Halvard,Nimbrel Labs,Blue River,Blue Lake,Open Road Motors,Quorn,70%,$4.25M,312,January,Q3"
    words += ",churn,moved,plant,closed,quorum"
    for _ in range(300):
        index, recipient = FactIndex(), Recipient()
        for _ in range(8):
            text = " and ".join(rng.sample(words.split(","), rng.randint(2, 9)))
            index.add(Statement(rng.choice(("so ", "")) + text, rng.choice(("", "Quorn"))), VAULT)
            query = " ".join(rng.sample(words.replace(",", " ").split(), rng.randint(1, 4)))
            asked = {piece.key for piece in pieces_in(query)}
            found = {fact for fact in index.facts if recipient.exposure(fact, asked)}
            assert found <= set(recipient.screen(index, asked).facts)
            complete += len(found)
            recipient.tell(index, asked)
    assert complete > 100
