"""Audits many runs, one at a time, and sums them up."""

import heapq
import json
import tempfile
from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import IO

from agentleak_runtime import ConfigError, Report, Runtime, Trace
from agentleak_runtime.api.traces import audit
from agentleak_runtime.reporting.analysis import document_of
from agentleak_runtime.reporting.document import Document, Failure, RunSummary
from agentleak_runtime.reporting.formats import render
from agentleak_runtime.reporting.risk import BEST_INCOMPLETE_SCORE, INCOMPLETE, breaches
from agentleak_runtime.reporting.wording import plural, unlabelled

_RUNS_SHOWN, _PROBLEMS_SHOWN = 25, 10


class Audit:
    """Memory does not grow with the runs: it keeps totals and the worst run, and a line for each on disk."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._rows = tempfile.TemporaryFile("w+", encoding="ascii")  # noqa: SIM115
        self._worst: Report | None = None
        self._failures: dict[str, int] = {}
        self._held_weight = 0
        self.runs = self.failed = self.skipped = self.problem_count = 0
        self.problems: list[str] = []

    def add(self, trace: Trace, place: str) -> Report | None:
        try:
            report = audit(self._runtime, trace)
        except ConfigError as error:
            self.refuse(f"{place}: {error}")
            return None
        risk = report.risk
        for unchecked in report.unchecked:
            self.refuse(f"{place}: some of it was not checked, because {unchecked.cause}. {unchecked.advice}")
        if (given := risk.scoring.held_weight) and given < risk.leaked_weight():
            self.refuse(f"{place}: more leaked than the policy says was held. Raise scoring.held_weight.")
        rules = [breach.rule for breach in breaches(risk, report.assertions)]
        self._failures.update((rule, self._failures.get(rule, 0) + 1) for rule in rules)
        score = report.privacy_score, report.risk_index, report.verdict
        row = RunSummary(report.run_id, *score, report.passed, risk.leaked_values(), rules)
        self._rows.write(json.dumps(asdict(row)) + "\n")
        self.runs, self.failed = self.runs + 1, self.failed + (not row.passed)
        self._held_weight += risk.held_weight
        if self._worst is None or (row.passed, row.privacy_score) < (
            self._worst.passed,
            self._worst.privacy_score,
        ):
            self._worst = report
        return report

    def refuse(self, problem: str) -> None:
        self.problem_count += 1
        if len(self.problems) < _PROBLEMS_SHOWN and problem not in self.problems:
            self.problems.append(problem)

    def write(self, format: str, out: IO[str]) -> None:
        document = self._document()
        if format != "json" or self.runs < 2:
            out.write(render(document, format))
            return
        # `runs` is the last key.
        out.write(
            render(replace(document, runs=[]), format).rstrip().removesuffix("}").rstrip().removesuffix("]")
        )
        for number, line in enumerate(self._lines()):
            out.write(f"{',' * bool(number)}\n    {line.strip()}")
        out.write("\n  ]\n}\n")

    def close(self) -> None:
        self._rows.close()

    def _lines(self) -> Iterator[str]:
        self._rows.seek(0)
        yield from self._rows

    def _document(self) -> Document:
        total = self._runtime.report()
        document = document_of(replace(self._worst or total, unused_rules=total.unused_rules))
        if self.runs > 1:
            scoring = total.risk.scoring.model_copy(update={"held_weight": self._held_weight or None})
            summed = replace(total.risk, totals=replace(total.risk.totals, steps=()), scoring=scoring)
            rows = (RunSummary(**json.loads(line)) for line in self._lines())
            of_one_run = unlabelled((self._worst or total).risk.totals.unlabelled)
            notices = [each for each in document.notices if each not in of_one_run]
            document = replace(
                document_of(replace(total, risk=summed)),
                **{
                    part: getattr(document, part)
                    for part in ("findings", "stopped", "allowed", "paths", "timeline")
                },
                notices=notices + unlabelled(total.risk.totals.unlabelled),
                failures=[Failure(rule, f"in {plural(n, 'run')}", []) for rule, n in self._failures.items()],
                run_count=self.runs,
                failed_runs=self.failed,
                shown_run=document.run_id,
                runs=heapq.nsmallest(_RUNS_SHOWN, rows, key=lambda row: (row.passed, row.privacy_score)),
            )
        document.unread = self.problem_count
        document.passed = not (self.failed or self.problem_count)
        if self.problem_count:
            document.verdict = INCOMPLETE
            document.privacy_score = min(document.privacy_score, BEST_INCOMPLETE_SCORE)
        if self.skipped:
            document.notices.append(f"Skipped {plural(self.skipped, 'trace')} with no model or tool in it.")
        return document
