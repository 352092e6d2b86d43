"""Who holds a tool, and under which name. A holder that is missed is a path missed, and a call refused."""

from textwrap import dedent

import pytest
import yaml

TOOLS = """
import agentleak, functools

def get_patient(name: str): ...
def web_search(query: str): ...
"""
CREWAI = """
from crewai import Agent, Crew, Task
from crewai.tools import tool
get, search = tool(get_patient), tool(web_search)
"""
LANGCHAIN = """
from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware, ShellToolMiddleware, SummarizationMiddleware, before_model
from langchain_core.tools import tool
from langgraph.graph import StateGraph
get, search = tool(get_patient), tool(web_search)
"""


def app(*pieces):
    return TOOLS + "\n".join(map(dedent, pieces))


def unresolved(found):
    return " ".join(each["what"] for each in found["unresolved"])


@pytest.mark.parametrize(
    ("start", "pattern"),
    [
        ("initiate_group_chat", "RoundRobinPattern(initial_agent=a, agents=[a, b])"),
        ("a_initiate_group_chat", "AutoPattern(a, [a, b])"),
        ("run_group_chat", "DefaultPattern(a, [a], user_agent=b)"),
    ],
)
def test_a_group_chat_by_pattern(scan, start, pattern):
    source = app(f"""
        from autogen import ConversableAgent
        from autogen.agentchat import {start}
        from autogen.agentchat.group.patterns import AutoPattern, DefaultPattern, RoundRobinPattern
        a, b = ConversableAgent("a", functions=[get_patient]), ConversableAgent("b", functions=[web_search])
        {start}(pattern={pattern}, messages="hi")
    """)
    found = scan(source)
    assert found.paths() == {"get_patient a b web_search": "high"} and found.entries() == {"agent:a": False}
    assert scan(source + "agentleak.instrument(b)").entries() == {"agent:a": True}
    assert "a chat that is started" in unresolved(scan(source.replace(pattern, "elsewhere()")))


@pytest.mark.parametrize(
    ("use", "names"),
    [
        ("graph.add_node('researcher', agent)", ["researcher"]),
        ("graph.add_node(agent)", ["own"]),
        ("graph.add_node('researcher', lambda state: agent.invoke(state))", ["own"]),
        ("graph.add_node('first', agent).add_node('second', agent)", ["first", "second"]),
        ("graph.add_node('researcher', agent); agent.invoke({})", ["researcher", "own"]),
    ],
)
def test_an_agent_may_act_under_the_name_of_its_node(project, use, names):
    made = "agent, graph = create_agent('m', [get, search], name='own'), StateGraph(dict)"
    project.write({"app.py": app(LANGCHAIN, made, use, "app = graph.compile()")}).run("harden", "--write")
    allowed = yaml.safe_load((project.root / "agentleak.yaml").read_text())["tools"]["web_search"].get(
        "agents"
    )
    assert allowed == names or (len(names) > 1 and allowed is None)
