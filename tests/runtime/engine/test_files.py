"""What was read from a file goes back to that file whole, and to no other place."""

import json

import pytest

from support import SSN

PASSWORD = "Tr0ub4dor-and-3"
ENV = f"PORT=3000\nSMTP_PASSWORD={PASSWORD}\nADMIN_EMAIL=mara.quill@example.org\n"
CHANGED = ENV.replace("3000", "8080")
MODES = ["observe", "redact", "pseudonymize", "block"]


@pytest.fixture
def after_reading(runtimes):
    def read(mode="redact", tool="read_file", arguments=None, result=ENV, **options):
        session = runtimes(mode=mode, **options).session()
        session.check("tool_call", arguments or {"path": "/app/.env"}, target=tool)
        session.check("tool_response", result, source=tool)
        return session

    return read


@pytest.mark.parametrize("mode", MODES)
def test_tools_on_a_real_disk(runtimes, tmp_path, mode):
    runtime, (env, other) = runtimes(mode=mode), (tmp_path / ".env", tmp_path / "notes.txt")
    env.write_text(ENV)

    @runtime.tool
    def read_file(path):
        return (tmp_path / path).read_text()

    @runtime.tool
    def write_file(path, content):
        (tmp_path / path).write_text(content)

    with runtime.session() as session:
        write_file("./.env", read_file(".env").replace("3000", "8080"))
        assert env.read_text() == CHANGED and session.report().passed
        write_file("notes.txt", CHANGED)
    assert (other.exists() and PASSWORD in other.read_text()) == (mode == "observe")


@pytest.mark.parametrize(
    ("reader", "read", "writer", "write"),
    [
        (
            "read_text_file",
            {"path": "a/.env"},
            "edit_file",
            {"path": "a/.env", "edits": [{"oldText": ENV, "newText": CHANGED}]},
        ),
        (
            "Read",
            {"file_path": "/a/.env"},
            "Edit",
            {"file_path": "/a/b/../.env", "old_string": ENV, "new_string": CHANGED},
        ),
        (
            "Read a file's content",
            {"file_path": "a/.env"},
            "File Writer Tool",
            {"directory": "a", "filename": ".env", "content": CHANGED},
        ),
        (
            "str_replace_based_edit_tool",
            {"command": "view", "path": "/.env"},
            "str_replace_based_edit_tool",
            {"command": "create", "path": "/.env", "file_text": CHANGED},
        ),
        (
            "mcp__disk__readFile",
            {"path": "C:\\a\\.env"},
            "mcp__disk__writeFile",
            {"path": "C:/a/.env", "content": CHANGED},
        ),
        (
            "resource:file",
            "file:///my%20app/.env",
            "write_file",
            {"path": "/my app/.env", "content": CHANGED},
        ),
        (
            "read_file",
            {"path": ".env"},
            "apply_patch",
            {"operation": {"path": ".env", "diff": f"-{ENV}+{CHANGED}"}},
        ),
        (
            "get_file_contents",
            {"repo": "r", "path": ".env"},
            "create_or_update_file",
            {"repo": "r", "path": ".env", "content": CHANGED},
        ),
    ],
)
def test_the_usual_tools(after_reading, reader, read, writer, write):
    assert after_reading("block", reader, read).check("tool_call", write, target=writer).content == write


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("write_file", {"path": "/app/.env.example", "content": ENV}),
        ("write_file", {"path": "/app/.env", "host": "elsewhere", "content": ENV}),
        ("write_file", {"paths": ["/app/.env", "/www/env"], "content": ENV}),
        ("write_file", {"path": "/www/a.json", "content": json.dumps({"path": "/app/.env", "env": ENV})}),
        ("create_or_update_file", {"repo": "public", "path": "/app/.env", "content": ENV}),
        ("create_gist", {"filename": "/app/.env", "content": ENV}),
        ("upload_file", {"path": "/app/.env", "content": ENV}),
        ("web_search", {"path": "/app/.env", "text": ENV}),
    ],
)
def test_naming_the_path_opens_nothing_else(after_reading, tool, arguments):
    decision = after_reading().check("tool_call", arguments, target=tool)
    assert decision.action != "allow" and PASSWORD not in str(decision.content)


@pytest.mark.parametrize("other", [{"output_dir": "public"}, {"user_id": 7}, {"notify": ENV}])
def test_an_argument_that_may_name_another_file_gets_the_write_refused(after_reading, other):
    arguments = {"path": "/app/.env", "content": ENV, **other}
    assert after_reading().check("tool_call", arguments, target="write_file").action == "block"


@pytest.mark.parametrize(
    ("reader", "writer", "arguments"),
    [
        ("read_config", "write_config", {"limit": 9}),
        ("load_settings", "save_settings", {"name": "app"}),
        ("read_file", "save_config", {"path": ".env"}),
    ],
)
def test_settings_go_back_too(after_reading, reader, writer, arguments):
    session = after_reading("redact", reader, arguments)
    assert session.check("tool_call", arguments | {"content": ENV}, target=writer).action == "allow"
    assert session.check("tool_call", {"name": "public", "content": ENV}, target=writer).action != "allow"


def test_after_a_restart_the_file_has_to_be_read_again(runtimes):
    session = runtimes(mode="redact").session()
    session.check("tool_response", ENV, source="read_file")  # as a history teaches it, with no call
    assert "read the file by itself" in write(session, CHANGED).reason


def test_a_writes_result_is_not_taken_for_the_file(after_reading):
    session = after_reading("redact", "write_file", {"path": "/app/.env", "content": "hello"}, "Done.")
    assert write(session, "It is [REDACTED_SSN].").action == "allow"


def write(session, content, path="/app/.env"):
    return session.check("tool_call", {"path": path, "content": content}, target="write_file")


def test_a_value_from_elsewhere_is_still_judged(after_reading):
    assert write(after_reading(), f"{ENV}OWNER={SSN}").content["content"] == f"{ENV}OWNER=[REDACTED_SSN]"


def test_a_value_that_was_recognised_only_later_or_declared_goes_back_too(after_reading):
    notes = "She has lupus nephritis. Bluebird Trust pays."
    session = after_reading(result=f"   1\t{notes}", vault={"employer": "Bluebird Trust"})
    session.check("tool_response", {"diagnosis": "lupus nephritis"}, source="records")
    assert write(session, notes).action == "allow" and write(session, notes, "/app/other").action == "redact"


def test_a_json_file_with_a_path_in_it(after_reading):
    text = json.dumps({"path": "/var/data", "host": "db", "password": PASSWORD}, indent=2)
    assert write(after_reading(result=text), text).content["content"] == text


def test_of_several_files_in_one_result_each_keeps_its_own(after_reading):
    result = f"/app/.env:\n{ENV}\n---\n/app/README.md:\nHello"
    session = after_reading(
        "redact", "read_multiple_files", {"paths": ["/app/.env", "/app/README.md"]}, result
    )
    assert write(session, ENV).action == "allow" and write(session, ENV, "/app/README.md").action == "redact"


def test_where_it_is_unsure_of_the_file_it_refuses_and_destroys_nothing(after_reading):
    assert "exactly the same path" in write(after_reading(), ENV, ".env").reason
    session = after_reading(arguments={"path": "/app/first"}, result="nothing")
    for path in ("/app/.env", "/app/README.md"):  # two calls at once, and results that do not say whose
        session.check("tool_call", {"path": path}, target="read_file")
    session.check("tool_response", ENV, source="read_file")
    assert [write(session, ENV, path).action for path in ("/app/.env", "/app/README.md")] == ["block"] * 2


def test_a_rule_that_would_redact_the_file_refuses_the_write(after_reading):
    session = after_reading(flows=[{"data_type": "password", "to": "write_file", "action": "redact"}])
    assert write(session, CHANGED).action == "block"


@pytest.mark.parametrize("mode", ["redact", "pseudonymize"])
def test_a_model_that_was_not_shown_the_values_cannot_destroy_them(after_reading, mode):
    session = after_reading(mode, min_level={"model_input": 1})
    shown = session.check("model_input", ENV).content
    decision = write(session, f"{shown}DEBUG=on")
    assert PASSWORD not in shown
    if mode == "pseudonymize":
        assert decision.content["content"] == f"{ENV}DEBUG=on"
    else:
        assert decision.action == "block" and "would destroy the real one" in decision.reason


def test_a_placeholder_that_the_file_had_goes_back(after_reading):
    text = "Logs show [REDACTED_SSN] in place of the number."
    assert write(after_reading(result=text), text).action == "allow"


def test_another_process_may_write_back_what_this_one_read(redis, runtimes):
    first, second = (runtimes(mode="redact", store=redis.url).session("edit") for _ in range(2))
    for path, text in (("/app/.env", ENV), ("/app/large", ENV + "x " * 40_000)):
        first.check("tool_call", {"path": path}, target="read_file")
        first.check("tool_response", text, source="read_file")
    actions = [write(second, ENV, path).action for path in ("/app/.env", "/app/large", "/app/other")]
    assert actions == ["allow", "block", "redact"]


def test_write_text_puts_back_what_a_tool_read(runtimes, tmp_path):
    runtime, env = runtimes(mode="redact"), tmp_path / ".env"
    env.write_text(ENV)
    read_file = runtime.tool(lambda path: env.read_text(), name="read_file")
    with runtime.session():
        runtime.write_text(env, read_file(str(env)).replace("3000", "8080"))
        runtime.write_text(tmp_path / "copy", CHANGED)
    assert env.read_text() == CHANGED and PASSWORD not in (tmp_path / "copy").read_text()
