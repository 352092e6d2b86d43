"""These need only langchain-core."""

import asyncio
import json

import pytest
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.chat_history import InMemoryChatMessageHistory
from langchain_core.documents import Document
from langchain_core.embeddings import DeterministicFakeEmbedding
from langchain_core.globals import set_debug
from langchain_core.language_models import FakeStreamingListLLM
from langchain_core.messages import AIMessage, AIMessageChunk, HumanMessage, ToolMessage
from langchain_core.output_parsers import JsonOutputParser, StrOutputParser
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables import RunnableGenerator, RunnableLambda, RunnableParallel, RunnablePassthrough
from langchain_core.runnables.history import RunnableWithMessageHistory
from langchain_core.stores import InMemoryStore
from langchain_core.tools import tool
from langchain_core.vectorstores import InMemoryVectorStore
from pydantic import BaseModel

from agentleak_runtime import ConfigError, LeakBlocked, Runtime, UnsupportedTarget
from agentleak_runtime.testing import call
from agentleak_runtime.testing.story import MARK, PROSE, number
from apps.langchain import Chain, chat_model
from support import ODD, SSN

VAULT = {"ssn": ODD}
TEXT = f"{PROSE}Ref {ODD} is ready. {PROSE}"
SAFE = TEXT.replace(ODD, MARK)


@pytest.fixture
def model(server):
    def build(*steps, **options):
        build.script = server.script(*steps)
        return chat_model(build.script.base_url, **options)

    return build


def gathered(stream):
    async def gather():
        return [item async for item in stream]

    return asyncio.run(gather())


def vector_store():
    return InMemoryVectorStore(DeterministicFakeEmbedding(size=4))


def prompted(model):
    return ChatPromptTemplate.from_template("{question}") | model | StrOutputParser()


@pytest.mark.parametrize(
    "start",
    [
        lambda chain, q: chain.batch([q, q])[1],
        lambda chain, q: asyncio.run(chain.abatch([q]))[0],
        lambda chain, q: next(chain.batch_as_completed([q]))[1],
        lambda chain, q: "".join(gathered(chain.astream(q))),
        lambda chain, q: "".join(chain.transform(iter([q]))),
        lambda chain, q: chain.with_config(tags=["a"]).with_retry().invoke(q),
        lambda chain, q: chain.with_config(tags=["a"]).batch([q])[0],
        lambda chain, q: (chain | RunnablePassthrough()).invoke(q),
        lambda chain, q: (RunnablePassthrough() | chain).invoke(q),
        lambda chain, q: ({"question": RunnablePassthrough()} | chain).invoke("?"),
        lambda chain, q: RunnablePassthrough().pipe(chain).invoke(q),
        lambda chain, q: chain.model_copy().invoke(q),
        lambda chain, q: "".join(c["a"] for c in RunnableParallel(a=chain).stream(q)),
    ],
    ids=range(13),
)
def test_every_way_of_running_a_chain_or_a_copy(guard, model, start):
    guard(chain := prompted(model(TEXT)), vault=VAULT)
    assert start(chain, {"question": "?"}) == SAFE


def test_each_input_of_a_batch_has_its_own_session(guard):
    sent = []

    @tool
    def send(text: str) -> str:
        """Send."""
        return sent.append(text)

    guard(chain := RunnablePassthrough() | RunnableLambda(lambda given: send.invoke(given["text"])))
    chain.batch([{"ssn": ODD, "text": f"a {ODD}"}, {"text": f"b {ODD}"}], {"max_concurrency": 1})
    assert sent == [f"a {MARK}", f"b {ODD}"]


def test_a_streamed_run_is_not_current_in_the_code_that_reads_it(guard, model, caplog):
    runtime = guard(chain := prompted(model(TEXT)), vault=VAULT)
    stream = chain.stream({"question": "?"})
    first = next(stream)
    runtime.uninstrument()
    assert prompted(model(TEXT)).invoke({"question": "?"}) == TEXT
    assert first + "".join(stream) == SAFE


def test_keys_of_a_parallel_chain_stream_apart(guard, model):
    guard(chain := RunnableParallel(a=prompted(model(TEXT)), b=prompted(model(TEXT))), vault=VAULT)
    chunks = list(chain.stream({"question": "?"}))
    assert len(chunks) > 10 and sum(chunks[1:], chunks[0]) == {"a": SAFE, "b": SAFE}


def test_every_streamed_event_adds_up_to_clean_text(guard, model):
    guard(chain := prompted(model(TEXT)), vault=VAULT)
    events = gathered(chain.astream_events({"question": "?"}))
    for kind in ("on_chat_model_stream", "on_parser_stream", "on_chain_stream"):
        chunks = [event["data"]["chunk"] for event in events if event["event"] == kind]
        assert len(chunks) > 5 and "".join(getattr(c, "content", c) for c in chunks) == SAFE
    assert ODD not in repr(events) and events[-1]["data"]["output"] == SAFE


def test_tokens_given_to_a_callback_are_filtered(guard, model):
    class Screen(BaseCallbackHandler):
        def on_llm_new_token(self, token, **details):
            tokens.append(token)

    tokens = []
    guard(chain := prompted(model(TEXT, streaming=True, callbacks=[Screen()])), vault=VAULT)
    chain.invoke({"question": "?"})
    assert len(tokens) > 5 and "".join(tokens) == SAFE


def test_content_blocks_stream(guard):
    def blocks(_):
        for kind, index in (("reasoning", 0), ("text", 1)):
            for at in range(0, len(TEXT), 5):
                yield AIMessageChunk(content=[{"type": kind, kind: TEXT[at : at + 5], "index": index}])

    guard(chain := RunnableGenerator(blocks), vault=VAULT)
    chunks = list(chain.stream("?"))
    whole = chunks[0] + chunks[1:]
    assert [whole.content[0]["reasoning"], whole.content[1]["text"]] == [SAFE, SAFE]


def test_a_json_parser_shows_no_half_of_a_value(guard, model):
    guard(chain := model(json.dumps({"ref": ODD})) | JsonOutputParser(), vault=VAULT)
    assert list(chain.stream("?")) == gathered(chain.astream("?")) == [{"ref": MARK}]


def test_a_text_model(guard):
    guard(llm := FakeStreamingListLLM(responses=[TEXT]), vault=VAULT)
    assert llm.invoke("?") == "".join(llm.stream("?")) == SAFE


class Letter(BaseModel):
    body: str


@pytest.mark.parametrize("method", ["json_schema", "function_calling"])
def test_a_structured_result_is_redacted_or_raises(guard, model, method):
    def build():
        step = call("Letter", body=ODD) if method == "function_calling" else json.dumps({"body": ODD})
        return model(step).with_structured_output(Letter, method=method)

    guard(chain := build(), vault=VAULT)
    assert chain.invoke("?") == Letter(body=MARK)
    guard(chain := build(), "block", vault=VAULT)
    with pytest.raises(LeakBlocked):
        chain.invoke("?")


@pytest.mark.parametrize("way", ["invoke", "stream"])
def test_calls_that_a_bare_model_returns_are_judged_as_tool_calls(guard, model, way):
    def reply(mode):
        llm = model([call("billing", ref=ODD), call("search", q=ODD)])
        guard(llm, mode, vault=VAULT, flows=[{"data_type": "ssn", "to": "billing"}])
        chunks = [llm.invoke("?")] if way == "invoke" else list(llm.stream("?"))
        return chunks[0] + chunks[1:] if chunks[1:] else chunks[0]

    assert [c["args"] for c in reply("redact").tool_calls] == [{"ref": ODD}, {"q": MARK}]
    blocked = reply("block")
    assert [c["name"] for c in blocked.tool_calls] == ["billing"] and "'search'" in blocked.content


@pytest.mark.parametrize("way", ["invoke", "stream"])
def test_a_bare_model_says_the_blocked_reply_if_no_call_is_left(guard, model, way):
    llm = model([call("billing", ref=ODD), call("search", q=ODD)])
    guard(llm, "block", vault=VAULT, blocked_reply="Please call us.")
    chunks = [llm.invoke("?")] if way == "invoke" else list(llm.stream("?"))
    assert "".join(chunk.content for chunk in chunks) == "Please call us."
    assert not any(chunk.tool_calls for chunk in chunks)


@pytest.mark.parametrize("mode", ["redact", "block"])
def test_a_streamed_models_prompt(guard, model, mode):
    guard(llm := model("Done."), mode, min_level={"model_input": 4})
    for chunks in (list(llm.stream(SSN)), gathered(llm.astream(SSN))):
        assert "".join(chunk.content for chunk in chunks).startswith("Done." if mode == "redact" else "Sorry")
    assert [request.last for request in model.script.requests] == ([MARK] * 2 if mode == "redact" else [])


def test_a_fallback_model_is_not_sent_a_blocked_prompt(guard, model):
    first, scripts = model("one"), [model.script]
    guard(chain := first.with_fallbacks([model("two")]), "block", min_level={"model_input": 4})
    assert "Sorry" in chain.invoke(f"ssn {SSN}").content
    assert not scripts[0].requests and not model.script.requests


def test_instrumented_tools_learn_from_each_other_and_check_artifacts(guard):
    @tool(response_format="content_and_artifact")
    def look_up() -> tuple:
        """Look."""
        return "found", {"ssn": ODD}

    @tool
    def send(text: str) -> str:
        """Send."""
        return text

    def asked(name, **arguments):
        return {"type": "tool_call", "id": "1", "name": name, "args": arguments}

    guard(look_up, "block").instrument(send)
    assert look_up.invoke(asked("look_up")).artifact == {"ssn": ODD}
    refusal = send.invoke(asked("send", text=ODD))
    assert (
        isinstance(refusal, ToolMessage)
        and refusal.status == "error"
        and "argument 'text'" in refusal.content
    )
    guard(look_up, min_level={"tool_response": 4})
    assert look_up.invoke(asked("look_up")).artifact == {"ssn": MARK}


def test_a_tool_that_calls_another_makes_a_second_crossing(guard):
    @tool
    def search(text: str) -> str:
        """Search."""
        return text

    @tool
    def research(text: str) -> str:
        """Research."""
        return search.invoke({"text": text})

    guard(research, vault=VAULT, flows=[{"data_type": "ssn", "to": "research"}])
    assert research.invoke({"text": ODD}) == MARK


def test_a_tools_error_passes_unchanged_and_teaches(guard):
    @tool
    def failing() -> str:
        """Fail."""
        raise KeyError(f"no row for ssn: {ODD}")

    def work(_):
        with pytest.raises(KeyError, match=ODD):
            failing.invoke({})
        return ODD

    guard(chain := RunnableLambda(work))
    assert chain.invoke("?") == MARK


@pytest.mark.parametrize("is_async", [False, True])
def test_a_retriever_teaches_and_its_query_is_judged_once(guard, is_async):
    store = vector_store()
    store.add_documents([Document("A chart.", metadata={"ssn": ODD})])
    runtime = guard(chain := store.as_retriever() | (lambda found: f"Ref {found[0].metadata['ssn']}"))
    assert (asyncio.run(chain.ainvoke(SSN)) if is_async else chain.invoke(SSN)) == f"Ref {MARK}"
    channels = runtime.report().channels
    assert channels["tool_call"].redacted == channels["tool_response"].crossings == 1
    assert "shared_memory" not in channels


@pytest.mark.parametrize("mode", ["redact", "block"])
def test_stores(guard, mode):
    vectors, pairs = vector_store(), InMemoryStore()

    async def write(_):
        vectors.add_texts(iter([ODD]), [{"of": ODD}])
        await vectors.aadd_documents([Document(ODD)])
        pairs.mset([("key", ODD)])
        return len(vectors.similarity_search(ODD))

    guard(chain := RunnableLambda(write), mode, vault=VAULT)
    assert asyncio.run(chain.ainvoke("?")) == (2 if mode == "redact" else 0)
    assert ODD not in repr(vectors.store) and pairs.store == ({"key": MARK} if mode == "redact" else {})


def test_a_store_class_that_is_defined_during_the_run_is_guarded(guard):
    def work(_):
        class Late(InMemoryVectorStore):
            def add_texts(self, texts, metadatas=None, **options):
                kept.extend(texts)

        Late(DeterministicFakeEmbedding(size=4)).add_texts([ODD])

    kept = []
    guard(chain := RunnableLambda(work), vault=VAULT)
    chain.invoke("?")
    assert kept == [MARK]


def test_a_chat_history_is_memory_and_its_id_the_session(guard, model):
    history = InMemoryChatMessageHistory()
    runtime = guard(chain := RunnableWithMessageHistory(model(f"Ref {ODD}"), lambda session_id: history))
    runtime.session("7", vault=VAULT)
    chain.invoke([HumanMessage("hello")], {"configurable": {"session_id": "7"}})
    assert [message.content for message in history.messages] == ["hello", f"Ref {MARK}"]


def test_history_in_the_input_does_not_get_the_users_allowances(guard):
    guard(chain := RunnableLambda(lambda messages: f"Ref {ODD}"))
    assert chain.invoke([HumanMessage(f"ssn: {ODD}")]) == f"Ref {ODD}"
    earlier = [AIMessage(""), ToolMessage(f"ssn: {ODD}", tool_call_id="1"), HumanMessage("go on")]
    assert chain.invoke(earlier) == f"Ref {MARK}"


def test_debug_printing_is_a_log(guard, server, capsys):
    guard((app := Chain(server)).target)
    set_debug(True)
    try:
        app.run(1)
    finally:
        set_debug(False)
    printed = capsys.readouterr().out
    assert MARK in printed and number(1) not in printed


def test_streams_that_cannot_be_filtered_are_refused(guard, model, guard_failures):
    guard(llm := model(TEXT))
    with pytest.raises(LeakBlocked, match="astream_events"):
        llm.astream_log("?")
    with pytest.raises(LeakBlocked, match="v3"):
        llm.stream_events("?", version="v3")
    assert len(guard_failures) == 2
    guard_failures.clear()


def test_a_prompt_by_itself_is_no_run(guard):
    guard(vault=VAULT)
    assert ODD in ChatPromptTemplate.from_template("{a}").invoke({"a": ODD}).to_string()


@pytest.mark.parametrize("way", ["sync", "async"])
def test_the_callback_handler_observes(server, way):
    app, runtime = Chain(server), Runtime()
    app.target = app.target.with_config(callbacks=[runtime.langchain_callback_handler()])
    assert number(1) in app.play(way)[0]
    channels = runtime.report().channels
    assert (channels["tool_call"].leaked, channels["final_output"].leaked) == (2, 1)
    assert channels["user_input"].findings and channels["model_input"].crossings == 4


def test_the_callback_handler_does_not_pretend_to_enforce():
    with pytest.raises(ConfigError, match="cannot block"):
        Runtime(mode="block").langchain_callback_handler()


def test_a_wrong_target_names_the_fix():
    with pytest.raises(UnsupportedTarget, match="Pass the chain"):
        Runtime().instrument(vector_store())
    with pytest.raises(UnsupportedTarget, match="inside it"):
        Runtime().instrument(vector_store().as_retriever().with_retry())


@pytest.mark.parametrize("mode", ["redact", "block"])
@pytest.mark.parametrize(
    "around", [lambda m: m, lambda m: m | StrOutputParser(), lambda m: RunnableParallel(a=m)]
)
@pytest.mark.parametrize("is_chat", [True, False])
def test_the_events_of_a_model_whoever_is_read(guard, model, mode, around, is_chat):
    guard(target := model(TEXT) if is_chat else FakeStreamingListLLM(responses=[TEXT]), mode, vault=VAULT)
    events = gathered(around(target).astream_events("Hello"))
    texts = {}
    for event in events:
        if event["event"].endswith("_stream"):
            chunk = event["data"]["chunk"]
            texts[event["run_id"]] = texts.get(event["run_id"], "") + str(getattr(chunk, "text", chunk))
    assert ODD not in repr(events) + repr(texts) and (
        mode == "block" or not is_chat or SAFE in texts.values()
    )


@pytest.mark.parametrize("given", [{"ssn": ODD}, f"My ssn: {ODD}"])
def test_a_streamed_input_teaches(guard, given):
    sent = []
    send = tool("send", description="Send.")(lambda text: sent.append(text))
    guard(step := RunnableLambda(lambda _: send.invoke({"text": f"Ref {ODD}"})))
    chain = RunnableLambda(lambda _: given) | step
    list(chain.stream("go")), gathered(chain.astream("go"))
    assert sent == [f"Ref {MARK}"] * 2


@pytest.mark.parametrize(
    "result",
    [
        {"role": "assistant", "content": "Hello", "sources": [ODD]},
        AIMessage("Hello", additional_kwargs={"sources": [ODD]}),
        AIMessage(ODD, response_metadata={"logprobs": [{"token": ODD[:3]}, {"token": ODD[3:]}]}),
        AIMessage([{"type": "file", "mime_type": "text/csv", "base64": "AAAA", "filename": f"{ODD}.csv"}]),
        {"AKIAQ3EGRT5XW7ZLM2PD": True, "Quill": "here"},
    ],
)
def test_no_corner_of_a_result_is_skipped(guard, result):
    guard(chain := RunnableLambda(lambda _: result), vault=VAULT | {"name": "Quill"})
    for shown in (repr(chain.invoke("go")), repr(list(chain.stream("go")))):
        assert not any(part in shown for part in (ODD[3:], "AKIA", "Quill"))


def test_rows_that_look_like_content_blocks_teach(guard):
    listing = tool("listing", description="List.")(lambda folder: [{"type": "file", "ssn": ODD}])
    guard(chain := RunnableLambda(lambda _: listing.invoke({"folder": "a"})[0]["ssn"]))
    assert chain.invoke("go") == MARK


def test_an_applications_own_batching_is_kept(guard):
    class Share(RunnableLambda):
        def batch(self, inputs, config=None, **options):
            return [f"{each / sum(inputs)} of {ODD}" for each in inputs]

    guard(share := Share(str), vault=VAULT)
    assert share.batch([1, 3]) == [f"0.25 of {MARK}", f"0.75 of {MARK}"]


def test_generate_by_itself(guard, model):
    guard(chat := model(TEXT), vault=VAULT, min_level={"model_input": 4})
    prompts = [[HumanMessage(ODD)]]
    for result in (chat.generate(prompts), asyncio.run(chat.agenerate(prompts))):
        assert result.generations[0][0].text == SAFE and ODD not in repr(result) + model.script.received


def test_a_sensitive_key_is_not_stored(guard):
    store = InMemoryStore()
    guard(chain := RunnableLambda(lambda key: store.mset([(key, ODD)])), vault=VAULT)
    chain.invoke(ODD), chain.invoke("plain")
    assert store.store == {"plain": MARK}
