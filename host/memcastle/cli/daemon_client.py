"""How commands find, start, ask and mention the daemon."""

import os
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from memcastle.cli.terminal import terminal
from memcastle.cli.text import Line, bold, facts
from memcastle.config.daemon_folder import DaemonFolder
from memcastle.config.folders import Folders
from memcastle.config.load import config_file
from memcastle.config.settings import JobsTable
from memcastle.model.errors import InvalidInput, MemcastleError
from memcastle.model.jobs import Job
from memcastle.model.status import DaemonInfo, Finding
from memcastle.model.text import count

if TYPE_CHECKING:
    from memcastle.automation.triggers import Trigger


def mention_daemon(job: Job | None = None) -> None:
    config = terminal.castle.config
    if job and config.settings.store.url:
        if job.status == "queued" and not terminal.wants_json:
            where = " on this machine" if "machine" in job.kind else ""
            terminal.tell(f"It waits for a `memcastle worker`{where}.")
    elif (job is None or job.status == "queued") and not DaemonFolder.of(config).live():
        what = "this job waits" if job else "no trigger fires"
        terminal.note(f"{what} until you run `memcastle daemon start`.")


def offer_daemon() -> None:
    if not DaemonFolder.of(terminal.castle.config).live() and terminal.ask("That takes the daemon. Start it now?"):
        terminal.tell(started_line(start_daemon([])), "`memcastle daemon install` has it start at each login.")
    mention_daemon()


def start_daemon(flags: list[str]) -> DaemonInfo:
    from memcastle.daemon import control

    config = terminal.castle.config
    return control.start(DaemonFolder.of(config), [*flags, *passed_on()], config.environ)


def passed_on() -> list[str]:
    """The global flags, for a process that starts in another folder."""
    castle, flags = terminal.castle, terminal.flags
    config = castle.config
    words = ["-v"] * terminal.verbosity + (["--mode", castle.mode] if castle.mode != "full" else [])
    if "config" in flags or config.environ.get("MEMCASTLE_CONFIG", "").strip():
        words += ["--config", str(config.file)]
    is_named = "palace" in flags or config.environ.get("MEMCASTLE_PALACE_PATH", "").strip()
    if is_named and not config.settings.store.url:
        words += ["--palace", str(config.palace_path)]
    return words


def started_line(daemon: DaemonInfo) -> Line:
    return ["The daemon is running at ", bold(daemon.url), f" (pid {daemon.pid})."]


def saved_line(trigger: "Trigger") -> Line:
    when = f"every {every}" if (every := trigger.settings.get("every")) else "when its files change"
    return ["Saved the miner ", bold(trigger.miner), f", to run {when}."]


def ask_daemon(daemon: DaemonInfo, route: str, method: str = "GET") -> Any:
    """It works with a config that has been broken since the daemon started."""
    from memcastle.config.token import Token, read_token
    from memcastle.daemon import control

    token = read_token(Path(daemon.token_file))
    with suppress(InvalidInput):
        token = token or Token(terminal.castle.config).current()
    return control.ask(daemon, token, route, method)


_CHANGES = ("added", "removed", "changed", "enabled", "disabled", "broadened")


def reload(kind: str) -> None:
    """Only a daemon has an earlier config to compare with."""
    castle = terminal.castle
    changes = getattr(castle, kind).reload().to_json()
    if bad_schedules := castle.config.automation.bad_schedules:
        raise castle.config.schedule_fault(next(iter(bad_schedules)))
    if daemon := DaemonFolder.of(castle.config).live():
        changes = ask_daemon(daemon, f"{kind}/reload", "POST")
    rows = [(each.capitalize(), ", ".join(changes[each])) for each in _CHANGES]
    heading = f"The config is valid, with {count(changes[kind], kind[:-1])}."
    terminal.answer(changes, lambda: [heading, *facts(*rows)])


def status_of(daemon: DaemonInfo) -> tuple[dict[str, Any] | None, list[Finding]]:
    """Its status, or why there is none."""
    try:
        return ask_daemon(daemon, "status"), []
    except MemcastleError as error:
        return None, [Finding.of("daemon", error)]


def find_daemon_folder() -> tuple[DaemonFolder, JobsTable]:
    """A daemon can be stopped and questioned even when its config has since been broken."""
    try:
        config = terminal.castle.config
    except InvalidInput:
        named = terminal.flags.get("config")
        file = config_file(Path(named) if named else None, os.environ)
        if len(found := DaemonFolder.using(file, Folders.of(os.environ))) != 1 or "palace" in terminal.flags:
            raise
        return found[0], JobsTable()
    return DaemonFolder.of(config), config.settings.jobs
