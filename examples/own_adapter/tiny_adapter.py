from functools import partial

from tiny import Agent

from agentleak_adapters.kit import (
    ALL,
    Call,
    Hook,
    Run,
    Steps,
    ToolUse,
    admit,
    checked_prompt,
    handed_back,
    hook,
    only,
    patches_for,
    starting,
)

PATCHES = patches_for("tiny", "1", "2")
check_target = only(Agent, fix="Pass an agent.")

MESSAGE = {"content": ALL, "tool_calls": {"function": {"arguments": ALL}}}


def whole_run(run: Run, call: Call) -> Steps:
    admit(run, call, 0, "task")
    return handed_back(run, (yield))


def prompt(run: Run, call: Call) -> Steps:
    tools = [{"name": name} for name in call.instance.tools]
    call.set(0, "messages", checked_prompt(run, call.get(0, "messages"), MESSAGE, tools))
    return (yield)


def tool(run: Run, call: Call) -> Steps:
    use = ToolUse(run, call.get(0, "name"))
    return (yield from use.steps(call.get(1, "arguments"), partial(call.set, 1, "arguments")))


PATCHES.extend(
    [
        Hook("tiny:Agent.run", hook(whole_run, starting(PATCHES))),
        Hook("tiny:Agent.ask", hook(prompt)),
        Hook("tiny:Agent.use", hook(tool)),
    ]
)
