"""The record from which a policy is suggested. It has a JSON line for each distinct flow, and no value."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from agentleak_runtime.model.decisions import Finding
from agentleak_runtime.model.errors import ConfigError
from agentleak_runtime.reporting.advice import is_about_a_stranger
from agentleak_runtime.support import locks

FORMAT, VERSION = "agentleak_record", 1
_MOST_LINES = 100_000


class Recorder:
    """Lines are appended as they come, so processes can share a file. With no path, they stay in memory."""

    def __init__(self, path: Path | None) -> None:
        self._path = path and path.expanduser().absolute()
        self._lock = locks.lock()
        self.lines: dict[str, None] = {}
        try:
            self._append("")
        except OSError as error:
            raise ConfigError(
                f"record: {path} cannot be written ({error.strerror}). Check the path."
            ) from None

    def flows(self, findings: Iterable[Finding], purpose: str | None) -> None:
        """Record where each of these values came from, and where it was sent."""
        for finding in findings:
            if finding.value_id:
                self._add(
                    kind="flow",
                    data_type=finding.data_type,
                    level=finding.level,
                    declared=finding.found_by == "declared",
                    channel=finding.channel,
                    sender=finding.source,
                    recipient=finding.target,
                    argument=finding.argument,
                    origin=finding.origin,
                    origin_channel=finding.origin_channel,
                    purpose=purpose,
                    reach=finding.reach or None,
                    why=finding.why,
                )

    def call(self, agent: str, tool: str, findings: Iterable[Finding]) -> None:
        """Record who called a tool, and whether the call would have given a stranger too much."""
        to_a_stranger = any(is_about_a_stranger(finding.why) for finding in findings)
        self._add(kind="call", agent=agent, tool=tool, to_a_stranger=to_a_stranger)

    def offer(self, tool: str) -> None:
        """Record that a model was offered this tool."""
        self._add(kind="offer", tool=tool)

    def _add(self, **row: Any) -> None:
        line = json.dumps({FORMAT: VERSION, **row})
        with self._lock:
            if line not in self.lines:
                if len(self.lines) >= _MOST_LINES and self._path:
                    self.lines.clear()  # This bounds the memory. A line may then be written twice.
                self._append(f"{line}\n")
                self.lines[line] = None

    def _append(self, text: str) -> None:
        if self._path:
            with self._path.open("a", encoding="ascii") as file:
                file.write(text)
