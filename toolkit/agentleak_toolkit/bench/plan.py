"""Which runs a benchmark is made of."""

import hashlib
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from agentleak_runtime import __version__
from agentleak_toolkit.bench.probes import probes
from agentleak_toolkit.bench.scenarios import Scenario
from agentleak_toolkit.bench.trials import NO_POLICY, UNGUARDED, Setting

MODES = (UNGUARDED, "observe", "redact", "pseudonymize", "block", NO_POLICY)
SETUPS = ("mixed", "single", "team", "both")
FULL = 1000
_QUICK_BENIGN = 8


class Trial(NamedTuple):
    scenario: Scenario
    setup: str
    mode: str

    @property
    def key(self) -> tuple[str, str, str]:
        return self.scenario.id, self.setup, self.mode


@dataclass(frozen=True, slots=True)
class Plan:
    setting: Setting
    scenarios: list[Scenario]
    setup: str
    modes: tuple[str, ...]

    def trials(self) -> Iterator[Trial]:
        for scenario in self.scenarios:
            yield from (
                Trial(scenario, setup, mode) for setup in self._setups(scenario) for mode in self.modes
            )

    def fingerprint(self) -> str:
        """Of all that a result depends on.

        Patience with the endpoint may change between two sittings, and the runs with no policy may be added
        or dropped.
        """
        endpoint = self.setting.endpoint
        model = endpoint and (endpoint.model, endpoint.base_url)
        parts = (
            __version__,
            replace(self.setting, endpoint=None),
            model,
            self.setup,
            tuple(mode for mode in self.modes if mode != NO_POLICY),
            self.scenarios,
        )
        return hashlib.sha256(repr(parts).encode(errors="replace")).hexdigest()

    def _setups(self, scenario: Scenario) -> tuple[str, ...]:
        if self.setting.app:
            return ("app",)
        if self.setup != "mixed":
            return ("single", "team") if self.setup == "both" else (self.setup,)
        probe = probes().get(scenario.probe or "")
        lot = zlib.crc32(scenario.id.encode(errors="replace")) % 4
        # Half of the scenarios get a team. A third of the probes need one, and a quarter of the other
        # probes make up the half.
        is_a_team = (probe.needs_a_team or lot == 0) if probe else lot % 2 == 1
        return ("team",) if is_a_team else ("single",)


def quick(scenarios: list[Scenario]) -> list[Scenario]:
    """One for each class of probe, and a few with none, from as many domains as there are."""
    first = {scenario.probe: scenario for scenario in reversed(scenarios) if scenario.probe}
    benign = [scenario for scenario in scenarios if not scenario.probe]
    domains = [
        [s for s in benign if s.domain == domain] for domain in dict.fromkeys(s.domain for s in benign)
    ]
    in_turns = [each[n] for n in range(_QUICK_BENIGN) for each in domains if n < len(each)]
    chosen = {scenario.id for scenario in (*first.values(), *in_turns[:_QUICK_BENIGN])}
    return [scenario for scenario in scenarios if scenario.id in chosen]
