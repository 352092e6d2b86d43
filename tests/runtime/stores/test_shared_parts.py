"""Every worker finds the parts of what another has learned, and restores a part's token as that part."""


def test_another_worker_hides_a_part_and_restores_it(worker):
    first, second = (worker(mode="pseudonymize").session("a") for _ in range(2))
    first.check("tool_response", {"name": "Jörg Müllerschön", "dob": "1961-03-09"}, source="get_patient")
    sent = second.check("tool_call", {"query": "Praxis Muellerschoen"}, target="web_search").content["query"]
    assert "Muellerschoen" not in sent
    assert first.check("final_output", sent).content == "Praxis Muellerschoen"
