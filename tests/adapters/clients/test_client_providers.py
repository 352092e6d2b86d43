"""The tools that the provider runs, the histories that it keeps, and its other endpoints."""

import contextvars
import gc
import io
import json

import anthropic
import httpx2
import openai
import pytest
from pydantic import BaseModel

from agentleak_runtime import LeakBlocked
from agentleak_runtime.testing import call
from agentleak_runtime.testing.story import MARK
from apps import app_class
from support import IDLE_AT_ONCE, pack_idle_sessions

SSN, DIAGNOSIS = "219-09-9999", "lupus nephritis"
TYPED = [{"role": "user", "content": f"My ssn is {SSN}"}]
HELLO = [{"role": "user", "content": "Hello"}]
CLAUDE = "anthropic.claude"
SEARCH = [{"type": "web_search"}]
PROMPTS = {"min_level": {"model_input": 1}}
STREAMED = pytest.mark.parametrize("is_streamed", [False, True])


class Provider:
    """Records every request, and gives each the next of its replies. The last one repeats."""

    def __init__(self, kind, *replies, **options):
        self.sent, self._replies = [], list(replies) or [{}]
        http = httpx2.Client(transport=httpx2.MockTransport(self._respond))
        self.client = kind(base_url="http://127.0.0.1", api_key="unused", http_client=http, **options)

    def _respond(self, request):
        self.sent.append(request.read().decode(errors="replace"))
        reply = self._replies.pop(0) if len(self._replies) > 1 else self._replies[0]
        return reply if isinstance(reply, httpx2.Response) else httpx2.Response(200, json=reply)

    @property
    def last(self):
        return json.loads(self.sent[-1])


def event_stream(events):
    content = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
    return httpx2.Response(200, headers={"content-type": "text/event-stream"}, content=content)


def claude_says(blocks, is_streamed=False):
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": "msg_1", "type": "message", "role": "assistant", "model": "any", "usage": usage}
    if not is_streamed:
        return message | {"content": blocks, "stop_reason": "end_turn"}
    events = [{"type": "message_start", "message": message | {"content": []}}]
    for index, block in enumerate(blocks):
        empty, deltas = {}, []
        if "input" in block:
            empty, text = {"input": {}}, json.dumps(block["input"])
            deltas = [{"type": "input_json_delta", "partial_json": part} for part in (text[:15], text[15:])]
        elif "thinking" in block:
            empty, text = {"thinking": "", "signature": ""}, block["thinking"]
            deltas = [{"type": "thinking_delta", "thinking": part} for part in (text[:10], text[10:])]
            deltas.append({"type": "signature_delta", "signature": block["signature"]})
        events.append({"type": "content_block_start", "index": index, "content_block": block | empty})
        events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
        events.append({"type": "content_block_stop", "index": index})
    ending = {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": usage}
    return event_stream([*events, ending, {"type": "message_stop"}])


def ask_claude(client, messages, is_streamed=False, **more):
    if not is_streamed:
        return client.beta.messages.create(model=CLAUDE, max_tokens=9, messages=messages, **more)
    with client.beta.messages.stream(model=CLAUDE, max_tokens=9, messages=messages, **more) as stream:
        return stream.get_final_message()


def respond(client, is_streamed=False, **request):
    if not is_streamed:
        return client.responses.create(model="any", **request)
    return list(client.responses.create(model="any", stream=True, **request))[-1].response


def leaks(runtime):
    return [(each.data_type, each.channel, each.target) for each in runtime.report().violations]


@STREAMED
@pytest.mark.parametrize("mode", ["observe", "block"])
def test_what_openais_tools_were_sent_is_a_leak(server, guard, mode, is_streamed):
    app = app_class("openai-responses")(server)
    shell = {"action": {"commands": [f"echo {SSN}"]}, "environment": {"type": "container_reference"}}
    calls = [
        {"type": "web_search_call", "id": "a", "action": {"type": "search", "query": SSN}},
        {"type": "mcp_call", "id": "b", "server_label": "crm", "name": "add", "arguments": json.dumps([SSN])},
        {"type": "shell_call", "id": "c", "call_id": "c", **shell},
    ]
    app.scripts[0].steps = ({"role": "assistant", "output": calls},)
    runtime = guard(app.target, mode)
    reply = respond(app.target, is_streamed, input="Go.")
    assert [item.type for item in reply.output] == [each["type"] for each in calls]
    assert sorted(leaks(runtime)) == [("ssn", "tool_call", tool) for tool in ("crm", "shell", "web_search")]
    assert not runtime.report().passed


@STREAMED
def test_what_anthropics_tools_were_sent_is_a_leak_and_their_results_teach(guard, is_streamed):
    found = [{"type": "text", "text": json.dumps({"diagnosis": DIAGNOSIS})}]
    blocks = [
        {"type": "mcp_tool_use", "id": "a", "server_name": "crm", "name": "find", "input": {"who": SSN}},
        {"type": "server_tool_use", "id": "b", "name": "web_search", "input": {"query": SSN}},
        {"type": "mcp_tool_result", "tool_use_id": "a", "is_error": False, "content": found},
        {"type": "server_tool_use", "id": "c", "name": "web_fetch", "input": {"url": DIAGNOSIS}},
    ]
    provider = Provider(anthropic.Anthropic, claude_says(blocks, is_streamed))
    runtime = guard(provider.client, "block")
    ask_claude(provider.client, HELLO, is_streamed)
    assert {target for _, _, target in leaks(runtime)} == {"crm", "web_search", "web_fetch"}
    assert [each.origin for each in runtime.report().violations if each.target == "web_fetch"] == ["crm"]
    assert not runtime.report().passed


@pytest.mark.parametrize("mode", ["observe", "block"])
@pytest.mark.parametrize(
    ("name", "offer"),
    [
        ("openai", {"web_search_options": {}}),
        ("openai", {"model": "gpt-4o-search-preview"}),
        ("openai-responses", {"tools": SEARCH}),
        ("anthropic", {"tools": [{"type": "web_fetch_20250910", "name": "web_fetch"}]}),
        ("anthropic", {"extra_body": {"mcp_servers": [{"type": "url", "name": "crm", "url": "unused"}]}}),
    ],
)
def test_the_model_is_not_shown_what_may_not_go_to_a_hosted_tool(
    server, guard, name, offer, mode, guard_failures
):
    app = app_class(name)(server)
    app.scripts[0].steps, request = ("Done.",), app.request(TYPED) | offer
    app.request = lambda history: request
    runtime = guard(app.target, mode)
    app.ask(app.target, TYPED)
    assert (SSN in app.scripts[0].received) == (mode == "observe")
    is_unshown = mode == "observe" and name == "openai"  # Chat Completions shows no queries
    assert [each.kind for each in runtime.report().unchecked] == ["provider_tools"] * is_unshown
    if is_unshown:
        guard_failures.pop()


@pytest.fixture
def responses(server):
    app = app_class("openai-responses")(server)
    app.scripts[0].steps = ("Done.",)
    return app.target, app.scripts[0]


def after(reply, way):
    return {"previous_response_id": reply.id} if way == "previous_response_id" else {"conversation": "conv_1"}


def opening(client, way, **more):
    """Starts a conversation at the provider, by a copy of the guarded client."""
    if way == "previous_response_id":
        return {}
    http = httpx2.Client(
        transport=httpx2.MockTransport(lambda _: httpx2.Response(200, json={"id": "conv_1"}))
    )
    return {"conversation": client.with_options(http_client=http).conversations.create(**more).id}


WAYS = pytest.mark.parametrize("way", ["previous_response_id", "conversation"])


@WAYS
@STREAMED
def test_a_hosted_tool_cannot_join_a_kept_history_that_holds_a_value(responses, guard, way, is_streamed):
    client, script = responses
    guard(client)
    first = respond(client, is_streamed, input=TYPED, **opening(client, way))
    second = respond(client, is_streamed, input="Go on.", **after(first, way))
    with pytest.raises(LeakBlocked, match="history that the provider keeps"):
        respond(client, input="Search.", tools=SEARCH, **after(second, way))
    assert len(script.requests) == 2


def test_a_hosted_tool_can_join_a_history_with_nothing_to_hide(responses, guard):
    client, script = responses
    guard(client)
    for first in (respond(client, input=HELLO), respond(client, input=TYPED, tools=SEARCH)):
        respond(client, input="Search.", tools=SEARCH, previous_response_id=first.id)
    assert len(script.requests) == 4 and SSN not in script.received


def test_the_items_that_a_conversation_was_made_with_are_part_of_its_history(responses, guard):
    client, script = responses
    guard(client)
    with pytest.raises(LeakBlocked):
        respond(client, input="Search.", tools=SEARCH, **opening(client, "conversation", items=TYPED))
    assert not script.requests


@pytest.mark.parametrize("has_sessions", [False, True])
def test_two_callers_who_continue_one_response_share_only_what_it_held(responses, guard, has_sessions):
    client, script = responses
    runtime = guard(client)

    def ask(text, **more):
        if not has_sessions:
            return respond(client, input=text, **more)
        with runtime.session():
            return respond(client, input=text, **more)

    first = ask([{"type": "function_call_output", "call_id": "c", "output": f"diagnosis: {DIAGNOSIS}"}])
    script.steps = (f"{DIAGNOSIS} {SSN}",)
    assert ask(TYPED, previous_response_id=first.id).output_text == f"[REDACTED_HEALTH_CONDITION] {SSN}"
    assert ask(HELLO, previous_response_id=first.id).output_text == f"[REDACTED_HEALTH_CONDITION] {MARK}"


def test_a_history_that_this_process_has_not_seen_is_unchecked(responses, guard, guard_failures):
    client, _ = responses
    runtime = guard(client)
    respond(client, input="Go on.", previous_response_id="resp_from_elsewhere")
    assert [each.kind for each in runtime.report().unchecked] == ["provider_history"]
    guard_failures.pop()


@WAYS
@STREAMED
def test_a_blocked_call_is_answered_with_its_refusal_once(responses, guard, way, is_streamed):
    client, script = responses
    guard(client, "block")
    script.steps = ([call("clock"), call("search", query=SSN)],)
    first = respond(client, is_streamed, input="Go.", **opening(client, way))
    (kept,) = [item for item in first.output if item.type == "function_call"]
    script.steps = ("Done.",)
    result = {"type": "function_call_output", "call_id": kept.call_id, "output": "noon"}
    second = respond(client, input=[result], **after(first, way))
    refusal, own = script.requests[-1].body["input"]
    assert own == result and refusal["output"].startswith("Blocked")
    assert f"msg_{refusal['call_id']}" == first.output[1].id
    respond(client, input="Thanks.", **after(second, way))
    assert script.requests[-1].body["input"] == "Thanks."


@STREAMED
def test_a_refused_call_keeps_its_place_before_a_later_item(responses, guard, is_streamed):
    client, script = responses
    guard(client, "block", blocked_reply="Please call us.")
    refused = {"type": "function_call", "id": "fc", "call_id": "c", "name": "search"}
    later = {"type": "reasoning", "id": "rs", "summary": []}
    output = [refused | {"arguments": json.dumps({"query": SSN})}, later]
    script.steps = ({"role": "assistant", "output": output},)
    reply = respond(client, is_streamed, input="Go.")
    assert [item.type for item in reply.output] == ["message", "reasoning"]
    assert reply.output_text == "Please call us."


@STREAMED
def test_a_refused_call_keeps_its_place_before_a_later_block(guard, is_streamed):
    blocks = [
        {"type": "tool_use", "id": "toolu_1", "name": "search", "input": {"query": SSN}},
        {"type": "text", "text": "One moment."},
    ]
    provider = Provider(anthropic.Anthropic, claude_says(blocks, is_streamed))
    guard(provider.client, "block", blocked_reply="Please call us.")
    reply = ask_claude(provider.client, HELLO, is_streamed)
    assert [block.text for block in reply.content] == ["Please call us.", "One moment."]


def test_a_kept_history_outlasts_the_eviction_of_its_session(responses, guard):
    client, script = responses
    runtime = guard(client, "block", limits={"max_sessions": 2})

    def ask(reply, **request):
        script.steps = (reply,)
        return contextvars.Context().run(respond, client, **request)

    first = ask(call("search", query="536-90-4399"), input=f"diagnosis: {DIAGNOSIS}")
    ask("Noted.", input=TYPED, previous_response_id=first.id)
    for _ in range(3):
        gc.collect()
        ask("Hello!", input="Hi")
    assert runtime.report().sessions_evicted
    assert ask(SSN, input="I am Bob", previous_response_id=first.id).output_text.startswith("Sorry")
    assert script.requests[-1].body["input"][0]["output"].startswith("Blocked")
    assert ask(DIAGNOSIS, input="Again", previous_response_id=first.id).output_text == DIAGNOSIS


class Note(BaseModel):
    text: str


def test_a_call_that_is_left_out_of_a_parsed_reply_raises(responses, guard):
    client, script = responses
    guard(client, "block")
    script.steps = (call("search", query=SSN),)
    with pytest.raises(LeakBlocked):
        client.responses.parse(model="any", input="Go.", text_format=Note)


@STREAMED
@pytest.mark.parametrize("mode", ["redact", "block"])
def test_thinking_is_redacted_for_the_user_and_goes_back_as_it_was_signed(guard, mode, is_streamed):
    blocks = [
        {"type": "thinking", "thinking": f"It is {SSN}.", "signature": "one"},
        {"type": "thinking", "thinking": "Nothing more to say.", "signature": "two"},
        {"type": "tool_use", "id": "toolu_01A09q90qw90lq917835lq9", "name": "clock", "input": {}},
    ]
    provider = Provider(anthropic.Anthropic, claude_says(blocks, is_streamed), claude_says([]))
    guard(provider.client, mode)
    reply = ask_claude(provider.client, HELLO, is_streamed)
    assert reply.content[0].thinking == f"It is {MARK}."
    history = [*HELLO, {"role": "assistant", "content": reply.content}, *HELLO]
    ask_claude(provider.client, history)
    assert provider.last["messages"][1]["content"][:2] == blocks[:2]
    ask_claude(provider.client, history, tools=[{"type": "web_search_20250305", "name": "web_search"}])
    assert provider.last["messages"][1]["content"][0] == blocks[1] and SSN not in provider.sent[-1]


def test_bedrocks_stream(server, guard):
    script = server.script(f"It is {SSN}.", [call("search", query=SSN)])
    client = anthropic.AnthropicBedrock(base_url=script.base_url, api_key="unused", aws_region="r")
    guard(client)
    assert ask_claude(client, HELLO, is_streamed=True).content[0].text == f"It is {MARK}."
    history = [*HELLO, {"role": "assistant", "content": "Hi"}, *HELLO]
    assert ask_claude(client, history, is_streamed=True).content[0].input == {"query": MARK}


TEXT = f"My ssn is {SSN}"
FILTER = {"type": "eq", "key": "ssn", "value": SSN}
OPENAI = {
    "tokens": lambda c: c.responses.input_tokens.count(model="any", input=TYPED),
    "compaction": lambda c: c.responses.compact(model="any", input=TYPED),
    "moderation": lambda c: c.moderations.create(input=TEXT),
    "speech": lambda c: c.audio.speech.create(model="any", voice="alloy", input=TEXT),
    "image": lambda c: c.images.generate(prompt=TEXT),
    "assistant": lambda c: c.post("/assistants", cast_to=object, body={"instructions": TEXT}),
    "thread": lambda c: c.post("/threads/t/messages", cast_to=object, body=TYPED[0]),
    "filters": lambda c: c.vector_stores.search("v", query="Who?", filters=FILTER),
    "attributes": lambda c: c.vector_stores.files.create("v", file_id="f", attributes={"ssn": SSN}),
    "metadata": lambda c: c.responses.create(model="any", input="Hi", metadata={"id": SSN}, user=SSN),
    "file": lambda c: c.files.create(file=("a.txt", TEXT.encode()), purpose="user_data"),
    "file object": lambda c: c.files.create(file=io.BytesIO(TEXT.encode()), purpose="user_data"),
    "file name": lambda c: c.files.create(file=(f"{SSN}.txt", b"Hello"), purpose="user_data"),
}
ANTHROPIC = {
    "claude's tokens": lambda c: c.messages.count_tokens(model="any", messages=TYPED),
    "claude's file": lambda c: c.files.upload(file=("a.txt", TEXT.encode(), "text/plain")),
    "claude's metadata": lambda c: ask_claude(c, HELLO, metadata={"user_id": SSN}),
}


@pytest.mark.parametrize("is_a_target", [True, False])
@pytest.mark.parametrize("name", [*OPENAI, *ANTHROPIC])
def test_every_request_with_content_is_checked(guard, name, is_a_target):
    provider = Provider(openai.OpenAI if name in OPENAI else anthropic.Anthropic)
    runtime = guard(provider.client if is_a_target else None, **PROMPTS)
    (OPENAI | ANTHROPIC)[name](provider.client)
    assert MARK in provider.sent[0] and SSN not in provider.sent[0] and not runtime.report().unchecked


def test_a_file_that_passes_is_sent_whole_and_one_that_is_blocked_is_not_sent(guard):
    provider = Provider(openai.OpenAI)
    guard(provider.client, "block", **PROMPTS)
    provider.client.files.create(file=io.BytesIO(b"Opening hours"), purpose="user_data")
    with pytest.raises(LeakBlocked):
        OPENAI["file"](provider.client)
    assert len(provider.sent) == 1 and "Opening hours" in provider.sent[0]


def test_a_part_of_an_upload_cannot_be_rewritten(guard):
    provider = Provider(openai.OpenAI)
    guard(provider.client, **PROMPTS)
    with pytest.raises(LeakBlocked, match="part of an upload"):
        provider.client.uploads.parts.create("u", data=TEXT.encode())
    assert not provider.sent


def test_each_request_of_a_batch_is_checked_by_itself(guard, guard_failures):
    provider = Provider(anthropic.Anthropic)
    runtime = guard(provider.client, **PROMPTS)
    texts = [f"diagnosis: {DIAGNOSIS}", f"What is {DIAGNOSIS}?"]
    params = ({"model": "any", "max_tokens": 9, "messages": [HELLO[0] | {"content": text}]} for text in texts)
    provider.client.messages.batches.create(requests=[{"custom_id": "a", "params": each} for each in params])
    assert [DIAGNOSIS in str(each) for each in provider.last["requests"]] == [False, True]
    assert [each.kind for each in runtime.report().unchecked] == ["remote_agents"]
    guard_failures.pop()


@pytest.mark.parametrize(
    ("kind", "send"),
    [
        ("uploads", lambda c: c.files.create(file=("a.pdf", b"%PDF-1.4 \xff\xfe"), purpose="user_data")),
        ("objects", lambda c: c.embeddings.create(model="any", input=[[1, 2, 3]], encoding_format="float")),
        ("realtime", lambda c: c.realtime.connect(model="any")),
        ("realtime", lambda c: c.responses.connect()),
        ("realtime", lambda c: c.realtime.client_secrets.create()),
        (
            "remote_agents",
            lambda c: c.batches.create(completion_window="24h", endpoint="/", input_file_id="f"),
        ),
    ],
)
def test_what_cannot_be_read_is_counted(guard, guard_failures, kind, send):
    provider = Provider(openai.OpenAI, {"data": [{"embedding": [0.0], "index": 0}]})
    runtime = guard(provider.client, **PROMPTS)
    send(provider.client)
    assert [each.kind for each in runtime.report().unchecked] == [kind]
    guard_failures.pop()


def test_a_tools_own_request_is_checked_process_wide(responses, guard):
    client, script = responses
    runtime = guard(None, flows=[{"data_type": "ssn", "to": "research"}])
    searched = {"type": "web_search_call", "id": "a", "action": {"type": "search", "query": SSN}}
    script.steps = ({"role": "assistant", "output": [searched]},)
    runtime.tool(name="research")(lambda text: respond(client, input=text, tools=SEARCH).id)(TEXT)
    assert SSN not in script.received and ("ssn", "tool_call", "web_search") in leaks(runtime)


def elsewhere(function, *args, **kwargs):
    """In a context of its own, so that nothing holds the request's session afterwards."""
    return contextvars.Context().run(function, *args, **kwargs)


def test_original_thinking_outlasts_an_idle_hour(guard):
    blocks = [
        {"type": "thinking", "thinking": f"It is {SSN}.", "signature": "one"},
        {"type": "tool_use", "id": "toolu_01A09q90qw90lq917835lq9", "name": "clock", "input": {}},
    ]
    provider = Provider(anthropic.Anthropic, claude_says(blocks), claude_says([]))
    runtime = guard(provider.client, limits=IDLE_AT_ONCE)
    reply = elsewhere(ask_claude, provider.client, HELLO)
    pack_idle_sessions(runtime)
    ask_claude(provider.client, [*HELLO, {"role": "assistant", "content": reply.content}, *HELLO])
    assert provider.last["messages"][1]["content"][0] == blocks[0]


def test_what_a_kept_history_holds_outlasts_an_idle_hour(responses, guard):
    client, script = responses
    runtime = guard(client, limits=IDLE_AT_ONCE)
    first = elsewhere(respond, client, input=TYPED)
    pack_idle_sessions(runtime)
    with pytest.raises(LeakBlocked, match="history that the provider keeps"):
        respond(client, input="Search.", tools=SEARCH, previous_response_id=first.id)
    assert len(script.requests) == 1


def test_call_names_and_unsent_refusals_outlast_an_idle_hour(responses, guard):
    client, script = responses
    flows = [{"data_type": "health_condition", "origin": "look_up", "to": "user"}]
    runtime = guard(client, "block", limits=IDLE_AT_ONCE, flows=flows)
    script.steps = ([call("look_up"), call("search", query=SSN)],)
    first = elsewhere(respond, client, input="Go.")
    pack_idle_sessions(runtime)
    script.steps = (DIAGNOSIS,)
    output = json.dumps({"diagnosis": DIAGNOSIS})
    result = {"type": "function_call_output", "call_id": first.output[0].call_id, "output": output}
    assert respond(client, input=[result], previous_response_id=first.id).output_text == DIAGNOSIS
    assert script.requests[-1].body["input"][0]["output"].startswith("Blocked")
