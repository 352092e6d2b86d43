"""Every run in some files and folders, with its format detected."""

import itertools
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agentleak_runtime import ConfigError, Trace
from agentleak_runtime.recording import FORMAT as RECORD
from agentleak_toolkit.reading.events import own_trace, papers_trace
from agentleak_toolkit.reading.exports import spans_in
from agentleak_toolkit.reading.files import files_in, objects_in
from agentleak_toolkit.reading.spool import Spool

_NO_CONTENT = (
    "no span holds a prompt, a tool call or a result in OpenInference, GenAI or OpenLLMetry attributes. "
    "Turn on your instrumentor's content capture, such as "
    "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY."
)
_UNKNOWN = (
    "not a trace. Expected `events`, the paper's `channel_messages`, or an OTLP, Tempo or Jaeger export. "
    "`agentleak schema trace` shows the first."
)


@dataclass(frozen=True, slots=True)
class Problem:
    """Something that could not be read. The rest still is."""

    message: str


@dataclass(frozen=True, slots=True)
class Skipped:
    """A trace that holds no agent's work, in an export whose others do."""


Item = Trace | Problem | Skipped | dict[str, Any]
"""A dictionary is a line of a record of flows."""


def read_runs(paths: list[Path], on_read: Callable[[int], object] = int) -> Iterator[tuple[str, Item]]:
    with closing(Spool()) as spool:
        exports: dict[Path, None] = {}
        objects = itertools.count(1)
        for file in files_in(paths):
            count = 0
            try:
                for place, document in objects_in(file):
                    count += 1
                    on_read(next(objects))
                    if (item := _read(document, file, count, spool, place)) is None:
                        exports[file] = None
                    else:
                        yield place, item
                if not count:
                    yield str(file), Problem(f"{file} is empty, so there is nothing to judge.")
            except ConfigError as error:
                yield str(file), Problem(str(error))
        if exports:
            yield from _spooled(
                spool, ", ".join(map(str, list(exports)[:3])) + " and more" * (len(exports) > 3)
            )


def _read(document: Any, file: Path, number: int, spool: Spool, place: str) -> Item | None:
    """None for spans, which have to wait for the rest of their trace."""
    name = file.name.partition(".")[0] + f"-{number}" * (number > 1)
    try:
        if not isinstance(document, dict):
            raise ConfigError(_UNKNOWN)
        if RECORD in document:
            return document
        if document.get("report") == "agentleak":
            raise ConfigError("this is a report, not a trace. Keep reports in a folder of their own.")
        if "channel_messages" in document:
            return papers_trace(document, name)
        if (spans := spans_in(document)) is not None:
            for span in spans:
                spool.add(span)
            return None
        if "events" in document:
            return own_trace(document, name)
        raise ConfigError(_UNKNOWN)
    except ConfigError as error:
        return Problem(f"{place}: {error}")
    except (AttributeError, KeyError, TypeError, ValueError, OverflowError, RecursionError) as error:
        return Problem(f"{place}: a part of it is missing or of the wrong type ({type(error).__name__}).")


def _spooled(spool: Spool, place: str) -> Iterator[tuple[str, Item]]:
    has_a_run = False
    for run, is_agents in spool.runs():
        if run._events:
            has_a_run = True
            yield place, run
        else:
            yield place, Problem(f"{place}: in one of its traces, {_NO_CONTENT}") if is_agents else Skipped()
            has_a_run |= is_agents
    if not has_a_run:
        yield place, Problem(f"{place}: {_NO_CONTENT}")
