"""On the real model, which `make test` downloads first."""

import asyncio
import json
import shutil
import sys
import threading
from pathlib import Path

import pytest

from agentleak_runtime import ConfigError, Runtime
from agentleak_runtime.detection.models.files import ModelFiles
from agentleak_runtime.detection.models.names import NameModel

NAME, ADDRESS = "[REDACTED_PERSON_NAME]", "[REDACTED_ADDRESS]"


def new_session(mode="redact", ner=True, **options):
    return Runtime(mode=mode, min_level=1, detection={"ner": ner}, **options).session()


@pytest.mark.parametrize(
    ("text", "sent"),
    [
        ("Yesterday Priya Raman met Tom.", f"Yesterday {NAME} met {NAME}."),
        ("She lives at 14 Kestrel Hollow with Inês Carvalho.", f"She lives at {ADDRESS} with {NAME}."),
        ("The tenant of 208 Ashley Knoll Suite 12 is away.", f"The tenant of {ADDRESS} is away."),
        ("Send it to Flat 3, Heron Vale, Ripon, HG4 1AB today.", f"Send it to {ADDRESS} today."),
        ("Bitte an Clara-Viebig-Straße 7, 54290 Trier.", f"Bitte an {ADDRESS}."),
        ("We met outside Travessa das Mónicas, 41.", f"We met outside {ADDRESS}."),
        ("She moved to Tanner Road in May.", f"She moved to {ADDRESS} in May."),
        ("See Chapter 12, Table 4 and the Top 10 Tips of Windows 11.", None),
        ("The 2019 Annual Report lists 3 Key Points.", None),
        ("Paid to TOM OKAFOR on Monday.", f"Paid to {NAME} on Monday."),
        ("| Ward 3 | Dr. Stone |", f"| Ward 3 | Dr. {NAME} |"),
        ("Microsoft opened an office in Paris in 2019.", None),
        ("SELECT * FROM Orders WHERE Status = 'Open'", None),
        ("What causes Parkinson's disease or Tourette syndrome?", None),
        ("", None),
    ],
)
def test_people_and_streets_are_found_and_nothing_else(text, sent):
    assert new_session().check("tool_call", {"q": text}).content == {"q": sent or text}


def test_a_name_that_was_read_is_followed_in_spellings_that_the_model_would_miss():
    session = new_session()
    session.check("tool_response", "The complaint came from Priya Raman last week.", source="inbox")
    decision = session.check("tool_call", "lookup priya raman")
    assert (decision.content, decision.findings[0].origin) == (f"lookup {NAME}", "inbox")


def test_a_text_longer_than_the_window_is_read_to_its_end():
    filler = "The parcel was late, and nobody could say why. "
    names = ["Priya Raman", "Tom Okafor", "Lena Fischer", "Omar Haddad"]
    text = "".join(f"{filler * 14}Then {name} called. " for name in names)
    assert new_session().check("tool_call", text).content == f"{filler * 14}Then {NAME} called. " * 4


def test_a_stream_holds_a_name_back():
    text = (
        "The parcel was late, and nobody could say why it was. " * 2
        + "Then Priya Raman called, "
        + "and so on " * 20
    )
    stream = new_session().stream("final_output")
    early = "".join(stream.feed(text[at : at + 3]) for at in range(0, len(text), 3))
    assert early.startswith("The parcel") and early + stream.close() == text.replace("Priya Raman", NAME)


def test_a_pseudonym_is_restored_where_a_rule_allows():
    session = new_session("pseudonymize", flows=[{"data_type": "person_name", "to": "crm"}])
    hidden = session.check("inter_agent_message", "Please call Priya Raman today.").content
    assert "Priya" not in hidden
    assert session.check("tool_call", hidden, target="crm").content == "Please call Priya Raman today."


def test_the_model_runs_off_the_event_loop(monkeypatch):
    threads, read = [], NameModel._words
    monkeypatch.setattr(
        NameModel, "_words", lambda *a: threads.append(threading.current_thread()) or read(*a)
    )
    assert asyncio.run(new_session().acheck("tool_call", "Call Tom Okafor.")).content == f"Call {NAME}."
    assert threads and threading.current_thread() not in threads


def test_it_does_so_for_a_frameworks_stream_too(monkeypatch):
    from langchain_core.runnables import RunnableGenerator

    async def speak(inputs):
        for chunk in ("The parcel was late. " * 8, "Call Tom Okafor."):
            yield chunk

    async def heard():
        return "".join([chunk async for chunk in chain.astream("go")])

    threads, read, chain = [], NameModel._words, RunnableGenerator(speak)
    monkeypatch.setattr(
        NameModel, "_words", lambda *a: threads.append(threading.current_thread()) or read(*a)
    )
    with Runtime(mode="redact", min_level=1, detection={"ner": True}).instrument(chain):
        assert asyncio.run(heard()).endswith(f"Call {NAME}.")
    assert threads and threading.current_thread() not in threads


def test_a_name_in_a_prompts_json_is_hidden():
    runtime = Runtime(mode="redact", min_level={"model_input": 1}, detection={"ner": True})
    prompt = [{"role": "tool", "content": json.dumps({"note": "It was late.\nInês Carvalho called."})}]
    sent = runtime.session().check("model_input", prompt).content[0]["content"]
    assert json.loads(sent) == {"note": f"It was late.\n{NAME} called."}


@pytest.mark.parametrize("size", [1, 5, 23])
def test_a_stream_that_restores_a_token_skips_no_text(size):
    session = new_session("pseudonymize", flows=[{"data_type": "email", "channel": "final_output"}])
    token = session.check("inter_agent_message", "a@b.co").content
    text = f"{'The parcel was late. ' * 4}So write to {token}. Priya Raman called. {'So it goes. ' * 12}"
    stream = session.stream("final_output")
    sent = "".join(stream.feed(text[at : at + size]) for at in range(0, len(text), size)) + stream.close()
    assert "a@b.co" in sent and "Priya" not in sent and "Raman" not in sent


def test_a_model_that_fails_blocks(monkeypatch, guard_failures):
    session = new_session()
    monkeypatch.setattr(NameModel, "_words", lambda *a: 1 / 0)
    assert session.check("tool_call", "Call Tom Okafor.").action == "block"
    assert guard_failures.pop()


def test_a_folder_can_hold_the_model(tmp_path):
    for file in Path(ModelFiles("dslim/bert-base-NER").need("config.json")).parent.iterdir():
        (tmp_path / file.name).symlink_to(file.resolve())
    assert new_session(ner=str(tmp_path)).check("log", "Call Tom Okafor.").content == f"Call {NAME}."


def test_what_is_missing_is_an_error_at_the_start(tmp_path, monkeypatch):
    with pytest.raises(ConfigError, match=r"detection\.ner: .* has no config\.json"):
        new_session(ner=str(tmp_path))
    with pytest.raises(ConfigError, match="there is no folder"):
        new_session(ner=str(tmp_path / "gone"))
    shutil.copy(ModelFiles("dslim/bert-base-NER").need("config.json"), tmp_path)
    (tmp_path / "model.safetensors").write_text("cut short")
    with pytest.raises(ConfigError, match="cannot be loaded"):
        new_session(ner=str(tmp_path))
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    monkeypatch.delitem(sys.modules, "agentleak_runtime.detection.models.embeddings", raising=False)
    with pytest.raises(ConfigError, match=r"needs onnxruntime.*`semantic` extra"):
        Runtime(detection={"semantic": str(tmp_path)})
