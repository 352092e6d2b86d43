import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

import agentleak
from agentleak_runtime.datatypes import LEVELS

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(language):
    return [
        pytest.param(code, id=f"{page.name}-{number}")
        for page in PAGES
        for number, code in enumerate(re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL))
    ]


@pytest.mark.parametrize("code", blocks("python"))
def test_python_examples_run(code, server, tmp_path, monkeypatch):
    from clinic import Clinic

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CREWAI_STORAGE_DIR", str(tmp_path))
    names = {"agentleak": agentleak, "crew": Clinic(server).crew()}
    exec(code, names)
    if runtime := names.get("runtime"):
        runtime.uninstrument()
        assert runtime.report().violations


@pytest.mark.parametrize("text", blocks("yaml"))
def test_policy_examples_load(text):
    assert agentleak.Policy(**yaml.safe_load(text)).mode == yaml.safe_load(text).get("mode", "observe")


def test_the_table_of_data_types_is_the_codes():
    rows = re.findall(r"^\| L(\d).*?\|(.*)", (ROOT / "docs/detection.md").read_text(), re.MULTILINE)
    assert {name: int(level) for level, names in rows for name in re.findall(r"`(\w+)`", names)} == LEVELS


def test_the_demo_leaks_when_observing_and_finishes_when_blocking():
    output = subprocess.check_output([sys.executable, ROOT / "examples/clinic.py"], text=True)
    observing, blocking = output.split("=== mode=block ===")
    assert "got: ['lupus nephritis specialist" in observing and "got: ['kidney specialist']" in blocking
    assert "Please visit the Riverside kidney clinic." in blocking
    assert re.search(r"```text\n(.*?)```", PAGES[0].read_text(), re.DOTALL)[1] in blocking
