"""The `tools` key of the policy file, which other guards read too."""

from typing import Annotated

from pydantic import AfterValidator, Field

from agentleak_guards import destinations
from agentleak_runtime.detection import compile_pattern
from agentleak_runtime.model.tools import Reach
from agentleak_runtime.policy import Names, Section


def _checked_pattern(pattern: str) -> str:
    try:
        compile_pattern(pattern)
    except ValueError as error:
        raise ValueError(f"bad regular expression ({error}). Use RE2 syntax.") from None
    return pattern


def _checked_hosts(hosts: tuple[str, ...]) -> tuple[str, ...]:
    for host in hosts:
        name = host.removeprefix("*.")
        if destinations.host_of(name) != name:
            raise ValueError(f"{host!r} is no host. Give one such as example.com or '*.example.com'.")
    return hosts


Hosts = Annotated[Names, AfterValidator(_checked_hosts)]


class Argument(Section):
    pattern: Annotated[str, AfterValidator(_checked_pattern)] | None = None
    choices: tuple[str | bool | int | float, ...] | None = Field(default=None, min_length=1)
    min_length: int = Field(default=0, ge=0)
    max_length: int | None = Field(default=None, ge=0)
    hosts: Hosts | None = None
    email_domains: Hosts | None = None

    def lists_destinations(self, text: str) -> bool:
        """Whether the text is a URL on one of `hosts`, or only addresses at `email_domains`."""
        if self.hosts and (host := destinations.host_of(text)):
            return destinations.is_among(host, self.hosts)
        domains = destinations.mail_domains(text)
        if not domains:
            return False
        return all(destinations.is_among(domain, self.email_domains or ()) for domain in domains)


class Tool(Section):
    agents: Names | None = None
    arguments: dict[str, Argument] = Field(default_factory=dict)
    untrusted: bool = False
    private: bool = False
    reach: Reach | None = None


class ToolSettings(Section):
    tools: dict[str, Tool] = Field(default_factory=dict)
    groups: dict[str, Names] = Field(default_factory=dict)
