"""`memcastle miner`: save, change and run miners."""

import sys
from collections.abc import Iterator
from functools import partial
from typing import Annotated, Any

import typer

from memcastle.cli.automation_text import miner_lines, miner_table, saved_verb
from memcastle.cli.daemon_client import mention_daemon, reload_config
from memcastle.cli.options import (
    CredentialEnv,
    CredentialFile,
    Detach,
    Full,
    Priority,
    Yes,
    parse_credential,
    parse_pairs,
)
from memcastle.cli.progress import ProgressDisplay
from memcastle.cli.running import offer_to_enable, outcome_lines, run_and_show
from memcastle.cli.side_by_side import Mine, mine_side_by_side
from memcastle.cli.terminal import terminal, usage, write
from memcastle.cli.text import Line, bad, bold
from memcastle.model.errors import MemcastleError
from memcastle.model.events import Observer
from memcastle.model.jobs import Job
from memcastle.model.text import count
from memcastle.wording.run_words import place_and_options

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
    embedding_profile: Annotated[
        str | None, typer.Option(metavar="NAME", help="Embed what it mines with this profile, not the default.")
    ] = None,
    option: Annotated[
        list[str] | None, typer.Option(metavar="KEY=VALUE", help="An option of the source; may be repeated.")
    ] = None,
    credential_env: CredentialEnv = None,
    credential_file: CredentialFile = None,
    credential_oauth: Annotated[
        bool, typer.Option("--credential-oauth", help="Run only when signed in with `source auth`.")
    ] = False,
    unset_option: Annotated[list[str] | None, typer.Option(metavar="KEY", help="Drop an option.")] = None,
    unset: Annotated[
        list[str] | None, typer.Option(metavar="FIELD", help="Drop the locator, wing, credential or embedding_profile.")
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
        embedding_profile=embedding_profile,
        enabled=False if disabled else None,
        credential=parse_credential(
            env=credential_env, file=credential_file, oauth=credential_oauth, command="miner set"
        ),
        options=parse_pairs(option, "--option", "miner set"),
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
    castle.miners.get(name)  # A name that is unknown fails before the question is asked.
    triggers = [trigger for trigger in castle.triggers.list() if trigger.miner == name]
    what = f"the miner {name}"
    if triggers:
        what += f" and its {count(len(triggers), 'trigger')}"
    terminal.confirm(f"Remove {what}?", yes)
    removed = {"removed": name, "triggers": castle.miners.remove(name)}
    terminal.answer(removed, lambda: [f"Removed {what}. What it has filed stays."])


@app.command("reload")
def reload_miners() -> None:
    """Check the config, and say what its last edit changed for the daemon."""
    reload_config("miners")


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
    name, options = place_and_options(words or [], "miner run")
    names_one = name is not None and not every
    names_all = every and not words
    if not (names_one or names_all):
        raise usage("name one miner, or give --all alone", command="memcastle miner run")
    start = partial(terminal.castle.miners.run, full=full, yes=yes, detach=detach, priority=priority)
    if name is None:
        _run_all(start)
    else:
        run_and_show(
            f"Mining {name}", lambda display: start(name, options, allow_broaden=allow_broaden, observer=display)
        )


def _run_all(start: partial[Job]) -> None:
    """Run the enabled miners side by side, and show how each went as soon as it has. Exit with 1 if any failed."""
    mines = [Mine(miner.name, miner.source) for miner in terminal.castle.miners.list() if miner.enabled]
    outcomes = mine_side_by_side(mines, partial(_run_one, start), _show_outcome)
    terminal.answer(outcomes, lambda: [] if outcomes else ["No miner is enabled."])
    jobs = [outcome["job"] for outcome in outcomes if "job" in outcome]
    if jobs:
        mention_daemon(jobs[0])
    if any("error" in outcome for outcome in outcomes):
        raise typer.Exit(1)


def _run_one(start: partial[Job], miner: str, observer: Observer) -> dict[str, Any]:
    """Run a miner, and return its name with its job or its error, so that one that fails stops no other."""
    try:
        return {"miner": miner, "job": start(miner, observer=observer)}
    except MemcastleError as error:
        return {"miner": miner, **error.to_json()}


def _show_outcome(outcome: dict[str, Any]) -> None:
    if not terminal.wants_json:
        write(sys.stdout, _job_or_error_lines(outcome))


def _job_or_error_lines(outcome: dict[str, Any]) -> Iterator[Line]:
    if "job" in outcome:
        yield from outcome_lines(outcome["job"])
    else:
        yield [bad("Failed "), bold(outcome["miner"]), f": {outcome['error']}. {outcome['help']}"]
