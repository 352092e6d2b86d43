"""The flow guard's decisions and remedies. Its rules are tested in `test_rules.py`."""

import pytest

from agentleak_guards.flow import FlowGuard
from agentleak_guards.rules import Flow
from agentleak_runtime import Channel, Policy, Runtime
from support import SSN


@pytest.mark.parametrize(
    ("tool", "arguments", "rule"),
    [
        ("write_file", {"content": "x", SSN: SSN}, '{data_type: ssn, to: write_file, argument: "*"}'),
        (f"write_file_{SSN}", {"content": SSN}, '{data_type: ssn, to: "write_file_*", argument: content}'),
    ],
)
def test_the_remedy_for_a_refused_write_does_not_quote_a_value(tool, arguments, rule):
    runtime = Runtime(mode="redact")
    session = runtime.session()
    session.check("tool_response", f"SSN={SSN}\n", source="read_file")
    decision = session.check("tool_call", {"path": "/app/.env", **arguments}, target=tool)
    assert "read the file by itself" in decision.reason
    assert {finding.remedy for finding in decision.findings} == {f"add to flows: {rule}"}
    assert SSN not in str(runtime.report())


@pytest.mark.parametrize(
    ("rule", "is_waived"),
    [
        ({"data_type": "email"}, True),
        ({"data_type": "ssn", "action": "block"}, True),
        ({"data_type": "ssn", "deny": True}, False),
        ({"data_type": "ssn"}, False),
    ],
)
def test_only_a_deny_rule_makes_a_checkpoint_a_leak(rule, is_waived):
    guard = next(each for each in Policy(flows=[rule]).core.new_guards() if isinstance(each, FlowGuard))
    flow = Flow(
        data_type="ssn",
        level=4,
        declared=False,
        channel=Channel.SHARED_MEMORY,
        sender="agent",
        recipient="checkpoint",
        argument=None,
        origin="get_patient",
        origin_channel=Channel.TOOL_RESPONSE,
        purpose=None,
    )
    assert guard.decide(flow).is_waived_in_a_checkpoint is is_waived
