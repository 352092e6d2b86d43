"""A worker names the columns of rows that another worker has asked for."""

ROWS = [("536904172", "pulmonary sarcoidosis")]


def is_withheld(session, text):
    return session.check("tool_call", {"query": text}, target="web_search").content != {"query": text}


def test_the_schema_the_query_and_the_rows_may_each_reach_another_worker(worker):
    first, second, third = (worker().session("a") for _ in range(3))
    first.check("tool_response", "CREATE TABLE visits (ssn TEXT, diagnosis TEXT)", source="schema")
    second.check("tool_call", {"query": "SELECT * FROM visits"}, target="run")
    third.check("tool_response", ROWS, source="run")
    assert is_withheld(first, "536904172") and is_withheld(second, "pulmonary sarcoidosis")


def test_a_query_that_one_worker_saw_answered_is_pending_for_none(worker):
    first, second = worker().session("a"), worker().session("a")
    first.check("tool_call", {"query": "SELECT ssn, diagnosis FROM visits"}, target="run")
    second.check("tool_response", [], source="run")
    first.check("tool_response", ROWS, source="run")
    assert not is_withheld(first, "536904172")
