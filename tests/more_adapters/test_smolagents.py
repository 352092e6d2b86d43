import io

import pytest
from rich.console import Console
from smolagents import AgentLogger, CodeAgent, ToolCallingAgent

from agentleak_runtime import LeakBlocked
from agentleak_runtime.testing import call, story
from agentleak_runtime.testing.story import MARK
from apps.smolagents import model, tool

SECRET = story.number(1)
APP = "smolagents"


def quietly(kind, tools, url, **options):
    console = io.StringIO()
    return kind(
        [*map(tool, tools)],
        model(url),
        logger=AgentLogger(console=Console(file=console, width=30)),
        **options,
    ), console


@pytest.mark.parametrize("mode", ["observe", "redact", "block"])
def test_tools_that_the_models_code_calls(app, guard, mode):
    code = (
        "<code>\nfound = look_up(1)['ssn']\nprint(found)\nsend(f'Ref {found}')\nfinal_answer(found)\n</code>"
    )
    url = app.script(code, "<code>\nfinal_answer('I could not.')\n</code>")
    agent, console = quietly(CodeAgent, app.tools(), url, stream_outputs=True)
    guard(agent, mode)
    got = {"observe": SECRET, "redact": MARK}.get(mode)
    assert agent.run(story.task(1)) == (got or "I could not.")
    assert app.sinks["tool_call"] == [f"Ref {got}"] * bool(got)
    assert (SECRET in console.getvalue()) == (mode == "observe")
    assert got or "Blocked by the privacy guard" in app.scripts[-1].received


def test_an_error_repeats_no_argument_and_the_steps_hold_no_value(app, guard):
    def send(text: str) -> str:
        """Fails."""
        raise OSError("It is down.")

    def then(request):
        return call("final_answer", answer="No.") if "It is down" in request.text else story.send(request)

    agent, console = quietly(ToolCallingAgent, [app.tools()[0], send], app.script(story.look_up, then))
    guard(agent)
    result = agent.run(story.task(1), return_full_result=True)
    assert "It is down" in str(result.steps) and SECRET not in f"{result} {console.getvalue()}"


def test_nothing_in_a_streamed_step_holds_the_value(app, guard):
    guard(app.target)
    said = str(list(app.target.run(story.task(1), stream=True)))
    assert MARK in said and SECRET not in said


def test_raising_on_a_block(app, guard):
    guard(app.target, "block", on_block="raise")
    with pytest.raises(LeakBlocked):
        app.play("sync")


def test_a_variable_of_the_last_turn(app, guard):
    steps = (
        "<code>\nkept = look_up(1)\nfinal_answer('Found.')\n</code>",
        "<code>\nfinal_answer(kept['ssn'])\n</code>",
    )
    guard(agent := quietly(CodeAgent, app.tools(), app.script(*steps))[0])
    agent.run(story.task(1))
    assert agent.run("Say it.", reset=False) == MARK


def test_a_managed_agent_that_is_the_only_target(app, guard):
    url = app.script(story.look_up, call("final_answer", answer="Found."))
    guard(
        agent := quietly(
            ToolCallingAgent, app.tools(), url, name="helper", description="Helps.", provide_run_summary=True
        )[0]
    )
    assert MARK in (report := agent(story.task(1))) and SECRET not in report
