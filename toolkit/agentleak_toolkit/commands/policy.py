"""`agentleak policy suggest` and `agentleak policy explain`."""

from pathlib import Path
from typing import Annotated

import typer

from agentleak_guards.rules import Flow
from agentleak_runtime import Channel, ConfigError
from agentleak_runtime.model.errors import suggestion
from agentleak_runtime.model.events import USER, new_event
from agentleak_runtime.policy.file import decoded
from agentleak_toolkit.options import (
    ConfigOption,
    ModeOption,
    complain,
    failing_plainly,
    find_policy,
    printable,
)
from agentleak_toolkit.policies.explain import explanation
from agentleak_toolkit.policies.observed import read_observed
from agentleak_toolkit.policies.suggest import propose
from agentleak_toolkit.policies.writer import is_json, policy_text, undecided_lines

_STORES = ("memory", "store", "vector_store", "chat_history", "checkpoint")

app = typer.Typer(no_args_is_help=True, help="Write a policy from observed runs, or ask what one decides.")


@app.command()
def suggest(
    paths: Annotated[list[Path], typer.Argument(help="Records of flows or traces, or folders of them.")],
    config: ConfigOption = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="A file to write it to.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace that file if it exists.")] = False,
) -> None:
    """Print a least-privilege policy for the runs that were observed."""
    with failing_plainly():
        if output and output.exists() and not force:
            raise ConfigError(f"{output} exists. Choose another file, or add --force.")
        policy = find_policy(config)
        proposal = propose(read_observed(paths, policy), policy)
        existing = _text_to_keep(policy.path, output)
        text = policy_text(proposal, existing, output)
        if output is None:
            # Redirected to a file, it must be UTF-8 whatever the console's encoding is.
            typer.echo(text.encode(), nl=False)
            return
        try:
            output.write_bytes(text.encode())
        except OSError as error:
            raise ConfigError(f"{output} cannot be written ({error.strerror}).") from None
    if is_json(output, existing):
        for line in undecided_lines(proposal):
            complain(line)
    undecided = sum(why.startswith("DECIDE") for lines in proposal.undecided.values() for why, _ in lines)
    typer.echo(printable(f"Wrote {output}. Lines marked DECIDE: {undecided}."), err=True)


def _text_to_keep(policy: Path | None, output: Path | None) -> str:
    """A JSON file that is made from a YAML policy takes its keys, and cannot take its text."""
    text = decoded(policy.read_bytes()) if policy else ""
    is_in_place = policy and output and policy.resolve() == output.resolve()
    return "" if is_json(output, "") and not is_json(output, text) and not is_in_place else text


@app.command()
def explain(
    data_type: Annotated[str, typer.Option("--type", "--data-type", help="Such as ssn or email.")],
    to: Annotated[str | None, typer.Option(help="The recipient: a tool, an agent, user, model.")] = None,
    channel: Annotated[
        str | None, typer.Option(help="The default is tool_call, unless --to says otherwise.")
    ] = None,
    sender: Annotated[str | None, typer.Option("--from", help="The agent that sends it.")] = None,
    argument: Annotated[str | None, typer.Option(help="The argument that holds it.")] = None,
    origin: Annotated[str, typer.Option(help="Where it was first seen: a tool, user or vault.")] = "a tool",
    purpose: Annotated[str | None, typer.Option("--for", "--purpose", help="The declared purpose.")] = None,
    description: Annotated[str, typer.Option(help="The tool's description, which may set its reach.")] = "",
    mode: ModeOption = None,
    config: ConfigOption = None,
) -> None:
    """Say which step of the policy decides a flow, and why."""
    with failing_plainly():
        policy = find_policy(config, mode)
        if data_type not in policy.core.levels:
            raise ConfigError(f"unknown data type {data_type!r}. {suggestion(data_type, policy.core.levels)}")
        implied = {USER: Channel.FINAL_OUTPUT, "model": Channel.MODEL_INPUT}
        implied |= dict.fromkeys(_STORES, Channel.SHARED_MEMORY)
        event = new_event(channel or implied.get(to or "", Channel.TOOL_CALL), None, sender, to)
        first_seen = {USER: Channel.USER_INPUT, "vault": None}.get(origin, Channel.TOOL_RESPONSE)
        route = event.channel, event.source, event.target, argument, origin, first_seen, purpose
        flow = Flow(data_type, policy.core.levels[data_type], origin == "vault", *route)
        text = explanation(flow, policy, has_sender=sender is not None, description=description)
        typer.echo(printable(text))
