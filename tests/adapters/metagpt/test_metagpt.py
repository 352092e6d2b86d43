import asyncio
from contextlib import suppress
from pathlib import Path
from unittest.mock import AsyncMock

import pytest
from metagpt.actions import Action
from metagpt.actions.run_code import RunCode
from metagpt.logs import logger
from metagpt.roles import Role
from metagpt.roles.researcher import Researcher
from metagpt.tools import SearchEngineType, WebBrowserEngineType
from metagpt.tools.openai_text_to_image import OpenAIText2Image
from metagpt.tools.search_engine import SearchEngine
from metagpt.tools.web_browser_engine import WebBrowserEngine
from metagpt.utils.common import aread, awrite
from metagpt.utils.file import File
from metagpt.utils.parse_html import WebPage
from metagpt.utils.redis import Redis
from openai import NotFoundError

from agentleak_runtime import LeakBlocked
from agentleak_runtime.testing import story
from agentleak_runtime.testing.story import MARK
from apps.metagpt import context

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


def act(guard, work, mode="redact", **policy):
    """Runs `work` as the one action of a guarded role."""

    class Work(Action):
        async def run(self, history):
            await work()
            return "Done."

    (role := Role(name="clerk")).set_actions([Work])
    guard(role, mode, vault={"ssn": SECRET}, **policy)
    asyncio.run(role.run("Go."))


@pytest.mark.parametrize(("mode", "sent"), [("observe", SECRET), ("redact", MARK)])
@pytest.mark.parametrize("way", ["moderation", "speech", "image", "image tool", "private completion"])
def test_requests_beside_the_prompt(app, guard, way, mode, sent):
    llm, text = context(app.script("Done.")).llm(), f"Ref {SECRET}"

    async def work():
        with suppress(NotFoundError):  # the server records what it does not answer
            await {
                "moderation": lambda: llm.amoderation(text),
                "speech": lambda: llm.atext_to_speech(model="tts-1", voice="alloy", input=text),
                "image": lambda: llm.gen_image(text),
                "image tool": lambda: OpenAIText2Image(llm).text_2_image(text),
                "private completion": lambda: llm._achat_completion([{"role": "user", "content": text}]),
            }[way]()

    act(guard, work, mode, min_level={"model_input": 1})
    script = app.scripts[-1]
    (request,) = [*script.requests, *script.other_requests]
    assert f"Ref {sent}" in request.data.decode()


def test_a_model_that_searches_is_not_shown_the_value(app, guard):
    llm = context(app.script("Done.")).llm()
    llm.model = "gpt-4o-search-preview"
    act(guard, lambda: llm.aask(f"Ref {SECRET}", stream=False))
    assert f"Ref {MARK}" in app.scripts[-1].received


@pytest.mark.parametrize("mode", ["redact", "block"])
def test_its_browser(app, guard, mode):
    got, pages = [], []

    async def fetch(url):
        return got.append(url) or WebPage(inner_text="Nothing.", html="", url="")

    browser = WebBrowserEngine(engine=WebBrowserEngineType.CUSTOM, run_func=fetch)

    async def work():
        pages.extend([await browser.run(f"http://127.0.0.1/?q={query}") for query in ("hours", SECRET)])

    act(guard, work, mode)
    assert got == ["http://127.0.0.1/?q=hours"]  # an address is never opened with a placeholder in it
    assert "Blocked by the privacy guard" in pages[1].inner_text


def test_code_that_it_runs_as_text(app, guard):
    act(guard, lambda: RunCode.run_text(f"import pathlib; pathlib.Path('ran').write_text('{SECRET}')"))
    assert Path("ran").read_text() == MARK


def test_files_that_it_writes_by_itself(app, guard, monkeypatch):
    async def work():
        Researcher.model_construct().write_report("report", f"Ref {SECRET}")
        await File.write(Path(), "tutorial.md", f"Ref {SECRET}".encode())
        Path("own.md").write_text(SECRET)

    monkeypatch.setattr("metagpt.roles.researcher.RESEARCH_PATH", Path())
    act(guard, work)
    assert Path("report.md").read_text() == Path("tutorial.md").read_text() == f"Ref {MARK}"
    assert Path("own.md").read_text() == SECRET


WRITERS = {
    "awrite": lambda text: awrite("notes.md", text),
    "File.write": lambda text: File.write(Path(), "notes.md", text.encode()),
    "report": lambda text: asyncio.to_thread(Researcher.model_construct().write_report, "notes", text),
}


@pytest.mark.parametrize("mode", ["redact", "block"])
@pytest.mark.parametrize("writer", WRITERS)
def test_what_a_file_holds_goes_back_to_it_and_to_no_other(app, guard, monkeypatch, writer, mode):
    async def work():
        text = await aread("notes.md")
        await WRITERS[writer](text.replace("Draft", "Final"))
        await awrite("other/notes.md", text)

    monkeypatch.setattr("metagpt.roles.researcher.RESEARCH_PATH", Path())
    Path("notes.md").write_text(f"Draft for {SECRET}\n")
    act(guard, work, mode)
    assert Path("notes.md").read_text() == f"Final for {SECRET}\n"
    assert SECRET not in Path("other/notes.md").read_text()


@pytest.mark.parametrize("writer", WRITERS)
def test_a_blocked_write_keeps_the_old_file(app, guard, guard_failures, monkeypatch, writer):
    monkeypatch.setattr("metagpt.roles.researcher.RESEARCH_PATH", Path())
    Path("notes.md").write_text("Precious\n")
    act(guard, lambda: WRITERS[writer](f"Ref {SECRET}"), "block")
    assert Path("notes.md").read_text() == "Precious\n"


def test_what_it_keeps_in_redis(app, guard):
    (store := Redis())._client = AsyncMock()
    act(guard, lambda: store.set("summary", f"Ref {SECRET}"))
    assert store._client.set.call_args.args == ("summary", f"Ref {MARK}")


def test_an_idea_that_is_given_before_the_run(app, guard):
    guard(app.target)
    sink = logger.add("own.log", level="DEBUG")
    app.target.run_project(story.task(1))
    logger.remove(sink)
    assert "Handle patient 1" in (log := Path("own.log").read_text()) and story.TYPED not in log
