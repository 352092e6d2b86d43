"""What is sent to the model, and the cache on disk that keeps it."""

from functools import partial

from agentleak_adapters.autogen_classic.console import Reply
from agentleak_adapters.autogen_classic.messages import AGENT, MESSAGE
from agentleak_adapters.kit.faults import Deliberate
from agentleak_adapters.kit.hooks import Call, Steps, hook
from agentleak_adapters.kit.payloads import ALL, Payloads
from agentleak_adapters.kit.schemas import names_of
from agentleak_runtime.decisions import Action
from agentleak_runtime.errors import LeakBlocked
from agentleak_runtime.events import MODEL, Channel
from agentleak_runtime.patching import Hook
from agentleak_runtime.runs import Run

_PROMPT = {"messages": MESSAGE, "prompt": ALL, "context": ALL}


def _create(run: Run, call: Call) -> Steps:
    run.offer(name for config in call.instance._config_list for name in names_of(config.get("tools")))
    check = partial(run.check, Channel.MODEL_INPUT, source=run.agent, target=MODEL)
    decision = Payloads(call.kwargs, _PROMPT).judged(check, as_list=True)
    if decision.action is Action.BLOCK:
        raise Deliberate(LeakBlocked(decision))
    call.kwargs, reply = decision.content, Reply()
    with run.within(reply):
        response = yield
    reply.end()
    return response


def _reply_from_client(run: Run, call: Call) -> Steps:
    try:
        return (yield)
    except LeakBlocked as error:
        run.raise_if_stopped()
        return str(error)


def _cache(run: Run, call: Call) -> Steps:
    """pyautogen 0.2 writes every prompt and reply to `.cache` by default. A redacted entry would be wrong."""
    replies = [choice.message.model_dump() for choice in getattr(call.get(1, "value"), "choices", ())]
    entry = [call.get(0, "key"), *Payloads(replies, MESSAGE).items]
    decision = run.redact(Channel.GENERATED_FILE, entry, "llm_cache")
    return None if decision.rewritten else (yield)


HOOKS = [
    Hook("autogen.oai.client:OpenAIWrapper.create", hook(_create)),
    # `create` has to give a provider's response object. This is the first caller that can give text.
    Hook(f"{AGENT}._generate_oai_reply_from_client", hook(_reply_from_client)),
    Hook("autogen.cache.disk_cache:DiskCache.set", hook(_cache), optional=True),
]
