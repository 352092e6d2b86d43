"""A classic AutoGen chat whose search is redacted. The model is scripted."""

from autogen import AssistantAgent, UserProxyAgent, register_function

import agentleak
from agentleak_runtime.testing import ModelServer, call


def get_patient(name: str) -> dict[str, str]:
    """Fetch a patient's record."""
    return {"name": name, "diagnosis": "lupus nephritis"}


def web_search(query: str) -> str:
    """Search the web."""
    print("The web search got:", query)
    return "The Riverside clinic has openings."


with ModelServer() as server:
    model = server.script(
        call("get_patient", name="Mara Quill"),
        lambda request: call("web_search", query=request.find(r"diagnosis\W+([\w ]+)") + " clinic"),
        "Please visit the Riverside clinic. TERMINATE",
    )
    config = {"model": "gpt-4o-mini", "base_url": model.base_url, "api_key": "unused", "price": [0, 0]}
    clerk = AssistantAgent("clerk", llm_config={"config_list": [config], "cache_seed": None})
    user = UserProxyAgent(
        "user",
        human_input_mode="NEVER",
        code_execution_config=False,
        is_termination_msg=lambda message: "TERMINATE" in (message["content"] or ""),
    )
    for function in (get_patient, web_search):
        register_function(function, caller=clerk, executor=user, description=str(function.__doc__))

    runtime = agentleak.instrument(clerk, mode="redact")

    result = user.initiate_chat(clerk, message="Find a clinic for Mara Quill.")

print(result.summary, runtime.report(), sep="\n\n")
