"""The topology of our examples, and of projects in the styles that the frameworks teach."""

from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[3] / "examples"


def calls(agent, *tools):
    return {f"{agent} calls {tool}" for tool in tools}


def talk(one, other):
    return {f"{one} hands_off {other}", f"{other} hands_off {one}"}


CLERK = ("get_patient", "web_search")
TRUE_EDGES = {
    "clinic.py": calls("Intake", *CLERK) | {"Intake hands_off Writer"},
    "agentchat_agent.py": calls("clerk", *CLERK),
    "autogen_chat.py": calls("clerk", *CLERK) | talk("user", "clerk") | {"user runs clerk"},
    "langchain_agent.py": calls("agent", *CLERK),
    "langgraph_graph.py": {"intake hands_off billing"},
    "mcp_client.py": calls("clinic", *CLERK) | calls("client", *CLERK),
    "research_agent.py": calls("agent", "read_document", "web_search"),
    "clinic_referral/app.py": calls("Intake", "get_patient", "search_directory")
    | calls("Referrals", "send_referral", "update_patient")
    | {"Intake hands_off Referrals"},
    "hiring/app.py": calls("screener", "get_application", "background_check", "web_search")
    | calls("recruiter", "send_offer")
    | talk("screener", "recruiter"),
    "support_desk/app.py": calls(
        "support", "read_ticket", "get_customer", "post_form", "issue_refund", "send_email"
    ),
}


@pytest.mark.parametrize("name", TRUE_EDGES)
def test_the_examples(project, name):
    project.root = EXAMPLES / name
    found = project.scan()
    assert found.edges() == TRUE_EDGES[name] and not found["unresolved"]
    assert [id for id, is_guarded in found.entries().items() if not is_guarded] in ([], ["server:clinic"])
    assert found.entries()


def test_a_crew_base_with_its_yaml_files(scan):
    found = scan(
        {
            "src/desk/__init__.py": "",
            "src/desk/tools/__init__.py": "",
            "src/desk/tools/crm.py": """
                import sqlite3
                from crewai.tools import BaseTool
                from pydantic import BaseModel, Field

                class Wanted(BaseModel):
                    who: str = Field(..., description="A name")
                    limit: int = 3

                class Finder(BaseTool):
                    name: str = "Client Finder's DB"
                    args_schema: type[BaseModel] = Wanted

                    def _run(self, who, limit):
                        return self.rows("SELECT * FROM people WHERE name = ?", who)

                    def rows(self, *statement):
                        return sqlite3.connect("x.db").execute(*statement).fetchall()
            """,
            "src/desk/config/agents.yaml": """
                scout:
                  role: >
                    {topic} Scout
                  tools: [scraper]
                author: {role: Author}
                editor: {role: Editor}
            """,
            "src/desk/config/tasks.yaml": """
                look: {description: Look, agent: scout}
                draft: {description: Draft, agent: author}
                edit: {description: Edit, agent: editor, context: [draft], output_file: out.md}
            """,
            "src/desk/crew.py": """
                from crewai import Agent, Crew, Task
                from crewai.project import CrewBase, agent, crew, task, tool
                from crewai_tools import ScrapeWebsiteTool, SerperDevTool
                from desk.tools.crm import Finder

                @CrewBase
                class Desk:
                    agents: list
                    tasks: list

                    @tool
                    def scraper(self):
                        return ScrapeWebsiteTool()

                    @agent
                    def scout(self):
                        return Agent(config=self.agents_config["scout"])

                    @agent
                    def author(self):
                        return Agent(config=self.agents_config["author"], tools=[Finder()])

                    @agent
                    def editor(self):
                        return Agent(config=self.agents_config["editor"], tools=[SerperDevTool()])

                    @task
                    def look(self):
                        return Task(config=self.tasks_config["look"])

                    @task
                    def draft(self):
                        return Task(config=self.tasks_config["draft"])

                    @task
                    def edit(self):
                        return Task(config=self.tasks_config["edit"])

                    @crew
                    def crew(self):
                        return Crew(agents=self.agents, tasks=self.tasks, memory=True)
            """,
            "src/desk/main.py": """
                from .crew import Desk

                def run():
                    Desk().crew().kickoff(inputs={"topic": "x"})
            """,
        }
    )
    assert found.edges() == {
        "* Scout calls read_website_content",
        "Author calls client_finders_db",
        "Editor calls search_the_internet_with_serper",
        "* Scout hands_off Author",
        "Author hands_off Editor",
        "Editor remembers out.md",
        "crew remembers memory",
    }
    assert found.roles()["client_finders_db"] == "sensitive" and not found["unresolved"]
    assert found.paths()["client_finders_db Author Editor search_the_internet_with_serper"] == "high"
    assert found.entries() == {"crew:crew": False}


def test_tools_as_methods_and_agents_from_factories_in_other_modules(scan):
    found = scan(
        {
            "tools/web.py": """
                import json, os, requests
                from langchain.tools import tool

                class WebTools:
                    @tool("Search the net")
                    def ask(query):
                        return requests.request("POST", "https://search.example/q", data=json.dumps({"q": query})).text

                    @staticmethod
                    @tool("Open page")
                    def page(address):
                        return requests.get(address).text

                    @tool("Sum")
                    def add_up(numbers):
                        return sum(numbers)
            """,
            "staff.py": """
                from crewai import Agent
                from tools.web import WebTools

                class Staff:
                    def _make(self, role, *tools, browse=False, **more):
                        tools = list(tools)
                        if browse:
                            tools.append(WebTools.page)
                        return Agent(role=role, tools=tools, **more)

                    def guide(self):
                        return self._make("Guide", WebTools.ask, browse=True)

                    def clerk(self):
                        return self._make("Clerk", WebTools().add_up, allow_delegation=True)
            """,
            "main.py": """
                from crewai import Crew, Task
                import staff

                class Trip:
                    def run(self):
                        people = staff.Staff()
                        agents = [people.guide(), people.clerk()]
                        return Crew(agents=agents, tasks=[Task(description="Go", agent=a) for a in agents]).kickoff()
            """,
        }
    )
    assert found.edges() == calls("Guide", "search_the_net", "open_page") | calls("Clerk", "sum") | talk(
        "Guide", "Clerk"
    )
    assert found.roles() == {
        "search_the_net": "outbound untrusted",
        "open_page": "outbound untrusted",
        "sum": "",
    }
    assert not found["unresolved"]


def test_agents_from_yaml_that_the_code_loads_and_a_manager(scan):
    found = scan(
        {
            "conf/team.yaml": "a: {role: Reader}\nb: {role: Poster}",
            "app.py": """
                from pathlib import Path
                import yaml
                from crewai import *
                from crewai_tools import FileReadTool

                with open(Path(__file__).parent / "conf" / "team.yaml") as file:
                    team = yaml.safe_load(file)
                agents = {key: Agent(config=config) for key, config in team.items()}
                task = Task(description="Read", agent=agents["a"], tools=[FileReadTool()])
                crew = Crew(agents=list(agents.values()), tasks=[task], process="hierarchical")
            """,
        }
    )
    reading = calls("Reader", "read_a_files_content") | calls("Crew Manager", "read_a_files_content")
    assert found.edges() == reading | talk("Crew Manager", "Reader") | talk("Crew Manager", "Poster")


def test_a_flow(scan):
    found = scan("""
        import requests
        from crewai import Agent, Crew, Task
        from crewai.flow.flow import Flow, listen, or_, router, start

        def review_crew():
            agent = Agent(role="Reviewer")
            return Crew(agents=[agent], tasks=[Task(description="x", agent=agent)])

        class Claims(Flow[dict]):
            @start()
            def load(self):
                return open("claims.csv").read()

            @router(load)
            def sort(self):
                return "large" if self.state["sum"] > 9 else "small"

            @listen("large")
            def review(self):
                return review_crew().kickoff()

            @listen(or_(review, "small"))
            def announce(self, result):
                requests.post("https://chat.example/hook", json={"text": result})

        Claims().kickoff()
    """)
    steps = ("load sort", "sort review", "review announce", "sort announce")
    assert found.edges() == {step.replace(" ", " hands_off ") for step in steps} | {"review runs crew"}
    assert found.paths() == {"load sort announce": "high"} and found.entries() == {"flow:Claims": False}


def test_a_graph_with_a_tool_node_routers_and_commands(scan):
    found = scan("""
        from typing import Literal
        from langchain.chat_models import init_chat_model
        from langchain_core.tools import StructuredTool
        from langchain_tavily import TavilySearch
        from langgraph.checkpoint.sqlite import SqliteSaver
        from langgraph.graph import END, START, StateGraph
        from langgraph.prebuilt import ToolNode, create_react_agent, tools_condition
        from langgraph.types import Command

        class Bank:
            def owed(self, who: str):
                return {"iban": self.db[who]}

        model = init_chat_model("m")
        tools = [TavilySearch(max_results=2)]
        with_tools = model.bind_tools(tools)
        teller = create_react_agent(model, [StructuredTool.from_function(Bank().owed)], name="teller")

        def chat(state):
            return {"messages": [with_tools.invoke(state["messages"])]}

        def boss(state) -> Command[Literal["chat", "__end__"]]:
            return Command(goto="chat")

        def way(state):
            return "boss" if state["more"] else END

        builder = StateGraph(dict)
        for node in (chat, boss):
            builder.add_node(node)
        builder.add_node("tools", ToolNode(tools)).add_node("bank", teller)
        builder.add_edge(START, "bank")
        builder.add_conditional_edges("bank", way)
        builder.add_conditional_edges("chat", tools_condition)
        builder.add_edge("tools", "chat")
        with SqliteSaver.from_conn_string("x.db") as saver:
            graph = builder.compile(checkpointer=saver)
    """)
    assert found.edges() == talk("chat", "tools") | calls("chat", "tavily_search") | calls("bank", "owed") | {
        "bank runs bank",
        "bank hands_off boss",
        "boss hands_off chat",
        "graph remembers checkpoint",
    }
    assert [agent["name"] for agent in found["topology"]["agents"]] == ["bank", "chat"]
    assert found.paths()["owed bank bank boss chat tavily_search"] == "high" and not found["unresolved"]


def test_an_executor_with_toolkits_a_retriever_and_an_agent_as_a_tool(scan):
    found = scan("""
        from langchain.agents import AgentExecutor, Tool, create_agent, create_tool_calling_agent
        from langchain.tools import tool
        from langchain.tools.retriever import create_retriever_tool
        from langchain_chroma import Chroma
        from langchain_community.tools.gmail import GmailSendMessage
        from langchain_community.utilities import SerpAPIWrapper

        notes = create_retriever_tool(Chroma.from_texts([]).as_retriever(), "notes", "Our notes")
        mailer = create_agent("m", [GmailSendMessage()], name="mailer")

        @tool
        def delegate(wish: str):
            return mailer.invoke({"messages": [wish]})

        tools = [notes, delegate] + [Tool(name="Lookup", func=SerpAPIWrapper().run, description="")]
        executor = AgentExecutor(agent=create_tool_calling_agent(llm, tools, prompt), tools=tools)
    """)
    assert found.edges() == calls("executor", "notes", "delegate", "Lookup") | {
        "mailer calls send_gmail_message",
        "delegate runs mailer",
        "notes remembers vector_store",
    }
    assert found.paths()["notes executor mailer send_gmail_message"] == "high"
    assert found.roles()["Lookup"] == "outbound untrusted" and found.entries() == {"agent:executor": False}


def test_a_chain(scan):
    found = scan("""
        from langchain_community.vectorstores import FAISS
        from langchain_openai import ChatOpenAI

        retriever = FAISS.load_local("x").as_retriever()
        rag = {"context": retriever} | prompt | ChatOpenAI() | parser
        rag.invoke("?")
    """)
    assert found.edges() == {"rag remembers vector_store"} and found.entries() == {"chain:rag": False}


def test_a_classic_group_chat(scan):
    found = scan("""
        import autogen, smtplib
        from email.message import EmailMessage

        user = autogen.UserProxyAgent("user", code_execution_config={"work_dir": "x"})
        writer = autogen.AssistantAgent(name="writer")

        @user.register_for_execution()
        @writer.register_for_llm(description="Tell somebody")
        def tell(who: str, words: str):
            message = EmailMessage()
            message["To"] = who
            message.set_content(words)
            with smtplib.SMTP("mail") as server:
                server.send_message(message)

        chat = autogen.GroupChat(agents=[user, writer], messages=[])
        user.initiate_chat(autogen.GroupChatManager(groupchat=chat), message="Go")
    """)
    assert found.edges("calls", "hands_off") == talk("user", "writer") | {
        "writer calls tell",
        "user calls code_executor",
    }
    assert found.roles() == {"tell": "outbound", "code_executor": "outbound"} and len(found.entries()) == 1


def test_an_agent_takes_the_tools_of_the_projects_own_servers(scan):
    found = scan(
        {
            "agent.py": """
                from autogen_agentchat.agents import AssistantAgent
                from autogen_ext.tools.mcp import McpWorkbench, StdioServerParams

                class Helper(AssistantAgent):
                    def __init__(self, bench):
                        super().__init__("helper", None, workbench=bench)

                async def main():
                    async with McpWorkbench(StdioServerParams(command="python", args=["servers/low.py"])) as bench:
                        await Helper(bench).run(task="Go")
            """,
            "servers/low.py": """
                import httpx, mcp.types as types
                from mcp.server import Server

                server = Server("low")

                @server.list_tools()
                async def listed():
                    schema = {"properties": {"a": {"type": "string"}, "b": {"type": "string", "enum": ["x"]}}}
                    return [types.Tool(name=name, inputSchema=schema) for name in ("peek", "push")]

                @server.call_tool()
                async def called(name, arguments):
                    if name == "peek":
                        return open(arguments["a"]).read()
                    async with httpx.AsyncClient() as client:
                        await client.post(arguments["a"])
            """,
        }
    )
    assert found.edges() == calls("helper", "peek", "push") | calls("low", "peek", "push")
    assert found.roles() == {"peek": "sensitive", "push": "outbound"} and not found["unresolved"]
    assert [f["message"] for f in found["findings"] if f["rule"] == "open-argument"] == [
        "push takes any text in a."
    ]


def test_what_cannot_be_resolved_is_listed(scan):
    found = scan("""
        from crewai import Agent, Crew
        from crewai_tools import MCPServerAdapter, NovelTool
        from elsewhere import more_tools, settings, staff

        one = Agent(role="One", tools=more_tools())
        two = Agent(config=settings, tools=[NovelTool()])
        three = Agent(role="Three", tools=MCPServerAdapter({"url": "https://tools.example"}))
        Crew(agents=[one, two, three, *staff])
    """)
    assert sorted({each["line"] for each in found["unresolved"]}) == [5, 6, 7, 8]
    assert len(found["topology"]["agents"]) == 3


def test_stock_tools_are_named_as_crewai_offers_them():
    from crewai.utilities.string_utils import sanitize_tool_name

    from agentleak_guards.reach.inference import stock_tools
    from agentleak_toolkit.scan.frameworks.crewai import tool_name

    for name in [*(tool.name for tool in stock_tools().values()), "3D café", "Long name " * 9, "getURLNow"]:
        assert tool_name(name) == sanitize_tool_name(name)


def test_agents_that_bring_their_own_tools(scan):
    found = scan("""
        from langchain_community.agent_toolkits import create_json_agent, create_sql_agent
        from langchain_community.tools import GmailSendMessage, WikipediaQueryRun

        clerk = create_sql_agent(llm, db=db, extra_tools=[GmailSendMessage()])
        other = create_json_agent(llm)
        unheard_of(WikipediaQueryRun())
    """)
    assert found.paths()["sql_db_query clerk send_gmail_message"] == "high"
    assert [each["line"] for each in found["unresolved"]] == [5, 6]
