"""A private result that one worker has read is private in every worker."""


def test_another_worker_hides_its_words_and_restores_their_tokens(worker):
    policy = {"mode": "pseudonymize", "tools": {"read_memo": {"private": True}}}
    policy["flows"] = [{"data_type": "private_fact", "to": "file_memo"}]
    first, second = worker(**policy).session("a"), worker(**policy).session("a")
    first.check("tool_response", "We will buy Norvane.", source="read_memo")
    query = second.check("tool_call", {"query": "Norvane reviews"}, target="web_search").content["query"]
    assert "Norvane" not in query and query.endswith(" reviews")
    assert first.check("tool_call", {"text": query}, target="file_memo").content == {
        "text": "Norvane reviews"
    }
