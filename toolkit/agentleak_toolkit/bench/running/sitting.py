"""One sitting of a benchmark: makes the runs that no earlier, interrupted sitting has made."""

from contextlib import closing
from pathlib import Path

from agentleak_runtime.reporting.wording import plural
from agentleak_toolkit.bench.figures.formats import FILES
from agentleak_toolkit.bench.plan import Plan, Trial
from agentleak_toolkit.bench.running.journal import Journal, set_aside
from agentleak_toolkit.bench.running.workers import outcomes_of
from agentleak_toolkit.bench.trials import Outcome
from agentleak_toolkit.options import complain
from agentleak_toolkit.progress import Progress

_JOURNAL = "runs.jsonl"
_ERRORS_IN_A_ROW = 10


def make_runs(plan: Plan, folder: Path | None, jobs: int, quiet: bool) -> list[Outcome]:
    """Return the outcomes of this sitting and of earlier ones. With no folder, nothing is kept."""
    journal = _open_journal(folder, plan) if folder else None
    trials = list(plan.trials())
    outcomes = [each for each in journal.earlier if each.mode in plan.modes] if journal else []
    due = _still_due(trials, journal) if journal else trials
    if outcomes and not quiet:
        complain(f"Going on after {plural(len(outcomes), 'run')}.")
    errors_in_a_row = 0
    with (
        Progress(f"of {len(trials):,} runs", quiet=quiet) as progress,
        closing(outcomes_of(due, plan.setting, jobs)) as coming,
    ):
        for outcome in coming:
            outcomes.append(outcome)
            if journal:
                journal.add(outcome)
            progress.show(len(outcomes))
            errors_in_a_row = errors_in_a_row + 1 if outcome.error else 0
            if errors_in_a_row >= _ERRORS_IN_A_ROW:
                break
    if journal and not any(outcome.error for outcome in outcomes):
        journal.finish()
    return outcomes


def _open_journal(folder: Path, plan: Plan) -> Journal:
    """Open the folder's journal, and clear away old results, which could be taken for this benchmark's."""
    folder.mkdir(parents=True, exist_ok=True)
    journal = Journal(folder / _JOURNAL, plan.fingerprint())
    for name in FILES.values():
        if journal.follows_a_finished_one and (folder / name).exists():
            set_aside(folder / name)
        (folder / name).unlink(missing_ok=True)
    return journal


def _still_due(trials: list[Trial], journal: Journal) -> list[Trial]:
    made = {outcome.key for outcome in journal.earlier}
    due = [trial for trial in trials if trial.key not in made]
    # Trials that failed before come last. Otherwise a few that always fail would end every sitting early.
    return sorted(due, key=lambda trial: trial.key in journal.failed)
