"""Find, start, query and mention the daemon, on behalf of other commands.

`memcastle.daemon` and the token are imported where they are used, since `mine` loads this module and seldom needs them.
"""

import os
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from memcastle.cli.terminal import terminal
from memcastle.cli.text import Line, bold, facts
from memcastle.config.daemon_folder import DaemonFolder
from memcastle.config.files import config_file
from memcastle.config.folders import Folders
from memcastle.config.settings import JobsTable
from memcastle.model.errors import InvalidInput, MemcastleError
from memcastle.model.jobs import Job
from memcastle.model.status import DaemonInfo, Finding
from memcastle.model.text import count
from memcastle.wording.jobs import job_title

if TYPE_CHECKING:
    from memcastle.automation.triggers import Trigger

_KINDS_OF_CHANGE = ("added", "removed", "changed", "enabled", "disabled", "broadened")


def mention_daemon(job: Job | None = None) -> None:
    """Say what a queued job is waiting for or, without a job, that no trigger fires unless a daemon runs."""
    config = terminal.castle.config
    if job and config.settings.store.url:
        # Any worker of a shared palace may take the job, so it does not matter whether a daemon runs here.
        if job.status == "queued" and not terminal.wants_json:
            where = " on this machine" if "machine" in job.kind else ""
            terminal.tell(f"It waits for a `memcastle worker`{where}.")
        return
    needs_daemon = job is None or job.status == "queued"
    if needs_daemon and not DaemonFolder.of(config).live():
        what = "this job waits" if job else "no trigger fires"
        terminal.note(f"{what} until you run `memcastle daemon start`.")


def mention_stopped_jobs(stopped: list[Job], how_to_resume: str) -> None:
    """Say what became of the jobs that a command was running itself when it was told to quit."""
    for job in stopped:
        if job.status == "paused":
            terminal.note(f"`{job_title(job)}` is paused. To go on, {how_to_resume}.")
        elif job.status in ("queued", "running"):
            terminal.note(f"`{job_title(job)}` is left to the daemon.")


def offer_daemon() -> None:
    """Offer to start the daemon for the triggers that were just saved, unless it is running."""
    is_running = DaemonFolder.of(terminal.castle.config).live()
    if not is_running and terminal.ask("That takes the daemon. Start it now?"):
        daemon = start_daemon([])
        terminal.tell(started_line(daemon), "`memcastle daemon install` has it start at each login.")
    mention_daemon()


def start_daemon(flags: list[str]) -> DaemonInfo:
    """Start the daemon with these flags of `memcastle serve` and this command's global ones. Wait until it listens."""
    from memcastle.daemon import control

    config = terminal.castle.config
    return control.start(DaemonFolder.of(config), [*flags, *forwarded_flags()], config.environ)


def forwarded_flags() -> list[str]:
    """Return this command's global flags, as words for a process that starts in another folder."""
    castle = terminal.castle
    config = castle.config
    words = ["-v"] * terminal.verbosity
    if castle.mode != "full":
        words += ["--mode", castle.mode]
    names_config = "config" in terminal.flags or config.environ.get("MEMCASTLE_CONFIG", "").strip()
    if names_config:
        words += ["--config", str(config.file)]
    names_palace = "palace" in terminal.flags or config.environ.get("MEMCASTLE_PALACE_PATH", "").strip()
    if names_palace and not config.settings.store.url:
        words += ["--palace", str(config.palace_path)]
    return words


def started_line(daemon: DaemonInfo) -> Line:
    """Return the line that says where a daemon is running."""
    return ["The daemon is running at ", bold(daemon.url), f" (pid {daemon.pid})."]


def saved_line(trigger: "Trigger") -> Line:
    """Return the line that says which miner was saved, and when the trigger runs it."""
    interval = trigger.settings.get("every")
    when = f"every {interval}" if interval else "when its files change"
    return ["Saved the miner ", bold(trigger.miner), f", to run {when}."]


def ask_daemon(daemon: DaemonInfo, route: str, method: str = "GET") -> Any:
    """Call a route of the daemon, and return its answer, even if the config has been broken since it started."""
    from memcastle.config.token import Token, read_token
    from memcastle.daemon import control

    token = read_token(Path(daemon.token_file))
    if not token:
        with suppress(InvalidInput):
            token = Token(terminal.castle.config).current()
    return control.ask(daemon, token, route, method)


def reload_config(kind: str) -> None:
    """Check the config's "miners" or "triggers", and print what its last edit changed in them.

    Only a daemon has an earlier config to compare with, so the changes come from the daemon if one is running.
    """
    castle = terminal.castle
    service = castle.miners if kind == "miners" else castle.triggers
    changes = service.reload().to_json()
    bad_schedules = castle.config.automation.bad_schedules
    if bad_schedules:
        raise castle.config.schedule_error(next(iter(bad_schedules)))
    daemon = DaemonFolder.of(castle.config).live()
    if daemon:
        changes = ask_daemon(daemon, f"{kind}/reload", "POST")
    rows = [(change.capitalize(), ", ".join(changes[change])) for change in _KINDS_OF_CHANGE]
    noun = kind.removesuffix("s")
    heading = f"The config is valid, with {count(changes[kind], noun)}."
    terminal.answer(changes, lambda: [heading, *facts(*rows)])


def fetch_daemon_status(daemon: DaemonInfo) -> tuple[dict[str, Any] | None, list[Finding]]:
    """Return the daemon's status and no findings, or `None` and the finding that says why it gave none."""
    try:
        return ask_daemon(daemon, "status"), []
    except MemcastleError as error:
        return None, [Finding.of("daemon", error)]


def find_daemon_folder() -> tuple[DaemonFolder, JobsTable]:
    """Return the folder of this palace's daemon, and the settings for its jobs.

    A daemon can be stopped and questioned even when its config has since been broken. It is then found by the config
    file that it uses, provided that only one does, and the settings are the defaults.
    """
    try:
        config = terminal.castle.config
    except InvalidInput:
        named = terminal.flags.get("config")
        file = config_file(Path(named) if named else None, os.environ)
        folders = DaemonFolder.using(file, Folders.of(os.environ))
        if len(folders) != 1 or "palace" in terminal.flags:
            raise
        return folders[0], JobsTable()
    return DaemonFolder.of(config), config.settings.jobs
