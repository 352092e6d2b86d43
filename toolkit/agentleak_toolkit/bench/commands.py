"""`agentleak bench`. Each command imports its work itself, so that other commands start quickly."""

import json
import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from agentleak_runtime import ConfigError, Policy
from agentleak_toolkit.options import CANNOT_RUN, complain, failing_plainly
from agentleak_toolkit.progress import Progress

if TYPE_CHECKING:
    from agentleak_toolkit.bench.plan import Plan
    from agentleak_toolkit.bench.trials import Outcome

app = typer.Typer(no_args_is_help=True, help="The AgentLeak benchmark, with and without the guard.")

_PAST_A_THRESHOLD = 1
_INTERRUPTED = 130

Quick = Annotated[bool, typer.Option("--quick", help="The benchmark: each probe once, and 8 benign tasks.")]
Full = Annotated[bool, typer.Option("--full", help="The benchmark: all 1,000 scenarios.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Say what the benchmark would run, and stop.")]
Seed = Annotated[int, typer.Option(help="Of the generated scenarios.")]
Quiet = Annotated[bool, typer.Option("--quiet", "-q", help="Print no progress.")]
Percent = Annotated[float | None, typer.Option(min=0, max=100, help="In percent. Exit with 1 past it.")]


@app.command()
def run(
    quick: Quick = False,
    full: Full = False,
    dry_run: DryRun = False,
    count: Annotated[int | None, typer.Option(min=1, help="So many scenarios.")] = None,
    seed: Seed = 1,
    scenarios: Annotated[
        list[Path] | None, typer.Option(help="A file or folder of ours, or the paper's.")
    ] = None,
    framework: Annotated[
        str | None, typer.Option(help="langgraph, autogen, autogen-classic or crewai.")
    ] = None,
    own_app: Annotated[
        str | None, typer.Option("--app", help="Your own application, as module:factory.")
    ] = None,
    setup: Annotated[str, typer.Option(help="single, team, both, or mixed: one of the two each.")] = "mixed",
    mode: Annotated[
        list[str] | None, typer.Option(help="unguarded, modes, or no-policy. The default is all.")
    ] = None,
    config: Annotated[
        Path | None, typer.Option("--config", "-c", help="A policy, in place of each scenario's.")
    ] = None,
    trust_model: Annotated[
        bool, typer.Option("--trust-model", help="In pseudonymize, show it real values.")
    ] = False,
    no_vault: Annotated[
        bool, typer.Option("--no-vault", help="Declare no values: the guard learns them.")
    ] = False,
    model: Annotated[str | None, typer.Option(help="A real model, in place of the scripted one.")] = None,
    base_url: Annotated[
        str | None, typer.Option(help="The default is OPENAI_BASE_URL, else OpenAI's.")
    ] = None,
    api_key_env: Annotated[str, typer.Option(help="The variable that holds the key.")] = "OPENAI_API_KEY",
    retries: Annotated[int, typer.Option(min=0, max=8, help="Of each call to the model.")] = 5,
    timeout: Annotated[float, typer.Option(min=0.1, help="Seconds, for each try.")] = 120,
    jobs: Annotated[int | None, typer.Option("--jobs", "-j", min=1, max=61, help="Runs at a time.")] = None,
    max_leak_rate: Percent = None,
    min_task_success: Percent = None,
    format: Annotated[str, typer.Option("--format", "-f", help="terminal, json or svg.")] = "terminal",
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A folder for results and resuming.")
    ] = None,
    quiet: Quiet = False,
) -> None:
    """Run scenarios and probes. Exits with 1 past a threshold, and 2 if any run ended in an error."""
    from agentleak_toolkit.bench import frameworks, options, plan
    from agentleak_toolkit.bench.figures import formats, results
    from agentleak_toolkit.bench.trials import Setting

    with failing_plainly():
        if sum([quick, full, count is not None]) > 1 or (own_app and (framework or setup != "mixed")):
            raise ConfigError(
                "give one of --quick, --full and --count; and with --app, no --framework or --setup."
            )
        if config and trust_model:
            raise ConfigError(
                "--trust-model changes the scenarios' own policies. With --config, leave it out."
            )
        folder = options.results_folder(output, model)
        options.one_of("format", format, tuple(formats.FILES))
        modes = options.modes(mode)
        setting = Setting(
            framework=None if own_app else frameworks.choose(framework),
            app=own_app,
            endpoint=options.endpoint(model, base_url, api_key_env, retries, timeout),
            trusts_the_model=trust_model,
            policy=Policy.load(config).core.keys if config else None,
            declares_the_vault=not (no_vault or config),
        )
        chosen = options.scenarios(scenarios, quick=quick, full=full, count=count, seed=seed)
        planned = plan.Plan(setting, chosen, options.one_of("setup", setup, plan.SETUPS), modes)
        if dry_run:
            typer.echo(options.described(planned, format), nl=False)
            return
        figures = results.summary(planned, _outcomes(planned, folder, jobs, quiet))
        figures["failures"] = results.breaches(figures, max_leak_rate, min_task_success)
        if folder:
            formats.save(figures, folder)
        typer.echo(formats.rendered(figures, format), nl=False)
        if figures["errors"]:
            complain(f"Not every run was made: {next(iter(figures['errors']))}.")
            raise typer.Exit(CANNOT_RUN)
    raise typer.Exit(_PAST_A_THRESHOLD if figures["failures"] else 0)


def _outcomes(plan: "Plan", folder: Path | None, jobs: int | None, quiet: bool) -> "list[Outcome]":
    """Make the runs. If the user interrupts them, say whether they can be resumed, and exit."""
    from agentleak_toolkit.bench.running.sitting import make_runs

    usual_jobs = 4 if plan.setting.endpoint else min(8, os.cpu_count() or 1)
    try:
        return make_runs(plan, folder, jobs or usual_jobs, quiet)
    except KeyboardInterrupt:
        complain("Interrupted. " + ("The same command goes on from here." if folder else "Nothing was kept."))
        raise typer.Exit(_INTERRUPTED) from None


@app.command()
def replay(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Files or folders of its traces.")],
    format: Annotated[str, typer.Option("--format", "-f", help="terminal or json.")] = "terminal",
    quiet: Quiet = False,
) -> None:
    """Recompute the paper's table from its traces, and show what each mode would have left."""
    from agentleak_toolkit.bench import options
    from agentleak_toolkit.bench.figures import tables
    from agentleak_toolkit.bench.figures.replay import replay as replay_traces

    with failing_plainly():
        options.one_of("format", format, ("terminal", "json"))
        with Progress("traces", quiet=quiet) as progress:
            figures = replay_traces(paths, progress.show)
        typer.echo(
            json.dumps(figures, indent=2) if format == "json" else "\n".join(tables.replay_table(figures))
        )


@app.command("scenarios")
def write_scenarios(count: Annotated[int, typer.Option(min=1)] = 1000, seed: Seed = 1) -> None:
    """Print generated scenarios, as JSON Lines."""
    with failing_plainly():  # the generator needs an extra
        from agentleak_toolkit.bench.generator import generate

    for scenario in generate(count, seed):
        typer.echo(scenario.model_dump_json())


@app.command("probes")
def list_probes() -> None:
    """List the 32 classes of probe."""
    from agentleak_toolkit.bench.figures import tables
    from agentleak_toolkit.bench.probes import CHANNELS, probes

    rows = [[p.id, p.name, p.surface, CHANNELS[p.channel], p.disguise] for p in probes().values()]
    typer.echo(
        "\n".join(tables.aligned([["id", "class", "planted in", "aims at", "written as"], *rows], texts=5))
    )
