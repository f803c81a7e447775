"""`memcastle trigger`: save, change and fire triggers."""

from typing import Annotated

import typer

from memcastle.automation.triggers import Trigger
from memcastle.cli.automation_text import saved_verb, trigger_lines, trigger_table
from memcastle.cli.daemon_client import mention_daemon, reload_config
from memcastle.cli.options import CredentialEnv, CredentialFile, Yes, parse_credential, parse_pairs
from memcastle.cli.terminal import terminal

app = typer.Typer(help="Have the daemon run miners: on a schedule, on a change, or when called.")

Name = Annotated[str, typer.Argument(metavar="NAME")]


@app.command("list")
def list_triggers() -> None:
    """List the triggers, with what fires next and what last failed."""
    overview = terminal.castle.triggers.overview()
    terminal.answer(overview, lambda: trigger_table(overview["triggers"]))
    _mention_daemon_if_enabled(*overview["triggers"])


@app.command()
def get(name: Name) -> None:
    """Show a trigger."""
    _show(terminal.castle.triggers.get(name))


@app.command("set")
def set_trigger(
    name: Name,
    miner: Annotated[str | None, typer.Option(metavar="NAME", help="The miner that it runs.")] = None,
    type: Annotated[
        str | None, typer.Option("--type", metavar="TYPE", help="schedule, poll, watch or webhook.")
    ] = None,
    setting: Annotated[
        list[str] | None, typer.Option(metavar="KEY=VALUE", help="A setting of its type; may be repeated.")
    ] = None,
    credential_env: CredentialEnv = None,
    credential_file: CredentialFile = None,
    unset_setting: Annotated[list[str] | None, typer.Option(metavar="KEY", help="Drop a setting.")] = None,
    unset: Annotated[list[str] | None, typer.Option(metavar="FIELD", help="Drop the credential.")] = None,
    enable: Annotated[bool, typer.Option("--enable", help="Turn it on; a new one is off.")] = False,
) -> None:
    """Create a trigger, or change what is given.

    \b
    The settings of each type:
      schedule  every=6h; every=1d at=07:30; or cron='30 7 * * mon-fri'; timezone=Europe/Paris
      poll      every=15m max_backoff=2h
      watch     path=FOLDER debounce=2s recursive=true
      webhook   auth=hmac-sha256|token header= prefix= encoding=hex|base64 delivery_header=
    """
    saved = terminal.castle.triggers.set(
        name,
        miner=miner,
        type=type,
        enabled=True if enable else None,
        credential=parse_credential(env=credential_env, file=credential_file, command="trigger set"),
        settings=parse_pairs(setting, "--setting", "trigger set"),
        unset_settings=unset_setting or (),
        unset=unset or (),
    )
    terminal.answer(saved, lambda: trigger_lines(saved.trigger, saved_verb(saved)))
    _mention_daemon_if_enabled(saved.trigger)


@app.command("enable")
def enable_trigger(name: Name) -> None:
    """Turn a trigger on."""
    _show(terminal.castle.triggers.enable(name))


@app.command()
def disable(name: Name) -> None:
    """Turn a trigger off."""
    trigger = terminal.castle.triggers.disable(name)
    terminal.answer(trigger, lambda: [f"The trigger {name} is disabled."])


@app.command()
def remove(name: Name, yes: Yes = False) -> None:
    """Remove a trigger. Its miner stays."""
    trigger = terminal.castle.triggers.get(name)
    terminal.confirm(f"Remove the trigger {trigger.name}?", yes)
    terminal.castle.triggers.remove(name)
    terminal.answer({"removed": name}, lambda: [f"Removed the trigger {name}."])


@app.command()
def fire(name: Name) -> None:
    """Queue a trigger's miner now."""
    fired = terminal.castle.triggers.fire(name)
    verb = "Queued as" if fired.outcome == "queued" else "Joined the waiting"
    terminal.answer(fired, lambda: [f"{verb} job {fired.job}"])
    mention_daemon(terminal.castle.jobs.get(fired.job))


@app.command("reload")
def reload_triggers() -> None:
    """Check the config, and say what its last edit changed for the daemon."""
    reload_config("triggers")


def _show(trigger: Trigger) -> None:
    terminal.answer(trigger, lambda: trigger_lines(trigger))
    _mention_daemon_if_enabled(trigger)


def _mention_daemon_if_enabled(*triggers: Trigger) -> None:
    if any(trigger.enabled for trigger in triggers):
        mention_daemon()
