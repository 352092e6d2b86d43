"""The `agentleak` command."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from agentleak_runtime import AgentLeakError, Runtime, __version__
from agentleak_toolkit.proxy import run_proxy

_LOCAL_POLICY = Path("agentleak.yaml")
_CANNOT_START = 2

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)


def _show_version(is_asked: bool) -> None:
    if is_asked:
        typer.echo(__version__)
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """A privacy guard for AI agents."""


@app.command(context_settings={"allow_interspersed_args": False})
def proxy(
    command: Annotated[list[str], typer.Argument(help="The server's command and its arguments, after --.")],
    mode: Annotated[
        str | None, typer.Option(help="observe, redact or block. The default is the policy's.")
    ] = None,
    config: Annotated[
        Path | None,
        typer.Option(
            "--config",
            "--policy",
            help="The policy file. The default is AGENTLEAK_POLICY, else ./agentleak.yaml.",
        ),
    ] = None,
) -> None:
    """Run a stdio MCP server, and guard what its host sends it."""
    if config is None and not os.environ.get("AGENTLEAK_POLICY") and _LOCAL_POLICY.exists():
        config = _LOCAL_POLICY
    try:
        status = run_proxy(Runtime(mode=mode, policy=config), command)
    except AgentLeakError as error:
        print(f"agentleak: {error}", file=sys.stderr)
        raise typer.Exit(_CANNOT_START) from None
    raise typer.Exit(status)
