"""Who holds a tool, and under which name. A holder that is missed is a path missed, and a call refused."""

from textwrap import dedent

import pytest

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
from langchain.agents.middleware import *
from langchain.agents.middleware import AgentMiddleware, SummarizationMiddleware, before_model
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
