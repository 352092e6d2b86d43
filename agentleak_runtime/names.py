"""Names and keys come from the application or the model, so they may hold a value too."""

from contextlib import suppress
from functools import lru_cache

from agentleak_runtime.decisions import Finding
from agentleak_runtime.detection.reading import Reader, Reading
from agentleak_runtime.rewriting import marked
from agentleak_runtime.state import State
from agentleak_runtime.walker import Leaf, Path

_LONGEST = 200


class Names:
    """Used under the session's lock."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._read_once = lru_cache(maxsize=1024)(self._read)

    def safe(self, name: str, state: State) -> str:
        version = state.knowledge.vault.version
        known = state.safe_names.get(name)
        if known is None or -1 != known[0] != version:
            reading = self._read_once(name) if len(name) <= _LONGEST else self._read(name)
            found = state.knowledge.peek(reading)
            safe = (marked(reading.leaves, found)[0] if found else name)[:_LONGEST]
            if not safe.isprintable():  # it will be shown in terminals
                safe = "".join(c if c.isprintable() else " " for c in safe).strip()
            if len(state.safe_names) > 1024:
                state.safe_names.clear()
            known = state.safe_names[name] = version, safe
        return known[1]

    def spoiled(self, names: set[str], state: State) -> dict[str, str]:
        """Those that are no longer safe, each as it must be shown now."""
        together = "\n".join(sorted(names))
        with suppress(Exception):  # detection is failing, which a decision has said already
            if state.knowledge.peek(
                self._read_once(together) if len(together) < 2000 else self._read(together)
            ):
                return {name: safe for name in names if (safe := self.safe(name, state)) != name}
        return {}

    def make_safe(self, placed: list[tuple[Finding, Path]], state: State) -> None:
        """For the findings of one crossing."""
        first, safe = placed[0][0], self.safe
        route = safe(first.source, state), safe(first.target, state), safe(first.session_id, state)
        for finding, path in placed:
            finding.source, finding.target, finding.session_id = route
            if finding.origin_channel is not None:
                finding.origin = safe(finding.origin, state)
            if path:
                steps = (f"[{s}]" if isinstance(s, int) else f".{safe(s, state)}" for s in path)
                finding.path = "".join(steps).removeprefix(".")
                finding.argument = finding.argument and safe(finding.argument, state)

    def _read(self, name: str) -> Reading:
        return self._reader.read([Leaf(name, ())], learning=False)
