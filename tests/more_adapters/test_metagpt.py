import asyncio

import pytest
from metagpt.actions import Action
from metagpt.logs import logger
from metagpt.roles import Role
from metagpt.tools import SearchEngineType
from metagpt.tools.search_engine import SearchEngine

from agentleak_runtime import LeakBlocked
from agentleak_runtime.testing import story
from agentleak_runtime.testing.story import MARK

SECRET = story.number(1)
APP = "metagpt"


@pytest.mark.parametrize("mode", ["observe", "redact"])
def test_its_log_and_the_tokens_that_it_prints(app, guard, capsys, mode):
    guard(app.target, mode)
    sink = logger.add("own.log", level="DEBUG")
    app.play("async")
    logger.remove(sink)
    with open("own.log") as log:
        for said in (log.read(), capsys.readouterr().out):
            assert story.PROSE in said and (SECRET in said) == (mode == "observe")


@pytest.mark.parametrize("mode", ["redact", "block"])
def test_a_role_by_itself_and_its_search_engine(app, guard, mode):
    got = []

    async def search(query, **options):
        return got.append(query) or "Nothing."

    class Research(Action):
        async def run(self, history):
            return (
                await SearchEngine(engine=SearchEngineType.CUSTOM_ENGINE, run_func=search).run(SECRET)
                + SECRET
            )

    (role := Role(name="clerk")).set_actions([Research])
    guard(role, mode, vault={"ssn": SECRET})
    assert SECRET not in asyncio.run(role.run("Go.")).content and got == [MARK] * (mode == "redact")


def test_a_block_that_the_team_swallows_is_raised(app, guard):
    guard(app.target, "block", on_block="raise")
    with pytest.raises(LeakBlocked):
        app.play("async")
