"""`memcastle daemon`."""

import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from memcastle.cli.attending import passed_on, start_daemon, started_line
from memcastle.cli.serve import Bind, Port
from memcastle.cli.terminal import terminal, usage
from memcastle.cli.text import bold, dim, homely
from memcastle.config.folders import Folders
from memcastle.config.load import config_file
from memcastle.config.presence import Station
from memcastle.config.settings import JobsTable, check_address
from memcastle.daemon import control, units
from memcastle.model.errors import Conflict, InvalidInput
from memcastle.private_files import replace_file, reporting

app = typer.Typer(help="Run memcastle in the background: jobs, triggers, REST and MCP.")

Manager = Annotated[str | None, typer.Option(metavar="NAME", help="systemd or launchd; default: this system's.")]


@app.command()
def start(bind: Bind = None, port: Port = None) -> None:
    """Start the daemon, and wait until it listens."""
    daemon, log = start_daemon(_flags(bind, port)), Station.of(terminal.castle.config).log
    terminal.report(daemon, [started_line(daemon), dim(f"Its log is {homely(str(log))}")])


@app.command()
def stop() -> None:
    """Stop the daemon. Jobs that do not finish in time go back to the queue."""
    station, settings = find_station()
    pid = control.stop(station, settings.drain_timeout_secs + units.STOP_MARGIN_SECS).pid
    terminal.answer({"status": "stopped", "pid": pid}, lambda: ["The daemon has stopped."])


@app.command()
def restart(bind: Bind = None, port: Port = None) -> None:
    """Stop the daemon if it is running, and start it."""
    config = terminal.castle.config
    # What it could not start with must not cost the one that runs.
    _ = config.automation, _flags(bind, port)
    with suppress(Conflict):
        control.stop(Station.of(config), config.settings.jobs.drain_timeout_secs + units.STOP_MARGIN_SECS)
    start(bind, port)


@app.command()
def install(bind: Bind = None, port: Port = None, manager: Manager = None) -> None:
    """Write a systemd or launchd unit that starts the daemon at each login."""
    unit = _unit(manager, _flags(bind, port))
    replace_file(unit.path, unit.text, 0o644)
    first = "memcastle daemon stop && " if Station.of(terminal.castle.config).live() else ""
    terminal.answer(
        {"path": str(unit.path), "enable": first + unit.enable, "disable": unit.disable},
        lambda: [
            f"Wrote {homely(str(unit.path))}. To turn it on:",
            bold(f"  {first}{unit.enable}"),
            dim("It gets none of your shell's variables, so keep credentials in `source auth` or in files."),
        ],
    )


@app.command()
def uninstall(manager: Manager = None) -> None:
    """Remove that unit."""
    unit = _unit(manager, [])
    with reporting(unit.path):
        existed = unit.path.exists()
        unit.path.unlink(missing_ok=True)
    lines = [f"Removed {homely(str(unit.path))}. If it is turned on:", f"  {unit.disable}"]
    terminal.answer(
        {"removed": existed, "path": str(unit.path), "disable": unit.disable},
        lambda: lines if existed else ["No unit is installed."],
    )


def find_station() -> tuple[Station, JobsTable]:
    """A daemon can be stopped and questioned even when its config has since been broken."""
    try:
        config = terminal.castle.config
    except InvalidInput:
        named = terminal.flags.get("config")
        file = config_file(Path(named) if named else None, os.environ)
        if len(found := Station.using(file, Folders.of(os.environ))) != 1 or "palace" in terminal.flags:
            raise
        return found[0], JobsTable()
    return Station.of(config), config.settings.jobs


def _flags(bind: str | None, port: int | None) -> list[str]:
    try:
        bind = None if bind is None else check_address(bind.strip().lower())
    except ValueError as error:
        raise usage(f"--bind {error}", command="memcastle daemon start") from None
    given = {"--bind": bind, "--port": port}
    return [word for flag, value in given.items() if value is not None for word in (flag, str(value))]


def _unit(manager: str | None, flags: list[str]) -> units.Unit:
    makers = {"systemd": units.systemd_unit, "launchd": units.launchd_unit}
    if (manager := (manager or ("launchd" if sys.platform == "darwin" else "systemd")).lower()) not in makers:
        raise usage("--manager is systemd or launchd", command="memcastle daemon install")
    config, words = terminal.castle.config, passed_on()
    station = Station.of(config)
    name = f"memcastle-{station.folder.name[:8]}" if {"--palace", "--config"} & {*words} else "memcastle"
    return makers[manager](name, control.serve_command([*flags, *words, "--log-file", str(station.log)]), config)
