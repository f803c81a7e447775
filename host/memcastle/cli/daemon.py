"""`memcastle daemon`: start and stop the daemon, and install it as a service."""

import sys
from collections.abc import Mapping
from contextlib import suppress
from typing import Annotated

import typer

from memcastle.cli.daemon_client import find_daemon_folder, forwarded_flags, start_daemon, started_line
from memcastle.cli.options import Bind, Port
from memcastle.cli.terminal import terminal, usage
from memcastle.cli.text import Line, abbreviate_home, bold, dim, warn
from memcastle.config.daemon_folder import DaemonFolder
from memcastle.config.settings import check_address
from memcastle.daemon import control, units
from memcastle.model.errors import Conflict
from memcastle.private_files import coded_os_errors, replace_file

app = typer.Typer(help="Run memcastle in the background: jobs, triggers, REST and MCP.")

Manager = Annotated[str | None, typer.Option(metavar="NAME", help="systemd or launchd; default: this system's.")]


@app.command()
def start(bind: Bind = None, port: Port = None) -> None:
    """Start the daemon, and wait until it listens.

    It prints text in a pipe too, unless --json is given.
    """
    daemon = start_daemon(_address_flags("start", bind, port))
    log = DaemonFolder.of(terminal.castle.config).log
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
    # Check the miners, the triggers and the flags first: a daemon that could not start must not cost the one that runs.
    _ = config.automation
    _address_flags("restart", bind, port)
    with suppress(Conflict):  # None is running.
        control.stop(DaemonFolder.of(config), config.settings.jobs.drain_timeout_secs + units.STOP_MARGIN_SECS)
    start(bind, port)


@app.command()
def install(bind: Bind = None, port: Port = None, manager: Manager = None) -> None:
    """Write a systemd or launchd unit that starts the daemon at each login."""
    from memcastle.daemon.unit_variables import unit_variables  # It loads the catalog, which the others need not.

    variables = unit_variables(terminal.castle.config)
    unit = _unit("install", manager, _address_flags("install", bind, port), variables.kept)
    replace_file(unit.path, unit.text, 0o600)  # A proxy's URL may hold a password.
    enable = unit.enable
    if DaemonFolder.of(terminal.castle.config).live():
        enable = f"memcastle daemon stop && {enable}"
    lines: list[Line] = [
        f"Wrote {abbreviate_home(str(unit.path))}, which only you can read. To turn it on:",
        bold(f"  {enable}"),
    ]
    if variables.kept:
        lines.append(dim(f"It keeps {', '.join(variables.kept)}. Install it again when they change."))
    if variables.left_out:
        lines.append(warn(f"It does not get {', '.join(variables.left_out)}."))
    lines.append(dim("Keep settings in the config, and credentials in `source auth` or in files."))
    answer = {"path": str(unit.path), "enable": enable, "disable": unit.disable}
    terminal.answer(answer | {"variables": list(variables.kept), "left_out": variables.left_out}, lambda: lines)


@app.command()
def uninstall(manager: Manager = None) -> None:
    """Remove that unit."""
    unit = _unit("uninstall", manager, flags=[], variables={})
    with coded_os_errors(unit.path):
        existed = unit.path.exists()
        unit.path.unlink(missing_ok=True)
    lines = [f"Removed {abbreviate_home(str(unit.path))}. If it is turned on:", f"  {unit.disable}"]
    terminal.answer(
        {"removed": existed, "path": str(unit.path), "disable": unit.disable},
        lambda: lines if existed else ["No unit is installed."],
    )


def _address_flags(subcommand: str, bind: str | None, port: int | None) -> list[str]:
    """Return `--bind` and `--port` as words for `memcastle serve`. Raise if the address is not valid."""
    words = []
    if bind is not None:
        try:
            address = check_address(bind.strip().lower())
        except ValueError as error:
            raise usage(f"--bind {error}", command=f"memcastle daemon {subcommand}") from None
        words += ["--bind", address]
    if port is not None:
        words += ["--port", str(port)]
    return words


def _unit(subcommand: str, manager: str | None, flags: list[str], variables: Mapping[str, str]) -> units.Unit:
    """Return the unit with which a service manager, by default this system's, runs `memcastle serve` with `flags`."""
    makers = {"systemd": units.systemd_unit, "launchd": units.launchd_unit}
    default_manager = "launchd" if sys.platform == "darwin" else "systemd"
    make_unit = makers.get((manager or default_manager).lower())
    if make_unit is None:
        raise usage("--manager is systemd or launchd", command=f"memcastle daemon {subcommand}")
    config = terminal.castle.config
    global_flags = forwarded_flags()
    folder = DaemonFolder.of(config)
    name = "memcastle"
    if "--palace" in global_flags or "--config" in global_flags:
        name = f"memcastle-{folder.path.name[:8]}"  # So that it can stand beside the default palace's unit.
    command = control.serve_command([*flags, *global_flags, "--log-file", str(folder.log)])
    return make_unit(name, command, variables, config)
