"""A request to the model, and what its reply shows of the tools that the provider has run."""

from operator import is_not
from typing import Any

from agentleak_adapters.adk.events import PROMPT
from agentleak_adapters.adk.tools import STEERING
from agentleak_adapters.kit.hooks import Call, Steps
from agentleak_adapters.kit.payloads import ALL, Payloads, with_fields
from agentleak_adapters.kit.prompts import checked_prompt
from agentleak_adapters.kit.providers.hosted import hosted_in_request
from agentleak_adapters.kit.streams import StreamSteps
from agentleak_runtime.instrument.runs.run import Run
from agentleak_runtime.instrument.runs.side_crossings import report_crossed
from agentleak_runtime.model.events import Channel

_BY_TOOL_TYPE = {
    "GOOGLE_SEARCH_WEB": "web_search",
    "GOOGLE_SEARCH_IMAGE": "web_search",
    "URL_CONTEXT": "web_fetch",
    "GOOGLE_MAPS": "google_maps",
    "FILE_SEARCH": "file_search",
}
_RETRIEVED = {"grounding_chunks": {"retrieved_context": {"text": ALL}}}


def generate_content(run: Run, call: Call) -> StreamSteps:
    """Gemini makes its context cache inside this call, from the request as it is left here."""
    request = call.get(0, "llm_request")
    config = request.config
    tools = [tool for name, tool in request.tools_dict.items() if name not in STEERING]
    hosted = hosted_in_request({"model": request.model, "tools": config.tools})
    prompt = [config.system_instruction, *request.contents]
    instruction, *contents = checked_prompt(run, prompt, PROMPT, tools, hosted, [config.system_instruction])
    if any(map(is_not, [instruction, *contents], prompt)):
        config = with_fields(config, {"system_instruction": instruction})
        call.set(0, "llm_request", with_fields(request, {"contents": contents, "config": config}))
    if config.cached_content and not request.cache_config:
        run.count_unchecked(
            "provider_history",
            "a request names cached content that Google keeps",
            "Let ADK make the cache, with the app's context_cache_config",
        )
    yield _HostedCalls(run, runs_code="code_execution" in hosted)
    return None


def fetched_urls(run: Run, call: Call) -> Steps:
    """ADK leaves these out of the response that it makes of Gemini's."""
    for candidate in call.get(0, "generate_content_response").candidates or ():
        metadata = candidate.url_context_metadata
        for each in (metadata and metadata.url_metadata) or ():
            _report(run, "web_fetch", each.retrieved_url)
    return (yield)


class _HostedCalls:
    """Without `runs_code`, the code in a reply is for one of ADK's executors, and is judged as it is run."""

    def __init__(self, run: Run, *, runs_code: bool) -> None:
        self._run, self._runs_code = run, runs_code

    def feed(self, response: Any) -> list[Any]:
        for part in (response.content and response.content.parts) or ():
            self._read_part(part)
        if grounding := response.grounding_metadata:
            for query in (*(grounding.web_search_queries or ()), *(grounding.image_search_queries or ())):
                _report(self._run, "web_search", query)
            for query in grounding.retrieval_queries or ():
                _report(self._run, "file_search", query)
            if retrieved := Payloads(grounding, _RETRIEVED).items:
                self._run.learn(retrieved, "file_search")
        return [response]

    def close(self) -> list[Any]:
        return []

    def _read_part(self, part: Any) -> None:
        if part.executable_code and self._runs_code:
            _report(self._run, "code_execution", part.executable_code.code)
        if part.code_execution_result:
            self._run.learn(part.code_execution_result.output, "code_execution")
        if part.tool_call:
            _report(self._run, _name_of(part.tool_call), part.tool_call.args)
        if part.tool_response:
            self._run.learn(part.tool_response.response, _name_of(part.tool_response))


def _name_of(call_or_response: Any) -> str:
    tool_type = getattr(call_or_response.tool_type, "value", "")
    return _BY_TOOL_TYPE.get(tool_type) or getattr(call_or_response, "tool_name", None) or "tool"


def _report(run: Run, tool: str, sent: Any) -> None:
    """A streamed reply comes in pieces and then whole, so each call is noted as it is reported."""
    reported = run.invocation.held.setdefault(_report, set())
    if sent and (key := (run.agent, tool, repr(sent))) not in reported:
        reported.add(key)
        report_crossed(run, Channel.TOOL_CALL, sent, run.agent, tool)
