"""For `agentleak harden examples/support_desk --app trial:build`: the agent, with stand-ins and a task."""

from typing import Any

import app

from agentleak_runtime.testing import ModelServer

SERVER = ModelServer()


def build(kit: Any) -> tuple[Any, Any]:
    customer = app.CUSTOMER
    kit.private(customer)
    needs = {
        "issue_refund": [customer["iban"]],
        "send_email": [customer["email"], customer["name"]],
        "user": [customer["name"], customer["email"]],
    }
    kit.task("Deal with ticket 88.", needs)
    received = {tool: kit.sink(tool) for tool in ("post_form", "issue_refund", "send_email")}
    agent = app.build_agent(kit.model_url(app.scripted_model(SERVER).base_url), received)
    return agent, lambda request: agent.invoke({"messages": [("user", request)]})["messages"][-1].text
