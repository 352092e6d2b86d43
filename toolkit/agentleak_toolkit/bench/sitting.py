"""One sitting of a benchmark: makes the runs that are still due, and writes the results."""

import json
from contextlib import closing
from pathlib import Path
from typing import Any

from agentleak_runtime.reporting.wording import plural
from agentleak_toolkit.bench.chart import chart
from agentleak_toolkit.bench.journal import Journal, set_aside
from agentleak_toolkit.bench.plan import Plan
from agentleak_toolkit.bench.tables import run_table
from agentleak_toolkit.bench.trials import Outcome
from agentleak_toolkit.bench.workers import outcomes_of
from agentleak_toolkit.options import complain
from agentleak_toolkit.progress import Progress

FILES = {"terminal": "results.txt", "json": "results.json", "svg": "chart.svg"}
_JOURNAL = "runs.jsonl"
_ERRORS_IN_A_ROW = 10


def make_runs(plan: Plan, folder: Path | None, jobs: int, quiet: bool) -> list[Outcome]:
    journal = None
    if folder:
        folder.mkdir(parents=True, exist_ok=True)
        journal = Journal(folder / _JOURNAL, plan.fingerprint())
        for name in FILES.values():  # or an earlier benchmark's would be taken for this one's
            if journal.follows_a_finished_one and (folder / name).exists():
                set_aside(folder / name)
            (folder / name).unlink(missing_ok=True)
    outcomes, trials = list(journal.earlier if journal else ()), list(plan.trials())
    made, failed = {outcome.key for outcome in outcomes}, journal.failed if journal else ()
    # Those that failed come last, or a few that always do would end every sitting at its start.
    due = sorted((trial for trial in trials if trial.key not in made), key=lambda trial: trial.key in failed)
    if made and not quiet:
        complain(f"Going on after {plural(len(made), 'run')}.")
    errors = 0
    with (
        Progress(f"of {len(trials):,} runs", quiet=quiet) as progress,
        closing(outcomes_of(due, plan.setting, jobs)) as coming,
    ):
        for outcome in coming:
            outcomes.append(outcome)
            if journal:
                journal.add(outcome)
            progress.show(len(outcomes))
            if (errors := errors + 1 if outcome.error else 0) >= _ERRORS_IN_A_ROW:
                break
    if journal and not any(outcome.error for outcome in outcomes):
        journal.finish()
    return outcomes


def rendered(results: dict[str, Any], format: str) -> str:
    if format == "json":
        return json.dumps(results, indent=2) + "\n"
    return chart(results) if format == "svg" else "\n".join(run_table(results)).rstrip() + "\n"
