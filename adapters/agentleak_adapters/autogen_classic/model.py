"""What is sent to the model."""

from agentleak_adapters.autogen_classic.console import Reply
from agentleak_adapters.autogen_classic.messages import AGENT, MESSAGE
from agentleak_adapters.autogen_classic.prompts import check_prompt, request_with
from agentleak_adapters.autogen_classic.responses import cover_client
from agentleak_adapters.kit.faults import Deliberate
from agentleak_adapters.kit.hooks import Call, Steps, hook
from agentleak_adapters.kit.payloads import ALL
from agentleak_adapters.kit.providers.messages import message_spec
from agentleak_adapters.kit.schemas import names_of
from agentleak_runtime.instrument.patching import Hook
from agentleak_runtime.instrument.runs.run import Run
from agentleak_runtime.instrument.runs.side_crossings import note_offered_tools
from agentleak_runtime.model.decisions import Action, LeakBlocked
from agentleak_runtime.model.instructions import instructions_in

_PROMPT = {"messages": MESSAGE, "prompt": ALL, "input": message_spec, "context": ALL}


def _create(run: Run, call: Call) -> Steps:
    offered = (name for config in call.instance._config_list for name in names_of(config.get("tools")))
    note_offered_tools(run, offered)
    configs = [{**call.kwargs, **config} for config in call.instance._config_list]
    for client, config in zip(call.instance._clients, configs, strict=False):
        cover_client(run, client, config)
    reply = Reply()
    with run.within(request_with([call.kwargs, *configs]), reply) as requesting:
        decision = check_prompt(requesting, call.kwargs, _PROMPT, instructions_in(call.kwargs))
        if decision.action is Action.BLOCK:
            raise Deliberate(LeakBlocked(decision))
        call.kwargs = decision.content
        response = yield
    reply.end()
    return response


def _reply_from_client(run: Run, call: Call) -> Steps:
    try:
        return (yield)
    except LeakBlocked:
        run.invocation.raise_if_stopped()
        return run.blocked_reply


HOOKS = [
    Hook("autogen.oai.client:OpenAIWrapper.create", hook(_create)),
    # `create` has to give a provider's response object. This is the first caller that can give text.
    Hook(f"{AGENT}._generate_oai_reply_from_client", hook(_reply_from_client)),
]
