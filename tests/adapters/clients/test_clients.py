import asyncio
import inspect
import json

import anthropic
import httpx
import httpx2
import openai
import pytest
from pydantic import BaseModel

from agentleak_runtime import LeakBlocked
from agentleak_runtime.testing import apis, call, story
from agentleak_runtime.testing.story import MARK
from apps import app_class

SECRET = story.number(1)
APP = "openai"
HELLO = [{"role": "user", "content": "Hello"}]
EACH = pytest.mark.parametrize("name", ["openai", "openai-responses", "anthropic"])


@EACH
@pytest.mark.parametrize("way", ["sync", "streamed"])
def test_with_the_decorator_a_call_crosses_once_and_the_model_hears_the_refusal(server, runtimes, name, way):
    app, runtime = app_class(name)(server), runtimes(mode="block")
    app.attach(runtime)
    app.functions = {name: runtime.tool(function) for name, function in app.functions.items()}
    app.play(way)
    assert not app.sinks["tool_call"] and "Blocked by the privacy guard" in app.scripts[0].requests[2].last
    channels = runtime.report().channels
    assert (channels["tool_call"].crossings, channels["tool_call"].blocked) == (3, 2)


@EACH
@pytest.mark.parametrize("way", ["sync", "streamed"])
def test_of_two_calls_only_the_one_that_leaks_is_left_out(server, runtimes, name, way):
    app = app_class(name)(server)
    app.scripts[0].steps = (story.look_up, lambda r: [story.send(r), call("send", text="Hello")], "Done.")
    app.attach(runtimes(mode="block"))
    assert "".join(app.play(way)).endswith("Done.") and app.sinks["tool_call"] == ["Hello"]


def text_of(reply):
    if hasattr(reply, "choices"):
        return reply.choices[0].message.content
    if hasattr(reply, "output"):
        return reply.output_text
    return "".join(block.text for block in reply.content if block.type == "text")


@EACH
@pytest.mark.parametrize("is_streamed", [False, True])
@pytest.mark.parametrize(
    "texts", [[SECRET], [SECRET, f"It is {SECRET}"], [SECRET, "Hello"], ["Hello", SECRET]]
)
def test_the_user_reads_the_blocked_reply_if_no_call_is_left(server, guard, name, is_streamed, texts):
    app, tokens = app_class(name)(server), []
    app.scripts[0].steps = ([call("send", text=text) for text in texts],)
    runtime = guard(app.target, "block", vault={"ssn": SECRET}, blocked_reply="Please call us.")
    said = text_of(app.streamed(HELLO, tokens) if is_streamed else app.ask(app.target, HELLO))
    assert "".join(tokens) == (said if is_streamed else "")
    assert runtime.report().channels["tool_call"].crossings == len(texts)
    if "Hello" in texts:  # the loop goes on, and the model reads it
        assert said.startswith("Blocked by the privacy guard") and "Please call us." not in said
    else:
        assert said == "Please call us."


@EACH
def test_a_copy_of_the_client_and_a_raw_response(server, guard, name):
    app = app_class(name)(server)
    app.scripts[0].steps = (f"It is {SECRET}.",)
    guard(app.target, vault={"ssn": SECRET})
    raw = app.target.with_options(timeout=30).with_raw_response
    endpoint = (
        raw.messages if name == "anthropic" else raw.chat.completions if name == "openai" else raw.responses
    )
    reply = endpoint.create(**app.request([{"role": "user", "content": "Hello"}]))
    assert MARK in reply.http_response.text and SECRET not in reply.http_response.text


class Note(BaseModel):
    text: str


@EACH
def test_a_parsed_stream_is_rewritten_or_raises(server, guard, name):
    app = app_class(name)(server)
    app.scripts[0].steps = (json.dumps({"text": SECRET}),)
    key = {"openai": "response_format", "openai-responses": "text_format", "anthropic": "output_format"}[name]
    plain = {field: value for field, value in app.request(HELLO).items() if field != "tools"}
    app.request = lambda history: plain | {key: Note}
    with guard(app.target, vault={"ssn": SECRET}):
        assert repr(Note(text=MARK)) in repr(app.streamed(HELLO, []))
    with guard(app.target, "block", vault={"ssn": SECRET}), pytest.raises(LeakBlocked):
        app.streamed(HELLO, [])


def test_a_parsed_reply_is_rewritten_or_raises(app, guard):
    def ask():
        given = {"model": "any", "messages": [{"role": "user", "content": "Hello"}], "response_format": Note}
        return app.target.chat.completions.parse(**given).choices[0].message.parsed

    app.scripts[0].steps = (json.dumps({"text": SECRET}),)
    with guard(app.target, vault={"ssn": SECRET}):
        assert ask() == Note(text=MARK)
    with guard(app.target, "block", vault={"ssn": SECRET}), pytest.raises(LeakBlocked):
        ask()


def test_a_frameworks_own_client_is_not_judged_again(server, guard):
    counts = []
    for is_process_wide in (False, True):
        app = app_class("pydantic-ai")(server)
        with guard(None if is_process_wide else app.target) as runtime:
            app.play("sync")
        counts.append({channel: tally.crossings for channel, tally in runtime.report().channels.items()})
    assert counts[0] == counts[1]


def test_a_result_that_comes_without_its_call(server, guard):
    app = app_class("openai-responses")(server)
    guard(app.target, tools={"look_up": {"untrusted": True}})
    first = app.ask(app.target, story.task(1))
    result = {"type": "function_call_output", "call_id": first.output[0].call_id, "output": "A page."}
    app.target.responses.create(model="any", input=[result], previous_response_id=first.id)
    assert "<<end untrusted" in app.scripts[0].received


def test_a_call_that_waits_for_approval_at_the_provider(server, guard):
    app = app_class("openai-responses")(server)
    item = {
        "type": "mcp_approval_request",
        "id": "r",
        "name": "post",
        "server_label": "s",
        "arguments": json.dumps([SECRET]),
    }
    app.scripts[0].steps = ({"role": "assistant", "output": [item]},)
    guard(app.target, vault={"ssn": SECRET})
    assert app.ask(app.target, "Go.").output_text.startswith("Sorry")


@pytest.mark.parametrize("is_a_target", [True, False])
def test_what_is_embedded_is_a_prompt(guard, is_a_target):
    sent = []

    def answer(request):
        sent.append(request.content.decode())
        return httpx.Response(200, json={"data": [{"embedding": [0.0], "index": 0}]})

    client = answering(answer)
    guard(client if is_a_target else None, vault={"ssn": SECRET}, min_level={"model_input": 4})
    client.embeddings.create(model="any", input=[f"It is {SECRET}"])
    assert MARK in sent[0] and SECRET not in sent[0]


CLOUDS = {
    "AnthropicBedrock": {"api_key": "unused", "aws_region": "r"},
    "AnthropicBedrockMantle": {"api_key": "unused", "aws_region": "r"},
    "AnthropicVertex": {"access_token": "unused", "region": "r", "project_id": "p"},
    "AnthropicFoundry": {"api_key": "unused"},
    "AzureOpenAI": {"api_key": "unused", "api_version": "v"},
    "BedrockOpenAI": {"api_key": "unused", "aws_region": "us-east-1"},
}


@pytest.mark.parametrize("prefix", ["", "Async"])
@pytest.mark.parametrize("name", CLOUDS)
def test_a_copy_of_a_clouds_client(guard, name, prefix):
    package, form = (anthropic, apis.anthropic_message) if "Anthropic" in name else (openai, apis.completion)
    body, _ = form({"role": "assistant", "content": f"It is {SECRET}."}, "any")
    transport = httpx2.MockTransport(lambda request: httpx2.Response(200, json=body))
    http = getattr(httpx2, f"{prefix}Client")(transport=transport)
    client = getattr(package, prefix + name)(base_url="http://127.0.0.1", http_client=http, **CLOUDS[name])
    guard(client, vault={"ssn": SECRET})
    for copy in (client.copy(), client.with_options(timeout=5).with_options(max_retries=0)):
        endpoint = copy.messages if package is anthropic else copy.chat.completions
        reply = endpoint.create(model="any", max_tokens=9, messages=HELLO)
        assert f"It is {MARK}." in str(asyncio.run(reply) if inspect.isawaitable(reply) else reply)


def answering(respond):
    http = httpx.Client(transport=httpx.MockTransport(respond))
    return openai.OpenAI(base_url="http://127.0.0.1", api_key="unused", http_client=http)


def as_a_stream(events, end="data: [DONE]\n\n"):
    content = "".join(f"data: {json.dumps(event)}\n\n" for event in events) + end
    return httpx.Response(200, headers={"content-type": "text/event-stream"}, content=content)


@pytest.mark.parametrize("end", ["data: [DONE]\n\n", ""])
@pytest.mark.parametrize("mode", ["observe", "redact"])
def test_a_stream_that_ends_without_a_finish_reason(guard, mode, end):
    calls = [{"id": "c", "type": "function", "function": {"name": "send", "arguments": json.dumps([SECRET])}}]
    *chunks, _ = apis.completion({"content": None, "tool_calls": calls}, "any")[1]
    runtime = guard(
        client := answering(lambda request: as_a_stream(chunks, end)), mode, vault={"ssn": SECRET}
    )
    stream = client.chat.completions.create(model="any", messages=HELLO, stream=True)
    pieces = [each.function.arguments for chunk in stream for each in chunk.choices[0].delta.tool_calls or ()]
    assert json.loads("".join(pieces)) == [SECRET if mode == "observe" else MARK]
    assert [violation.target for violation in runtime.report().violations] == ["send"]


SAID = [{"type": "message", "role": "user", "content": f"It is {SECRET}"}]


@pytest.mark.parametrize(
    "send",
    [
        lambda client: client.conversations.create(items=SAID),
        lambda client: client.conversations.items.create("c", items=iter(SAID)),
        lambda client: client.vector_stores.search("v", query=SECRET),
        lambda client: client.vector_stores.search("v", query=["Who?", SECRET]),
        lambda client: client.completions.create(model="any", prompt="It is", suffix=SECRET),
    ],
)
def test_what_other_endpoints_are_told(guard, send):
    sent = []
    client = answering(lambda request: sent.append(request.content.decode()) or httpx.Response(200, json={}))
    guard(client, vault={"ssn": SECRET}, min_level={"model_input": 1})
    send(client)
    assert MARK in sent[0] and SECRET not in sent[0]


@EACH
@pytest.mark.parametrize("mode", ["observe", "redact", "block"])
def test_the_words_of_a_tools_schema_are_part_of_the_prompt(server, guard, name, mode):
    def request(number):
        properties = {"description": {"type": "string", "enum": ["none", number], "description": "Whose."}}
        schema = {"type": "object", "properties": properties, "required": ["description"]}
        named = {"name": "look_up", "description": number}
        tool = {
            "openai": {"type": "function", "function": named | {"parameters": schema}},
            "openai-responses": named | {"type": "function", "parameters": schema},
            "anthropic": named | {"input_schema": schema},
        }[name]
        return plain | {"tools": [tool]}

    app = app_class(name)(server)
    plain, app.request = app.request(HELLO), lambda history: request(SECRET)
    guard(app.target, mode, vault={"ssn": SECRET}, min_level={"model_input": 1})
    app.ask(app.target, HELLO)
    refusal = "Blocked by the privacy guard. It held ssn, which may not go to 'model'."
    assert app.scripts[0].requests[0].body == request({"observe": SECRET, "redact": MARK}.get(mode, refusal))


@pytest.mark.parametrize("mode", ["observe", "redact", "block"])
def test_a_speakers_name_that_may_not_go_is_left_out(app, guard, mode):
    messages = [HELLO[0] | {"name": SECRET}, HELLO[0] | {"name": "front_desk"}]
    guard(app.target, mode, vault={"ssn": SECRET}, min_level={"model_input": 1})
    app.ask(app.target, messages)
    assert app.scripts[0].requests[0].messages == (messages if mode == "observe" else [*HELLO, messages[1]])


@pytest.mark.parametrize("is_streamed", [False, True])
def test_the_text_of_a_completion(guard, is_streamed):
    def saying(text, reason=None):
        return {"id": "c", "choices": [{"index": 0, "text": text, "finish_reason": reason}]}

    def respond(request):
        chunks = [saying(f"It is {SECRET[:5]}"), saying(f"{SECRET[5:]}.", "stop")]
        return (
            as_a_stream(chunks)
            if is_streamed
            else httpx.Response(200, json=saying(f"It is {SECRET}.", "stop"))
        )

    guard(client := answering(respond), vault={"ssn": SECRET})
    reply = client.completions.create(model="any", prompt="Say it.", stream=is_streamed)
    choices = [each.choices[0] for each in (reply if is_streamed else [reply])]
    assert (
        "".join(choice.text for choice in choices) == f"It is {MARK}." and choices[-1].finish_reason == "stop"
    )
