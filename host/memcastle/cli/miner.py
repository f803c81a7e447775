"""`memcastle miner`."""

from collections.abc import Iterator
from functools import partial
from typing import Annotated, Any

import typer

from memcastle.cli import options as flags
from memcastle.cli.automation_text import miner_lines, miner_table, saved_verb
from memcastle.cli.daemon_client import mention_daemon, reload
from memcastle.cli.options import Detach, Full, Priority, Yes
from memcastle.cli.progress import ProgressDisplay
from memcastle.cli.running import offer_to_enable, outcome, run_and_show
from memcastle.cli.terminal import terminal, usage
from memcastle.cli.text import Line, bad, bold
from memcastle.model.errors import MemcastleError
from memcastle.model.jobs import Job
from memcastle.model.text import count

app = typer.Typer(help="Save runs under a name, for triggers and agents to start.")

Name = Annotated[str, typer.Argument(metavar="NAME")]
NewFolder = Annotated[bool, typer.Option("--yes", "-y", help="Agree to a new folder.")]
AllowBroaden = Annotated[bool, typer.Option("--allow-broaden", help="Agree that it may mine more than it did.")]


@app.command("list")
def list_miners() -> None:
    """List the miners, and how each last ran."""
    overview = terminal.castle.miners.overview()
    terminal.answer(overview, lambda: miner_table(overview["miners"]))


@app.command()
def get(name: Name) -> None:
    """Show a miner."""
    miner = terminal.castle.miners.get(name)
    terminal.answer(miner, lambda: miner_lines(miner))


@app.command("set")
def set_miner(
    name: Name,
    source: Annotated[str | None, typer.Option(metavar="NAME", help="The source that it runs.")] = None,
    locator: Annotated[str | None, typer.Option(metavar="PLACE", help="What that reads.")] = None,
    wing: Annotated[str | None, typer.Option(metavar="NAME", help="File into this wing.")] = None,
    option: Annotated[
        list[str] | None, typer.Option(metavar="KEY=VALUE", help="An option of the source; may be repeated.")
    ] = None,
    credential_env: flags.CredentialEnv = None,
    credential_file: flags.CredentialFile = None,
    credential_oauth: Annotated[
        bool, typer.Option("--credential-oauth", help="Run only when signed in with `source auth`.")
    ] = False,
    unset_option: Annotated[list[str] | None, typer.Option(metavar="KEY", help="Drop an option.")] = None,
    unset: Annotated[
        list[str] | None, typer.Option(metavar="FIELD", help="Drop the locator, wing or credential.")
    ] = None,
    disabled: Annotated[bool, typer.Option("--disabled", help="Save it turned off.")] = False,
    allow_broaden: AllowBroaden = False,
    yes: NewFolder = False,
) -> None:
    """Create a miner, or change what is given.

    \b
      memcastle miner set notes --source directory --locator ~/notes --option include='*.md'
    """
    if source and not disabled:
        offer_to_enable(source)
    saved = terminal.castle.miners.set(
        name,
        source=source,
        locator=locator,
        wing=wing,
        enabled=False if disabled else None,
        credential=flags.credential(credential_env, credential_file, credential_oauth, "miner set"),
        options=flags.pairs(option, "--option", "miner set"),
        unset_options=unset_option or (),
        unset=unset or (),
        allow_broaden=allow_broaden,
        yes=yes,
        observer=ProgressDisplay(),
    )
    terminal.answer(saved, lambda: miner_lines(saved.miner, saved_verb(saved)))


@app.command()
def enable(name: Name, yes: NewFolder = False) -> None:
    """Let a miner run again."""
    miner = terminal.castle.miners.enable(name, yes=yes, observer=ProgressDisplay())
    terminal.answer(miner, lambda: miner_lines(miner))


@app.command()
def disable(name: Name) -> None:
    """Keep a miner from running, and its triggers from firing."""
    miner = terminal.castle.miners.disable(name)
    terminal.answer(miner, lambda: [f"The miner {name} is disabled."])


@app.command()
def remove(name: Name, yes: Yes = False) -> None:
    """Remove a miner and its triggers. What it has filed stays."""
    castle = terminal.castle
    castle.miners.get(name)
    triggers = [each.name for each in castle.triggers.list() if each.miner == name]
    what = f"the miner {name}" + (f" and its {count(len(triggers), 'trigger')}" if triggers else "")
    terminal.confirm(f"Remove {what}?", yes)
    removed = {"removed": name, "triggers": castle.miners.remove(name)}
    terminal.answer(removed, lambda: [f"Removed {what}. What it has filed stays."])


@app.command("reload")
def reload_miners() -> None:
    """Check the config, and say what its last edit changed for the daemon."""
    reload("miners")


@app.command()
def run(
    words: Annotated[list[str] | None, typer.Argument(metavar="(NAME [KEY=VALUE]... | --all)")] = None,
    every: Annotated[bool, typer.Option("--all", help="Run every miner that is enabled.")] = False,
    full: Full = False,
    allow_broaden: AllowBroaden = False,
    detach: Detach = False,
    priority: Priority = 0,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Agree to a large retirement.")] = False,
) -> None:
    """Run a miner now. Options that are given override its own, for this run."""
    name, options = flags.place_and_options(words or [], "miner run")
    if every == bool(words) or (words and name is None):
        raise usage("name one miner, or give --all alone", command="memcastle miner run")
    start = partial(terminal.castle.miners.run, full=full, yes=yes, detach=detach, priority=priority)
    if name is not None:
        run_and_show(
            f"Mining {name}", lambda display: start(name, options, allow_broaden=allow_broaden, observer=display)
        )
        return
    outcomes = []
    for miner in (each.name for each in terminal.castle.miners.list() if each.enabled):
        outcomes.append(ran := _run_one(miner, start))
        if not terminal.wants_json:
            terminal.report(None, _outcome_lines(ran))
    terminal.answer(outcomes, lambda: [] if outcomes else ["No miner is enabled."])
    if queued := next((each["job"] for each in outcomes if "job" in each), None):
        mention_daemon(queued)
    if any("error" in each for each in outcomes):
        raise typer.Exit(1)


def _run_one(miner: str, start: partial[Job]) -> dict[str, Any]:
    """One that fails stops no other."""
    try:
        with ProgressDisplay(f"Mining {miner}") as display:
            return {"miner": miner, "job": start(miner, observer=display)}
    except MemcastleError as error:
        return {"miner": miner, **error.to_json()}


def _outcome_lines(ran: dict[str, Any]) -> Iterator[Line]:
    if "job" in ran:
        yield from outcome(ran["job"])
    else:
        yield [bad("Failed "), bold(ran["miner"]), f": {ran['error']}. {ran['help']}"]
