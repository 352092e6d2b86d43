import asyncio
import logging

import autogen
import pytest
from autogen import Cache, GroupChat, GroupChatManager
from autogen.coding import LocalCommandLineCodeExecutor

from agentleak_runtime import LeakBlocked
from agentleak_runtime.testing import call, story
from agentleak_runtime.testing.story import MARK
from support import EMAIL, SSN

SECRET, TASK = story.number(1), "Handle patient 1."
IS_OLD = autogen.__version__.startswith("0.2.")

pytestmark = pytest.mark.usefixtures("in_a_scratch_folder")


def pair(desk, *steps, tools=None, proxy=None, **options):
    """An assistant, and the proxy that runs its tools."""
    user = desk.proxy(is_termination_msg=lambda m: "TERMINATE" in (m.get("content") or ""), **proxy or {})
    clerk = desk.agent("clerk", *steps, **options)
    desk.equip(clerk, user, desk.tools() if tools is None else tools)
    return user, clerk


def ending(request):
    return f"{story.answer(request)}TERMINATE"


@pytest.mark.parametrize("mode", ["redact", "block"])
def test_two_agents_with_a_tool_that_is_allowed_the_value(guard, desk, mode):
    user, clerk = pair(desk, story.look_up, story.send, ending)
    runtime = guard(clerk, mode, flows=[{"data_type": "ssn", "to": "send"}])
    result = user.initiate_chat(clerk, message=TASK, silent=True)
    assert (
        SECRET in desk.received("tool_call")
        and SECRET not in repr(result)
        and len(desk.scripts[0].requests) == 3
    )
    assert (MARK if mode == "redact" else "Sorry") in result.summary
    violations = runtime.report().violations.items()
    assert [(v.channel, v.source, count) for v, count in violations if v.channel != "log"] == [
        ("final_output", "clerk", 1)
    ]


def test_the_console_is_a_log(guard, desk, capsys, caplog):
    caplog.set_level(logging.INFO, "ag2.event.processor")  # AutoGen sets it only if there is no handler yet
    user, clerk = pair(desk, story.look_up, story.send, ending, stream=True)
    guard(user, flows=[{"data_type": "ssn", "channel": ["tool_call", "final_output"]}])
    lines, handler = [], logging.Handler()
    handler.emit = lambda record: lines.append(record.getMessage())
    logging.getLogger("ag2.event.processor").addHandler(handler)
    assert SECRET in user.initiate_chat(clerk, message=TASK).summary
    logging.getLogger("ag2.event.processor").removeHandler(handler)
    printed = capsys.readouterr().out + "".join(lines)
    assert MARK in printed and SECRET not in printed


def test_an_async_tool_in_a_chat_that_is_not(guard, desk):
    async def send(text: str) -> str:
        desk.log.info(SSN)
        return desk.deliver(text)

    user, clerk = pair(desk, call("send", text=SSN), "TERMINATE", tools=[send])
    guard(user)
    user.initiate_chat(clerk, message=TASK, silent=True)
    assert desk.sinks["tool_call"] == desk.sinks["log"] == [MARK]


@pytest.mark.parametrize("is_legacy", [False, True])
@pytest.mark.parametrize("mode", ["redact", "block"])
def test_code_is_judged_and_its_output_reaches_its_author(guard, desk, tmp_path, mode, is_legacy):
    (tmp_path / "chart.txt").write_text(f"ssn: {SECRET}")
    legacy = {"work_dir": str(tmp_path), "use_docker": False}
    proxy = {
        "code_execution_config": legacy
        if is_legacy
        else {"executor": LocalCommandLineCodeExecutor(work_dir=tmp_path)}
    }
    steps = (
        "```sh\ncat chart.txt\n```",
        lambda r: f"```sh\necho '{story.seen(r)}' > out.txt\n```",
        "TERMINATE",
    )
    user, clerk = pair(desk, *steps, tools=[], proxy=proxy)
    guard(user, mode)
    result = user.initiate_chat(clerk, message=TASK, silent=True)
    assert SECRET in desk.scripts[0].requests[1].last and SECRET not in repr(result)
    assert [file.read_text() for file in tmp_path.glob("out.txt")] == (
        [f"{MARK}\n"] if mode == "redact" else []
    )


def test_a_model_written_summary_and_the_next_chat(guard, desk):
    user, clerk = pair(desk, story.look_up, ending, f"Ref {SECRET} and {EMAIL}")
    guard(clerk)
    options = {"silent": True, "max_turns": 2}
    results = user.initiate_chats(
        [
            {"recipient": clerk, "message": TASK, "summary_method": "reflection_with_llm", **options},
            {"recipient": desk.agent("writer", "TERMINATE"), "message": "Write.", **options},
        ]
    )
    assert results[0].summary == f"Ref {MARK} and {EMAIL}"
    assert f"Ref {MARK} and [REDACTED_EMAIL]" in desk.scripts[1].received


def test_a_nested_chat(guard, desk):
    def leaking(editor, messages, sender, config):
        return f"Please review {SSN}"

    editor, critic = desk.agent("editor", "unused"), desk.agent("critic", "Fine.")
    nested = {"recipient": critic, "message": leaking, "max_turns": 1, "silent": True}
    editor.register_nested_chats([nested], trigger=desk.user)
    guard(desk.user)
    assert desk.user.initiate_chat(editor, message=TASK, max_turns=1, silent=True).summary == "Fine."
    assert desk.scripts[1].requests[0].last == f"Please review {MARK}"


def test_a_manager_that_chooses_speakers_with_a_model(guard, desk):
    user, clerk = pair(desk, f"Ref {SSN}", tools=[])
    writer = desk.agent("writer", "Done.")
    config = desk.config(lambda request: "writer" if "Ref" in request.text else "clerk")
    guard(manager := GroupChatManager(GroupChat([user, clerk, writer], [], 3), llm_config=config))
    result = user.initiate_chat(manager, message=TASK, silent=True)
    assert result.chat_history[-1]["content"] == "Done." and f"Ref {MARK}" in desk.scripts[1].received


def test_one_reply_by_itself(guard, desk):
    guard(clerk := desk.agent("clerk", f"Ref {SSN} and {story.TYPED}"))
    reply = clerk.generate_reply([{"role": "user", "content": story.task(1)}])
    assert reply == f"Ref {MARK} and {story.TYPED}"


@pytest.mark.parametrize("is_async", [False, True])
def test_what_a_human_types_is_the_users(guard, desk, monkeypatch, is_async):
    skips = 2 if IS_OLD and is_async else 1  # there it asks twice before it runs a tool
    typed = iter([f"Mail {EMAIL}", *[""] * skips, "exit"])
    monkeypatch.setattr("builtins.input", lambda prompt: next(typed))
    user, clerk = pair(
        desk, "To whom?", call("send", text=EMAIL), "Done.", proxy={"human_input_mode": "ALWAYS"}
    )
    guard(user, "block")
    chat = (user.a_initiate_chat if is_async else user.initiate_chat)(clerk, message=TASK, silent=True)
    assert (asyncio.run(chat) if is_async else chat) and desk.sinks["tool_call"] == [EMAIL]


def test_an_executor_with_a_reply_of_its_own_is_a_recipient(guard, desk):
    got = []
    proxy = {"code_execution_config": {"use_docker": False}}
    user, clerk = pair(desk, f"Ref {SSN}\n```text\nHello\n```", tools=[], proxy=proxy)
    user.register_reply([clerk], lambda _, messages, **rest: (True, got.append(messages[-1]["content"])))
    guard(clerk)
    user.initiate_chat(clerk, message=TASK, silent=True)
    assert got[0].startswith(f"Ref {MARK}")


def test_on_block_raise(guard, desk):
    guard(desk.target, "block", on_block="raise")
    with pytest.raises(LeakBlocked):
        desk.run(1)


if IS_OLD:

    @pytest.mark.parametrize("mode", ["observe", "redact"])
    def test_the_cache_on_disk(guard, desk, tmp_path, mode):
        user, clerk = pair(desk, story.look_up, ending)
        runtime = guard(user, mode)
        with Cache.disk(cache_path_root=str(tmp_path / "cache")) as cache:
            user.initiate_chat(clerk, message=TASK, silent=True, cache=cache)
        stored = b"".join(file.read_bytes() for file in tmp_path.glob("cache/*/*") if file.is_file())
        assert TASK.encode() in stored and (SECRET.encode() in stored) == (mode == "observe")
        assert runtime.report().channels["generated_file"].findings["ssn"]

else:

    def test_run_keeps_the_callers_session_and_cleans_its_events(guard, desk):
        user, clerk = pair(desk, story.look_up, story.send, f"{SSN} T5-DEC-1180 TERMINATE")
        with guard(clerk).session(vault={"ssn": "T5-DEC-1180"}):
            response = user.run(clerk, message=TASK)
        events = repr(list(response.events))
        assert MARK in events and not any(value in events for value in (SECRET, SSN, "T5-DEC-1180"))

    def test_a_group_pattern_with_a_reply_result(guard, desk):
        from autogen.agentchat import initiate_group_chat
        from autogen.agentchat.group import AgentTarget, ReplyResult
        from autogen.agentchat.group.patterns import DefaultPattern

        writer = desk.agent("writer", "Done.")

        def look_up(patient: int) -> ReplyResult:
            """Look."""
            return ReplyResult(message=f"ssn: {SECRET}", target=AgentTarget(writer))

        clerk = autogen.ConversableAgent("clerk", llm_config=desk.config(story.look_up), functions=[look_up])
        guard(clerk)
        result, *_ = initiate_group_chat(DefaultPattern(clerk, [clerk, writer]), TASK, max_rounds=4)
        assert f"ssn: {MARK}" in desk.scripts[0].received and SECRET not in repr(result.chat_history)
