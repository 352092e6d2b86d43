"""What a command or a search has shown of a file goes back whole, or is refused. No command here is run."""

import pytest

from support import SSN

KEY = "pk7Hq2Zr9LmW4xTc8NbV5dYs"
URL = "postgres://tally:vT9q-marl-73Kd@db.internal:5432/x"
ENV = f"PORT=3000\nAPI_KEY={KEY}\nDATABASE_URL={URL}\n"
MATCHES = "".join(f"./.env:{number}:{line}\n" for number, line in enumerate(ENV.splitlines(), 1))


def bash(command, **others):
    return "bash", {"command": command, **others}


def write_file(path, content=ENV):
    return "write_file", {"path": path, "content": content}


CAT, READ_FILE = (*bash("cat .env"), ENV), ("read_file", {"path": ".env"}, ENV)


@pytest.fixture
def after(runtimes):
    def run(*steps, **options):
        session = runtimes(mode="redact", **options).session()
        for tool, arguments, result in steps:
            session.check("tool_call", arguments, target=tool)
            session.check("tool_response", result, source=tool)
        return lambda tool, arguments: session.check("tool_call", arguments, target=tool)

    return run


def is_refused_with_advice(decision):
    return decision.action == "block" and "read the file by itself" in decision.reason


@pytest.mark.parametrize(
    "read",
    [
        CAT,
        (*bash("cat -n './.env' 2>/dev/null | head -20", timeout=5), ENV),
        (*bash("sed -n '1,20p' .env"), ENV),
        (*bash("tail -n 5 .env"), ENV),
        (*bash("grep -n = .env"), ENV),
        (*bash("grep -rn = ."), MATCHES),
        (*bash("rg -n --hidden ="), MATCHES),
        ("shell", {"command": ["bash", "-lc", "cat .env"]}, {"stdout": ENV, "exit_code": 0}),
        ("run_command", {"cmd": "cat ../.env", "cwd": "src"}, ENV),
        ("grep", {"pattern": "=", "path": "."}, MATCHES),
        ("search_files", {"regex": "="}, MATCHES),
    ],
)
def test_what_was_shown_goes_back_to_its_file_and_to_no_other(after, read):
    send = after(read)
    assert send(*write_file(".env")).action == "allow"
    assert KEY not in str(send(*write_file("notes.txt")).content)


@pytest.mark.parametrize("read", [CAT, READ_FILE])
@pytest.mark.parametrize(
    "command",
    [
        f"cat > FILE <<EOF\n{ENV}EOF",
        f"cat <<'END' >FILE\n{ENV}HOME=$HOME\nEND\n",
        f"tee -a FILE << 'EOF'\n{ENV}EOF",
        f'echo "API_KEY={KEY}" >> FILE',
        f"printf '%s\\n' 'API_KEY={KEY}' > FILE",
        f"sed -i 's/{KEY}/& # old/' FILE",
        f"echo 'DATABASE_URL={URL.replace('5432', '6432')}' >> FILE",
        f"sed -i '' -e 's|{URL}||g' -e 's/3000/80/' FILE",
    ],
)
def test_a_plain_command_writes_it_back_to_its_file_and_to_no_other(after, read, command):
    send = after(read)
    assert send(*bash(command.replace("FILE", ".env"))).action == "allow"
    assert send(*bash(command.replace("FILE", "notes.txt"))).action == "redact"


@pytest.mark.parametrize(
    "read",
    [
        (*bash("cat .env README.md"), ENV),
        (*bash("cat .en*"), ENV),
        (*bash("cat notes.txt; cat .env"), ENV),
        (*bash("cat notes.txt | cat .env"), ENV),
        (*bash("cat notes.txt\ncat .env"), ENV),
        (*bash("cat notes.txt < .env"), ENV),
        (*bash('cat "$(echo .env)"'), ENV),
        (*bash("sed -n '1r .env' notes.txt"), ENV),
        (*bash("sed 's/^/notes.txt:1:/' .env"), MATCHES.replace("./.env", "notes.txt")),
        (*bash("rg -n -r 'notes.txt:1:$0' '.+'"), MATCHES.replace("./.env", "notes.txt")),
        (*bash("git diff"), ENV),
        ("run_python", {"code": "print(open('.env').read())"}, ENV),
        ("grep", {"pattern": "=", "path": "app"}, MATCHES),
        ("git_show", {"revision": "HEAD"}, ENV),
    ],
)
@pytest.mark.parametrize("path", [".env", "notes.txt"])
def test_after_a_read_of_no_certain_file_the_write_is_refused(after, read, path):
    assert is_refused_with_advice(after(read)(*write_file(path)))
    assert after(read, CAT)(*write_file(".env")).action == "allow"


@pytest.mark.parametrize(
    "write",
    [
        bash(f"echo {KEY} > notes.txt > .env"),
        bash(f"echo {KEY} | tee notes.txt > .env"),
        bash(f"echo {KEY} > notes.txt; echo > .env"),
        bash(f"echo {KEY} > notes.txt # > .env"),
        bash(f"echo {KEY} 2> .env"),
        bash(f'echo "$(echo {KEY} > notes.txt)" > .env'),
        bash(f"tee notes.txt .env <<EOF\n{ENV}EOF"),
        bash(f"cat > .env <<EOF\nEOF\ncat > notes.txt <<EOF\n{ENV}EOF"),
        bash(f"cat > .env <<EOF\n$(echo {KEY} > notes.txt)\nEOF"),
        bash(f"echo ' <<EOF ' > .env\necho {KEY} > notes.txt\nEOF"),
        bash(f"sed -i 's/3000/{KEY}/w notes.txt' .env"),
        bash(f"sed -i 's/3000/{KEY}/' notes.txt .env"),
        bash(f"perl -pi -e 's/{KEY}/x/' .env"),
        bash(f"echo {KEY} > .env", host="elsewhere"),
        ("run_python", {"code": f"open('.env', 'w').write('{KEY}')"}),
        ("apply_patch", {"input": f"*** Update File: .env\n-API_KEY={KEY}\n+PAY_API_KEY={KEY}"}),
        ("mcp__disk__write_file", {"path": ".env", "content": ENV}),
        write_file("/app/.env"),
        bash(f"sed -i 's/API_KEY={KEY}/PAY_API_KEY={KEY}/' .env"),
        bash("sed -i 's/" + URL.replace("/", "\\/") + "/x/' .env"),
    ],
)
def test_a_write_that_is_not_certain_to_put_it_back_is_refused(after, write):
    assert is_refused_with_advice(after(CAT)(*write))


def test_an_edited_connection_string_carries_in_no_secret_of_another_file(after):
    other = "Zq81mWx7Lp2Rv9Tb4Nc6Hd3K"
    send = after(CAT, (*bash("cat keys"), f"API_KEY={other}"))
    assert other not in str(send(*write_file(".env", f"DATABASE_URL={URL}/{other}")).content)


def test_once_a_shell_has_changed_folder_only_an_absolute_path_is_certain(after):
    send = after(READ_FILE, (*bash("cd public"), ""), (*bash("cd /app && cat .env"), ENV))
    assert is_refused_with_advice(send(*bash(f"echo {KEY} > .env")))
    assert send(*bash(f"echo {KEY} > /app/.env")).action == "allow"


def test_a_value_that_was_known_before_the_command_showed_it_is_not_destroyed(after):
    send = after((*bash("cat .env*"), ENV), vault={"api_key": KEY})
    assert is_refused_with_advice(send(*write_file(".env", f"API_KEY={KEY}")))


@pytest.mark.parametrize("read", [CAT, (*bash("sort .env"), ENV)])
@pytest.mark.parametrize(
    "write",
    [write_file(".env", "A=[REDACTED_API_KEY]"), bash("echo 'A=[REDACTED_API_KEY]' > .env && ls")],
)
def test_a_placeholder_does_not_overwrite_what_a_command_showed(after, read, write):
    assert "would destroy the real one" in after(read)(*write).reason


def test_other_values_and_other_commands_are_judged_as_ever(after):
    send = after(CAT, (*bash("pytest -q"), "3 passed"), ("records", {"id": 1}, {"ssn": SSN}))
    assert send(*bash(f"echo {SSN} >> .env")).content == {"command": "echo [REDACTED_SSN] >> .env"}
    assert send(*bash(f"git commit -m 'Use {KEY}' 2>&1 >/dev/null")).action == "redact"


def test_another_process_knows_what_a_command_showed(redis, runtimes):
    first, second = (runtimes(mode="redact", store=redis.url).session("edit") for _ in range(2))
    for command in ("cat .env", "cd public"):
        first.check("tool_call", {"command": command}, target="bash")
        first.check("tool_response", ENV if "cat" in command else "ok", source="bash")
    writes = (write_file(".env"), bash(f"echo {KEY} > .env"))
    assert [second.check("tool_call", call, target=tool).action for tool, call in writes] == [
        "allow",
        "block",
    ]
