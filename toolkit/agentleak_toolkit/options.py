"""What the commands share: finding the policy, and failing with a message."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from agentleak_runtime import AgentLeakError, Policy
from agentleak_runtime.policy import POLICY_VARIABLE, resolve

_LOCAL_POLICY = Path("agentleak.yaml")
_CANNOT_RUN = 2

ModeOption = Annotated[
    str | None, typer.Option(help="observe, redact, pseudonymize or block. The default is the policy's.")
]
ConfigOption = Annotated[
    Path | None,
    typer.Option(
        "--config",
        "--policy",
        help="The policy file. The default is AGENTLEAK_POLICY, else ./agentleak.yaml.",
    ),
]


def find_policy(config: Path | None, mode: str | None = None) -> Policy:
    if config is None and not os.environ.get(POLICY_VARIABLE) and _LOCAL_POLICY.exists():
        config = _LOCAL_POLICY
    return resolve(config, {"mode": mode})


def printable(text: str) -> str:
    return "".join(c if c.isprintable() or c == "\n" else " " for c in text)


@contextmanager
def failing_plainly() -> Iterator[None]:
    try:
        yield
    except AgentLeakError as error:
        typer.echo(printable(f"agentleak: {error}"), err=True)
        raise typer.Exit(_CANNOT_RUN) from None
