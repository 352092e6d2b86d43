import asyncio
import inspect
import sqlite3
from contextlib import closing

import pytest

from agentleak_runtime import ConfigError, LeakBlocked, Runtime, UnsupportedTarget
from agentleak_runtime.testing import mail_story, story
from agentleak_runtime.testing.story import MARK
from support import ODD, SSN


def test_every_kind_of_parameter_keeps_its_place():
    runtime = Runtime(mode="redact", flows=[{"data_type": "ssn", "to": "send", "argument": "to"}])

    class Mailer:
        password = "Zq81kettle44"

        @runtime.tool
        def send(self, to, /, body, *more, urgent=False, **headers):
            """Send."""
            return self, to, body, more, urgent, headers

    mailer = Mailer()
    assert mailer.send(SSN, SSN, 1, SSN, about=SSN) == (mailer, SSN, MARK, (1, MARK), False, {"about": MARK})
    assert Mailer.send.__doc__ == "Send." and "urgent" in inspect.signature(Mailer.send).parameters
    with pytest.raises(TypeError, match="body"):
        mailer.send(1)


def test_tools_learn_from_each_other_with_no_session_and_a_block_is_a_refusal():
    runtime, sent = Runtime(mode="block"), []
    look_up = runtime.tool(lambda: {"ssn": ODD})

    @runtime.tool
    async def send(text):
        sent.append(text)

    assert inspect.iscoroutinefunction(send) and "argument 'text'" in asyncio.run(send(look_up()["ssn"]))
    with runtime.session():
        asyncio.run(send(ODD))
    assert sent == [ODD]


def test_what_cannot_be_a_tool_is_refused():
    for wrong in (lambda: (yield), "name", dict):
        with pytest.raises(UnsupportedTarget):
            Runtime().tool(wrong)


def test_writing_text(tmp_path):
    runtime, file = Runtime(mode="redact"), tmp_path / "note.txt"
    assert runtime.write_text(file, f"é {SSN}\n").action == "redact"
    runtime.write_text(str(file), "more", append=True)
    assert file.read_text("utf-8") == f"é {MARK}\nmore"


def test_a_refused_write_leaves_the_old_file(tmp_path):
    (file := tmp_path / "note.txt").write_text("old")
    with pytest.raises(LeakBlocked, match=r"note\.txt"):
        Runtime(mode="block").write_text(file, SSN)
    with pytest.raises(UnicodeEncodeError):
        Runtime().write_text(file, "é", encoding="ascii")
    with pytest.raises(LeakBlocked, match="name"):
        Runtime(mode="redact").write_text(tmp_path / f"{SSN}.txt", "hello")
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


def test_a_dependency_that_is_ignored_stays_itself():
    runtime, deps = Runtime(mode="redact"), {"api_key": "Zq81kettle44Zq81kettle44"}
    send = runtime.tool(ignore=["deps"])(lambda deps, text: (deps, text))
    assert send(deps, SSN) == (deps, MARK)
    with pytest.raises(ConfigError, match="dep'"):
        runtime.tool(ignore="dep")(lambda deps: None)


def rows():
    with closing(sqlite3.connect(":memory:")) as database:
        database.row_factory = sqlite3.Row
        return database.execute("select 1 as n, 'lupus nephritis' as diagnosis").fetchall()


@pytest.mark.parametrize(
    "fetch",
    [
        rows,
        lambda: (row for row in [{"diagnosis": "lupus nephritis"}]),
        lambda: [{"diagnosis": "M32.14 - lupus nephritis"}],
    ],
)
def test_rows_teach_however_they_come(fetch):
    runtime = Runtime(mode="redact")
    assert "lupus" in next(iter(runtime.tool(fetch)()))["diagnosis"]
    assert runtime.tool(name="send")(lambda text: text)("lupus nephritis") == "[REDACTED_HEALTH_CONDITION]"


@pytest.mark.parametrize("mode", ["redact", "pseudonymize", "block"])
def test_with_no_policy_a_known_addressee_gets_a_mail_and_a_stranger_does_not(mode):
    runtime, app = Runtime(mode=mode), mail_story.Mailing(server=None)
    look_up, send, _ = map(runtime.tool, app.tools())
    with runtime.session() as session:
        session.check("user_input", story.task(story.MAILED_PATIENT))
        look_up(story.MAILED_PATIENT)
        assert send(**mail_story.TO_THE_PATIENT) == mail_story.RECEIPT
        assert mail_story.REFUSAL in send(**mail_story.TO_THE_STRANGER)
    assert app.sinks["tool_call"] == [mail_story.TO_THE_PATIENT]
