"""The frameworks' own tools, whose code is not in the project. The guards' table lists them."""

from functools import partial

from agentleak_guards.reach.inference import stock_toolkits, stock_tools
from agentleak_toolkit.scan.frameworks.common import Maker, new_part
from agentleak_toolkit.scan.frameworks.context import Context
from agentleak_toolkit.scan.model.effects import EFFECTS
from agentleak_toolkit.scan.model.values import Call, Constant, Hook, Items, Value, text


def maker_for(family: str, steps: list[str]) -> Maker | None:
    name = steps[-2] if steps[-1].startswith("from_") else steps[-1]
    tools, toolkits = stock_tools(), stock_toolkits()
    if name in toolkits:
        return partial(_toolkit, toolkits[name])
    is_among_tools = any(step in ("tools", "crewai_tools") for step in steps) and name.endswith(
        ("Tool", "Run")
    )
    return partial(_tool, name) if name in tools or (is_among_tools and name != "BaseTool") else None


def _tool(class_name: str, context: Context, call: Call) -> Value:
    effect, name, arguments = stock_tools().get(class_name, ("", class_name, ("input",)))
    tool = new_part(context, "tool", call, Constant(text(call.get("name", "tool_name")) or name))
    tool.arguments = dict.fromkeys(arguments, True)
    if not effect:
        context.topology.cannot_resolve(
            call.site, f"what {class_name} does, and the name that it is offered under"
        )
        return tool
    roles, tool.is_open_ended = EFFECTS[effect]
    # One that was given its page takes no address from the model.
    if text(call.get("website_url")):
        roles, tool.arguments = ("untrusted",), {}
    tool.roles = dict.fromkeys(roles, f"it is the stock tool {class_name}")
    tool.is_stock, tool.runs_code = True, effect == "execute"
    return tool


def _toolkit(classes: list[str], context: Context, call: Call) -> Value:
    toolkit = new_part(context, "toolkit", call)
    toolkit.held["get_tools"] = Hook(lambda _: Items([_tool(name, context, call) for name in classes]))
    return toolkit
