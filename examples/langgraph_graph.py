"""A graph in which billing may read a patient's number, and nobody may pass on the diagnosis."""

from typing import TypedDict

from langgraph.graph import START, StateGraph

import agentleak
from agentleak_runtime.testing import go_offline

go_offline()


class Case(TypedDict, total=False):
    patient: str
    record: dict[str, str]


def intake(case: Case) -> Case:
    return {"record": {"ssn": "219-09-9999", "diagnosis": "lupus nephritis"}}


def billing(case: Case) -> None:
    print("Billing got:", case["record"])


builder = StateGraph(Case).add_sequence([intake, billing])
graph = builder.add_edge(START, "intake").compile()

runtime = agentleak.instrument(graph, mode="redact", flows=[{"data_type": "ssn", "to": "billing"}])

graph.invoke({"patient": "Mara Quill"})
print(runtime.report())
