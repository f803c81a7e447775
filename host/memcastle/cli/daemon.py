"""`memcastle daemon`."""

import sys
from contextlib import suppress
from typing import Annotated

import typer

from memcastle.cli.daemon_client import find_daemon_folder, passed_on, start_daemon, started_line
from memcastle.cli.options import Bind, Port
from memcastle.cli.terminal import terminal, usage
from memcastle.cli.text import abbreviate_home, bold, dim
from memcastle.config.daemon_folder import DaemonFolder
from memcastle.config.settings import check_address
from memcastle.daemon import control, units
from memcastle.model.errors import Conflict
from memcastle.private_files import coded_os_errors, replace_file

app = typer.Typer(help="Run memcastle in the background: jobs, triggers, REST and MCP.")

Manager = Annotated[str | None, typer.Option(metavar="NAME", help="systemd or launchd; default: this system's.")]


@app.command()
def start(bind: Bind = None, port: Port = None) -> None:
    """Start the daemon, and wait until it listens."""
    daemon, log = start_daemon(_flags(bind, port)), DaemonFolder.of(terminal.castle.config).log
    terminal.report(daemon, [started_line(daemon), dim(f"Its log is {abbreviate_home(str(log))}")])


@app.command()
def stop() -> None:
    """Stop the daemon. Jobs that do not finish in time go back to the queue."""
    folder, settings = find_daemon_folder()
    pid = control.stop(folder, settings.drain_timeout_secs + units.STOP_MARGIN_SECS).pid
    terminal.answer({"status": "stopped", "pid": pid}, lambda: ["The daemon has stopped."])


@app.command()
def restart(bind: Bind = None, port: Port = None) -> None:
    """Stop the daemon if it is running, and start it."""
    config = terminal.castle.config
    # What it could not start with must not cost the one that runs.
    _ = config.automation, _flags(bind, port)
    with suppress(Conflict):
        control.stop(DaemonFolder.of(config), config.settings.jobs.drain_timeout_secs + units.STOP_MARGIN_SECS)
    start(bind, port)


@app.command()
def install(bind: Bind = None, port: Port = None, manager: Manager = None) -> None:
    """Write a systemd or launchd unit that starts the daemon at each login."""
    unit = _unit(manager, _flags(bind, port))
    replace_file(unit.path, unit.text, 0o644)
    first = "memcastle daemon stop && " if DaemonFolder.of(terminal.castle.config).live() else ""
    terminal.answer(
        {"path": str(unit.path), "enable": first + unit.enable, "disable": unit.disable},
        lambda: [
            f"Wrote {abbreviate_home(str(unit.path))}. To turn it on:",
            bold(f"  {first}{unit.enable}"),
            dim("It gets none of your shell's variables, so keep credentials in `source auth` or in files."),
        ],
    )


@app.command()
def uninstall(manager: Manager = None) -> None:
    """Remove that unit."""
    unit = _unit(manager, [])
    with coded_os_errors(unit.path):
        existed = unit.path.exists()
        unit.path.unlink(missing_ok=True)
    lines = [f"Removed {abbreviate_home(str(unit.path))}. If it is turned on:", f"  {unit.disable}"]
    terminal.answer(
        {"removed": existed, "path": str(unit.path), "disable": unit.disable},
        lambda: lines if existed else ["No unit is installed."],
    )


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
    folder = DaemonFolder.of(config)
    name = f"memcastle-{folder.path.name[:8]}" if {"--palace", "--config"} & {*words} else "memcastle"
    return makers[manager](name, control.serve_command([*flags, *words, "--log-file", str(folder.log)]), config)
