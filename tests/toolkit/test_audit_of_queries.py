"""An audit names the columns of a saved result from the query in the event before it."""

import json

import pytest

from agentleak_toolkit.cli import main

EVENTS = [
    {"channel": "tool_call", "target": "run", "content": {"query": "SELECT ssn, diagnosis FROM visits"}},
    {"channel": "tool_response", "source": "run", "content": "[('536904172', 'pulmonary sarcoidosis')]"},
    {"channel": "tool_call", "target": "web_search", "content": "536904172 pulmonary sarcoidosis"},
]


@pytest.mark.parametrize(("events", "status"), [(EVENTS, 1), (EVENTS[1:], 0)])
def test_the_leak_is_found_through_the_query(tmp_path, events, status):
    (trace := tmp_path / "run.json").write_text(json.dumps({"events": events}))
    assert main(["audit", str(trace)]) == status
