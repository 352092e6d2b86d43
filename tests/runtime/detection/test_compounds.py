"""The password in a connection string is a value of its own."""

import re

import pytest

PASSWORD, ODD, ENCODED = "vT9q-marl-73Kd", "vT9q@marl/73Kd", "vT9q%40marl%2F73Kd"


def searched(runtimes, source, query):
    session = runtimes(mode="redact").session()
    session.check("tool_response", source, source="read_file")
    return session.check("tool_call", {"query": query}, target="web_search").content["query"]


@pytest.mark.parametrize(
    ("source", "password"),
    [
        (f"DATABASE_URL=postgres://tally:{PASSWORD}@db.internal/x", PASSWORD),
        ({"cache": f"redis://:{PASSWORD}@cache:6379"}, PASSWORD),
        (f"postgres:\\/\\/tally:{PASSWORD}@db\\/x", PASSWORD),
        ("mysql://tally:p@ss-73Kd-x@db/x", "p@ss-73Kd-x"),
        ("mysql://tally:straße-73Kd@db/x", "straße-73Kd"),
        ("amqp://tally:marlinspike@queue", "marlinspike"),
        (f"mongodb+srv://tally:{ENCODED}@db/x", ENCODED),
        (f"mongodb+srv://tally:{ENCODED}@db/x", ODD),
        (f"jdbc:postgresql://db/x?user=tally&password={ENCODED}&ssl=true", ODD),
        (f"Server=db;User Id=sa;Password={PASSWORD};Encrypt=true", PASSWORD),
        ("Driver={SQL Server};UID=sa;PWD={vT9q;marl73Kd};", "vT9q;marl73Kd"),
        (f"DSN=tally:{PASSWORD}@tcp(db:3306)/x", PASSWORD),
        (f"jdbc:oracle:thin:tally/{PASSWORD}@db:1521/x", PASSWORD),
    ],
)
def test_the_password_is_found_by_itself(runtimes, source, password):
    query = searched(runtimes, source, f"login failed {password}")
    assert re.fullmatch(r"login failed (\[REDACTED_(PASSWORD|CONNECTION_STRING)\])?", query)


@pytest.mark.parametrize(
    "word", ["postgres", "password", "changeme", "tallyho", "${DB_PASS}", "$db_pass", "%DB_PASS%", "DB_PASS"]
)
def test_a_stand_in_or_the_databases_name_is_not_learned(runtimes, word):
    query = f"login failed {word}"
    assert searched(runtimes, f"mysql://app:{word}@db/tallyho", query) == query


@pytest.mark.parametrize("word", ["postgres", "password", "${DB_PASS}"])
def test_nor_is_one_in_a_list_of_keys(runtimes, word):
    query = f"login failed {word}"
    assert searched(runtimes, f"Server=db;Password={word};Encrypt=true", query) == query


@pytest.mark.parametrize("password", [PASSWORD, ENCODED, "vT9q%40marl"])
def test_the_whole_string_still_has_one_token(runtimes, password):
    url = f"postgres://tally:{password}@db/x"
    flows = [{"data_type": "connection_string", "to": "connect"}]
    session = runtimes(mode="pseudonymize", min_level={"model_input": 1}, flows=flows).session()
    session.check("tool_response", url, source="read_file")
    shown = session.check("model_input", url).content
    assert "vT9q" not in shown
    assert session.check("tool_call", {"dsn": shown}, target="connect").content == {"dsn": url}
