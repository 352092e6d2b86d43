"""A name can turn out to hold a value only after its crossing was recorded."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from agentleak_runtime.decisions import Finding
from agentleak_runtime.reporting.ledger import Totals, Violation

Named = TypeVar("Named", Finding, Violation)


def clean_names(totals: Totals, clean: Callable[[str], str]) -> None:
    """Cleans each name again, by all that the session knows now."""
    findings = [f for step in totals.steps for f in step.findings]
    names = {name for step in totals.steps for name in (step.source, step.target)}
    names.update(name for f in findings for name in (f.origin, f.path, f.argument or ""))
    names.update(name for v in totals.violations for name in (v.source, v.target, v.origin))
    if not (changed := {name: safe for name in names if (safe := clean(name)) != name}):
        return

    def renamed(item: Named) -> Named:
        fields = {
            name: getattr(item, name, None) for name in ("source", "target", "origin", "path", "argument")
        }
        changes = {name: changed[old] for name, old in fields.items() if old in changed}
        return replace(item, **changes, remedy="") if changes else item  # type: ignore[arg-type]

    totals.violations = {renamed(violation): count for violation, count in totals.violations.items()}
    totals.steps = tuple(
        step._replace(
            source=changed.get(step.source, step.source),
            target=changed.get(step.target, step.target),
            findings=tuple(map(renamed, step.findings)),
        )
        for step in totals.steps
    )
