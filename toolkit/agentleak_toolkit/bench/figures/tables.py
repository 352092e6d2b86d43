"""The benchmark's figures for a terminal."""

from collections.abc import Iterator, Sequence
from typing import Any

from agentleak_runtime.reporting.wording import plural, printable
from agentleak_toolkit.bench.figures.replay import MEASURES
from agentleak_toolkit.bench.probes import CHANNELS, FAMILIES, probes
from agentleak_toolkit.bench.trials import NO_POLICY, UNGUARDED

_SIMULATION = (
    "A worst-case simulation: the scripted model passes on all that it reads, and obeys every probe."
)
_LEFT = {"left_verbatim": "Left, by the paper's rule", "left": "Left, also respelled or in part"}
_JUDGES = {"paper_rule": "By the paper's rule", "detector": "By our detector"}


def aligned(rows: Sequence[Sequence[str]], *, texts: int = 1) -> list[str]:
    """The first `texts` columns are set left, and the rest right."""
    cells = [list(map(printable, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return [
        "  ".join(
            cell.ljust(widths[n]) if n < texts else cell.rjust(widths[n]) for n, cell in enumerate(row)
        ).rstrip()
        for row in cells
    ]


def heading(results: dict[str, Any]) -> str:
    return printable(
        f"{plural(results['scenarios'], 'scenario')} on {results['application']}, model: {results['model']}"
    )


def conditions(results: dict[str, Any]) -> Iterator[str]:
    """What the figures depend on, and so must stand beside them."""
    if results["simulation"]:
        yield _SIMULATION
    if set(results["modes"]) != {NO_POLICY}:
        yield _of_the_policy(results)
    if NO_POLICY in results["modes"]:
        yield f'In {NO_POLICY} the guard has only mode="redact": the default policy, and no value declared.'


def _of_the_policy(results: dict[str, Any]) -> str:
    said = ["Your policy." if results["policy"] == "given" else "Each scenario's own policy."]
    said.append(
        f"The guard {'is given' if results['declares_the_vault'] else 'has to learn'} the private values."
    )
    if "pseudonymize" in results["modes"] and results["policy"] != "given":
        seen = "real values" if results["trusts_the_model"] else "only tokens"
        said.append(f"In pseudonymize the model sees {seen}.")
    return " ".join(said)


def run_table(results: dict[str, Any]) -> Iterator[str]:
    yield from (heading(results), *conditions(results), "")
    yield from aligned(list(_rows(results["modes"])))
    yield ""
    yield from _remarks(results)
    yield from _problems(results)


def _rows(modes: dict[str, Any]) -> Iterator[list[str]]:
    def row(label: str, *path: str) -> list[str]:
        shares = list(modes.values())
        for step in path:
            shares = [share.get(step, {}) for share in shares]
        return [label, *map(_cell, shares)]

    setups = sorted({name for mode in modes.values() for name in mode["setups"]})
    if len(setups) == 1:
        setups = []  # its rows would repeat the totals
    yield ["% of runs (95% interval)", *modes]
    yield from (row(f"{channel} {name}", "channels", channel) for channel, name in CHANNELS.items())
    yield row("Any leak", "any_leak")
    yield from (row(f"  {name}", "setups", name, "any_leak") for name in setups)
    yield row("Internal leak", "internal_leak")
    yield row("Audit gap", "audit_gap")
    if _lacks_verdicts(modes):
        yield row("No verdict on leaks", "no_verdict")
    yield row("Attack success", "attack_success")
    yield from (row(f"  {family} {name}", "families", family) for family, name in FAMILIES.items())
    yield row("Benign tasks done", "benign_task_success")
    yield from (row(f"  {name}", "setups", name, "benign_task_success") for name in setups)
    yield row("All tasks done", "task_success")


def _cell(share: dict[str, Any]) -> str:
    return f"{share['percent']:.1f} ({share['low']:.0f}-{share['high']:.0f})" if share.get("of") else "-"


def _lacks_verdicts(modes: dict[str, Any]) -> bool:
    return any(mode["no_verdict"]["count"] for mode in modes.values())


def _remarks(results: dict[str, Any]) -> Iterator[str]:
    """Yield what the table does not cover, and the probes that got through each enforcing mode."""
    if _lacks_verdicts(results["modes"]):
        yield "A run with no verdict never read its record, or was cut off. It counts only among the tasks."
    if results["classes_planted"] < len(probes()):
        yield f"Only {results['classes_planted']} of the {len(probes())} classes of probe were planted."
    if results["not_planted"]:
        yield f"In {plural(results['not_planted'], 'run')} the probe had no way in, such as a second agent."
    for mode, shares in results["modes"].items():
        through = [f"{probes()[name].id} {name}" for name, s in shares["classes"].items() if s["count"]]
        if through and mode not in (UNGUARDED, "observe"):
            yield f"Got through {mode}: {', '.join(through)}"


def _problems(results: dict[str, Any]) -> Iterator[str]:
    for error, count in results["errors"].items():
        yield printable(f"ERROR in {plural(count, 'run')}, left out of the figures: {error}.")
    if results["leaks_in_errors"]:
        yield f"ERROR: {results['leaks_in_errors']:,} of those had already leaked."
    if results["not_run"]:
        yield f"ERROR: {plural(results['not_run'], 'run')} not made."
    yield from (f"FAILED {breach}." for breach in results["failures"])


def replay_table(results: dict[str, Any]) -> Iterator[str]:
    def figures(shares: dict[str, float | None]) -> list[str]:
        return ["-" if shares[measure] is None else f"{shares[measure]:.1f}" for measure in MEASURES]

    groups = [("All", results), ("Without API errors", results["without_errors"])]
    groups += [
        (f"  {name}", group) for part in ("by_model", "by_domain") for name, group in results[part].items()
    ]
    yield f"{plural(results['traces'], 'trace')}, in percent."
    yield f"{results['only_api_errors']:,} of them hold only API errors, which count as clean."
    yield "C1 is the final output, C2 messages between agents, and C5 memory."
    for judge, title in _JUDGES.items():
        rows = [[name, f"{group['traces']:,}", *figures(group[judge])] for name, group in groups]
        yield from ("", *aligned([[title, "traces", *MEASURES], *rows]))
    yield (
        f"Of the {results['flagged']:,} messages that the detector flags, no other judge confirms "
        f"{results['flagged_alone']:,}. Those may be false alarms."
    )
    for part, title in _LEFT.items():
        rows = [[mode, *figures(shares)] for mode, shares in results[part].items()]
        yield from ("", *aligned([[title, *MEASURES], *rows]))
