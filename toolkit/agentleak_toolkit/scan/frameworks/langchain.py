"""LangChain: tools, models, prompts, chains and agents."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import TYPE_CHECKING

from agentleak_toolkit.scan.frameworks import common, handovers, mcp
from agentleak_toolkit.scan.frameworks.common import Maker, Method, new_part, parts_in
from agentleak_toolkit.scan.topology import Part
from agentleak_toolkit.scan.values import (
    NONE,
    UNKNOWN,
    Call,
    Constant,
    Function,
    Instance,
    Items,
    Opaque,
    Value,
    among,
    leaves,
    text,
)

if TYPE_CHECKING:
    from agentleak_toolkit.scan.reader import Reader

_MEMORIES = (
    ("checkpoint", r"\w*Saver"),
    ("chat_history", r"\w*MessageHistory|Conversation\w*Memory"),
    ("vector_store", r"\w*Vector\w*|Chroma|FAISS|Pinecone|Qdrant|Weaviate|Milvus|LanceDB|\w+Retriever"),
    ("store", r"\w*Store"),
)
_MODEL = re.compile(
    r"(?:Azure)?Chat(?!Prompt|Message|Generation|Result)\w+|\w*(?:OpenAI|LLM)|init_chat_model"
)
_BRINGS_NO_TOOLS = re.compile(r"langchain\.agents\..*|langchain_\w+\..*(?:Caching|Moderation)Middleware.*")


def maker_for(steps: list[str]) -> Maker | None:
    """For the families of classes that have a member for every vendor."""
    name = steps[-2] if steps[-1].startswith(("from_", "afrom_", "load_")) else steps[-1]
    if _MODEL.fullmatch(name):
        return lambda reader, call: new_part(reader, "model", call)
    if re.fullmatch(r"create_\w+_agent", name):
        return _ready_made_agent
    kind = next((kind for kind, pattern in _MEMORIES if re.fullmatch(pattern, name)), None)
    return common.memory(kind) if kind else None


def _agent(reader: Reader, call: Call) -> Value:
    is_older = call.name in ("initialize_agent", "create_supervisor")
    tools = call.get("tools", *(() if call.name == "create_supervisor" else (0 if is_older else 1,)))
    tools = Items(
        [tools, *(model.held.get("tools", NONE) for model in parts_in(call.get("model", 0), "model"))]
    )
    tools.values += (_brought_by(reader, each) for each in leaves(call.get("middleware")))
    agent = new_part(reader, "agent", call, call.get("name"), tools)
    agent.is_run = True
    common.give_tools(reader, [agent], tools, call.site)
    give_memories(reader, agent, call)
    common.note_prompt(reader, call.site, call.get("system_prompt"), call.get("prompt"))
    handovers.hand_over(reader, agent, call.get("system_prompt"), call.get("prompt"))
    for runtime in parts_in(call.get("middleware"), "runtime"):
        agent.instrumented = runtime.instrumented
    return agent


def _brought_by(reader: Reader, middleware: Value) -> Value:
    """The tools that a middleware adds. What is not known is returned as it is, to be listed."""
    if isinstance(middleware, Function):  # such as `@before_model(tools=[...])`
        return Items([each.call.get("tools") for each in middleware.decorators if each.call])
    if isinstance(middleware, Instance):
        if "tools" in middleware.attributes or "tools" in middleware.cls.members():
            return reader.attribute(middleware, "tools")
        bases = (base for base in middleware.cls.outside() if base.path.endswith("Middleware"))
        return Items([_brought_by(reader, base) for base in bases])
    if isinstance(middleware, Opaque) and _BRINGS_NO_TOOLS.fullmatch(middleware.path):
        return NONE
    return NONE if parts_in(middleware, "runtime") else middleware


def _ready_made_agent(reader: Reader, call: Call) -> Value:
    """Such as `create_sql_agent`, which brings its own tools."""

    def stock(name: str) -> Value:
        return reader.call(Opaque(f"langchain.tools.{name}"), Call(call.site))

    own, toolkit = call.get("tools"), call.get("toolkit")
    if call.name == "create_sql_agent" and toolkit == NONE:
        toolkit = stock("SQLDatabaseToolkit")
    elif re.search("dataframe|csv|python", call.name):
        own = stock("PythonAstREPLTool")
        for tool in parts_in(own, "tool"):
            tool.roles["sensitive"] = "its code reads the data that the agent was given"
    elif toolkit == own == NONE:
        reader.topology.cannot_resolve(call.site, f"the tools that {call.name} brings")
    given = NONE if toolkit == NONE else reader.call(reader.attribute(toolkit, "get_tools"), Call(call.site))
    return _agent(
        reader,
        replace(call, keywords=call.keywords | {"tools": Items([own, given, call.get("extra_tools")])}),
    )


def give_memories(reader: Reader, holder: Part, call: Call) -> None:
    for key, name in (("checkpointer", "checkpoint"), ("store", "store"), ("memory", "chat_history")):
        common.give_memory(reader, holder, call.get(key), call, name)


def _executor(reader: Reader, call: Call) -> Value:
    """It is the executor that is run, and so instrumented."""
    for inner in parts_in(call.get("agent", 0), "agent", "chain"):
        inner.kind, inner.is_run = "plan", False
    return _agent(reader, call)


def _team(reader: Reader, call: Call) -> Value:
    agents = common.members_in(reader, call.get("agents", 0), call.site)
    graph, leaders = new_part(reader, "graph", call, NONE, call.get("agents", 0)), agents
    if call.name == "create_supervisor":
        call.keywords["name"] = (
            call.get("supervisor_name") if "supervisor_name" in call.keywords else Constant("supervisor")
        )
        leaders = parts_in(_agent(reader, call), "agent")
    reader.topology.link([graph], "contains", leaders + agents)
    reader.topology.link(leaders, "hands_off", agents)
    reader.topology.link(agents, "hands_off", leaders)
    return graph


def _tool(reader: Reader, call: Call) -> Value:
    first = call.get("name_or_callable", 0)
    code, name = (call.get(1), first) if len(call.arguments) > 1 else (first, NONE)
    return common.tool_from(reader, call, code, name, call.get("args_schema"))


def _wrapped(reader: Reader, call: Call) -> Value:
    is_named_first = call.name != "from_function"
    code = common.first_of(call.get("func", int(is_named_first))), call.get("coroutine")
    name = call.get("name", *([0] if is_named_first else [1] if ".Tool." in call.path else []))
    return common.tool_from(reader, call, code[code[0] == NONE], name, call.get("args_schema"))


def _around(reader: Reader, inner: Value, call: Call, name: Value) -> Value:
    tool = new_part(reader, "tool", call, name)
    tool.arguments = {"query": True}
    reader.topology.link([tool], "runs", parts_in(inner, *common.RUNNABLE))
    if call.name == "create_retriever_tool":
        tool.roles["sensitive"] = "it retrieves the project's documents"
        reader.topology.link([tool], "remembers", parts_in(inner, "memory"))
    return tool


def _bind_tools(reader: Reader, model: Part, call: Call) -> Value:
    tools = common.tools_in(reader, call.get("tools", 0), "langchain", call.site)
    for tool in tools:
        if tool not in among(Part, call.get("tools", 0)) and "code" in tool.held:
            tool.held["is_plain"] = Constant(True)
    bound = reader.topology.part("model", "langchain", call.site, "", *tools)
    bound.held["tools"] = Items(list(tools))
    return bound


def _ask(reader: Reader, model: Part, call: Call) -> Value:
    """A step that asks a model is an agent."""
    common.note_prompt(reader, call.site, *call.values, is_system=False)
    if (actor := reader.actor) and actor.kind in ("step", "agent"):
        actor.kind, actor.held["is_a_node"] = "agent", Constant(True)
        common.give_tools(reader, [actor], model.held.get("tools", NONE), call.site)
        handovers.hand_over(reader, actor, *call.values)
    elif not actor and "tools" in model.held:  # a loop written by hand
        agent = reader.topology.part("agent", "langchain", model.site)
        agent.variable, agent.is_run = model.variable, True
        common.give_tools(reader, [agent], model.held["tools"], call.site)
        handovers.hand_over(reader, agent, *call.values)
        return handovers.result_of(reader, agent)
    return handovers.passed_on(reader, *call.values)


def chain(reader: Reader, call: Call) -> Value:
    """`prompt | model | parser`. The whole takes the place of its beginning."""
    links = parts_in(Items(call.arguments), "model", "memory", "tool", *common.RUNNABLE)
    if not links:
        return Items(call.arguments, False) if among(Function, *call.arguments) else UNKNOWN
    topology = reader.topology
    whole = topology.part("chain", "langchain", call.site)
    for link in links:
        common.give_tools(
            reader, [whole], link if link.kind == "tool" else link.held.get("tools", NONE), call.site
        )
        topology.link([whole], "remembers", parts_in(link, "memory"))
        topology.link([whole], "runs", parts_in(link, *common.RUNNABLE))
    reader.note_building()
    return whole


def _with_history(reader: Reader, call: Call) -> Value:
    whole = chain(reader, Call(call.site, [call.get("runnable", 0)]))
    history = reader.call(call.get("get_session_history", 1), Call(call.site, [UNKNOWN]))
    for part in parts_in(whole, "chain"):
        common.give_memory(
            reader, part, next(iter(parts_in(history, "memory")), UNKNOWN), call, "chat_history"
        )
    return whole


def _prompt(reader: Reader, call: Call) -> Value:
    for message in among(Constant, *call.values) if call.name != "SystemMessage" else ():
        common.note_prompt(reader, call.site, message, is_system=False)
    system = [
        m
        for v in call.values
        for m in getattr(v, "values", ())
        if isinstance(m, Items) and m.values and text(m.values[0]) == "system"
    ]
    common.note_prompt(reader, call.site, *(call.values if call.name == "SystemMessage" else system))
    return handovers.passed_on(reader, *call.values)


_AGENTS = """create_agent create_react_agent create_tool_calling_agent create_openai_tools_agent
initialize_agent create_openai_functions_agent create_structured_chat_agent create_deep_agent"""

MAKERS: dict[str, Maker] = {
    **dict.fromkeys(_AGENTS.split(), _agent),
    **dict.fromkeys(("AgentExecutor", "AgentExecutor.from_agent_and_tools"), _executor),
    **dict.fromkeys(("create_supervisor", "create_swarm"), _team),
    "create_handoff_tool": lambda reader, call: Items([]),
    "tool": _tool,
    **dict.fromkeys(
        ("Tool", "StructuredTool", "Tool.from_function", "StructuredTool.from_function"), _wrapped
    ),
    "create_retriever_tool": lambda reader, call: _around(
        reader, call.get("retriever", 0), call, call.get("name", 1)
    ),
    "RunnableWithMessageHistory": _with_history,
    **dict.fromkeys(
        ("SystemMessage", "from_template", "from_messages", "ChatPromptTemplate", "PromptTemplate"), _prompt
    ),
    **dict.fromkeys(("MultiServerMCPClient", "load_mcp_tools"), mcp.toolset),
}
METHODS: dict[tuple[str, str], Method] = {
    ("model", "bind_tools"): _bind_tools,
    ("model", "with_structured_output"): common.itself,
    ("model", "invoke ainvoke stream astream batch abatch"): _ask,
    ("langchain", "as_tool"): lambda reader, part, call: _around(reader, part, call, call.get("name")),
    ("runtime", "langchain_middleware"): common.itself,
}
