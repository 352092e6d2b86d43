"""The engine by itself, for a hand-written agent loop."""

import agentleak

session = agentleak.Runtime(mode="redact").session()
session.check("tool_response", {"name": "Mara Quill", "salary": 85000}, source="get_employee")

decision = session.check("tool_call", {"query": "is $85k a fair wage?"}, target="web_search")
print(decision.content)
print(session.report())
