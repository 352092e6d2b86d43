"""The guards that docs/architecture.md builds do what that page says."""

import re
from pathlib import Path

import pytest

from agentleak import Runtime
from agentleak_runtime.policy import core
from agentleak_runtime.policy.guard_table import guard_classes

PAGE = (Path(__file__).parents[3] / "docs/architecture.md").read_text()
CONTACTS = ["ana@example.org", "bo@example.org", "cy@example.org"]


@pytest.fixture(autouse=True)
def the_pages_guards(monkeypatch):
    names = {"__name__": __name__}
    for code in re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL):
        exec(code, names)
    classes = [*guard_classes(), names["BulkGuard"], names["ThreeCallsGuard"]]
    monkeypatch.setattr(core, "guard_classes", lambda: classes)


def mailed(addresses, **options):
    runtime = Runtime(mode="redact", flows=[{"data_type": "email", "to": "mail"}], **options)
    return runtime.session().check("tool_call", {"to": addresses}, target="mail")


def test_it_blocks_values_that_a_rule_allows_one_by_one():
    decision = mailed(CONTACTS, max_values_per_call=2)
    assert decision.content is None
    assert {finding.remedy for finding in decision.findings} == {"raise max_values_per_call"}


def test_it_lets_fewer_pass_and_is_off_by_default():
    assert mailed(CONTACTS[:2], max_values_per_call=2).content == {"to": CONTACTS[:2]}
    assert mailed(CONTACTS).content == {"to": CONTACTS}


def test_the_watcher_counts_each_call_once_and_in_its_own_session():
    runtime = Runtime(mode="redact")
    session = runtime.session()
    with session.stream("tool_call", target="search") as stream:
        assert "".join(stream.feed("some words ") for _ in range(40)) + stream.close() == "some words " * 40
    decisions = [session.check("tool_call", "news", target="search") for _ in range(3)]
    assert [decision.content for decision in decisions] == ["news", "news", None]
    assert "You may not call 'search' again." in decisions[-1].reason
    assert runtime.session().check("tool_call", "news", target="search").content == "news"


def test_every_path_on_the_page_exists():
    root = Path(__file__).parents[3]
    bases = [root / base for base in ("", "agentleak_runtime", "agentleak_runtime/detection", "tests")]
    bases += [root / "adapters/agentleak_adapters", root / "guards/agentleak_guards"]
    paths = set(re.findall(r"`([\w./]+(?:/|\.py))`", PAGE)) - {"guards/agentleak_guards/bulk/"}
    assert len(paths) > 30
    assert [path for path in paths if not any((base / path).exists() for base in bases)] == []
