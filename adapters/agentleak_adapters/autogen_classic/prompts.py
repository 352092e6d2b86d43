"""The check of what goes to a model, which depends on the tools that its provider runs."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from agentleak_adapters.kit.payloads import Payloads, Spec
from agentleak_adapters.kit.prompts import prompt_check
from agentleak_adapters.kit.providers.hosted import as_unshown_tools, hosted_in_request, hosted_tools
from agentleak_adapters.kit.schemas import names_of
from agentleak_runtime.instrument.runs.run import Run
from agentleak_runtime.model.decisions import Decision

_GOOGLE_SEARCH = "prebuilt_google_search"  # the Gemini client offers Google's search for a function so named


@dataclass(frozen=True, slots=True)
class Request:
    """The mark of a call to a model."""

    hosted_tools: tuple[str, ...]


def request_with(configs: Iterable[dict[str, Any]]) -> Request:
    """Any of the configurations may be the one that answers."""
    names: list[str] = []
    for config in configs:
        own = [*hosted_in_request(config)]
        own += hosted_tools([{"type": name} for name in config.get("built_in_tools") or ()])
        if _GOOGLE_SEARCH in names_of(config.get("tools")):
            own.append("web_search")
        names += own if str(config.get("api_type")).startswith("responses") else as_unshown_tools(own)
    return Request(tuple(dict.fromkeys(names)))


def check_prompt(run: Run, content: Any, spec: Spec, instructions: tuple[str, ...] = ()) -> Decision:
    request = run.innermost(Request) or Request(())
    check = prompt_check(run, request.hosted_tools, instructions)
    return Payloads(content, spec).judged(check, as_list=True)
