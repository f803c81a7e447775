"""What commands say and do about the daemon, when they have left work for it."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from memcastle.cli.terminal import terminal
from memcastle.cli.text import Line, bold, warn
from memcastle.config.presence import Station
from memcastle.config.token import Token, read_token
from memcastle.model.errors import InvalidInput
from memcastle.model.jobs import Job
from memcastle.model.status import Presence

if TYPE_CHECKING:
    from memcastle.scheduling.triggers import Trigger


def mention_daemon(job: Job | None = None) -> None:
    config = terminal.castle.config
    if job and config.settings.store.url:
        if job.status == "queued" and not terminal.wants_json:
            where = " on this machine" if "machine" in job.kind else ""
            terminal.tell(f"It waits for a `memcastle worker`{where}.")
    elif (job is None or job.status == "queued") and not Station.of(config).live():
        what = "this job waits" if job else "no trigger fires"
        terminal.tell([warn("note"), f": {what} until you run `memcastle daemon start`."])


def offer_daemon() -> None:
    if not Station.of(terminal.castle.config).live() and terminal.ask("That takes the daemon. Start it now?"):
        terminal.tell(started_line(start_daemon([])), "`memcastle daemon install` has it start at each login.")
    mention_daemon()


def start_daemon(flags: list[str]) -> Presence:
    from memcastle.daemon import control

    config = terminal.castle.config
    return control.start(Station.of(config), [*flags, *passed_on()], config.environ)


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


def started_line(daemon: Presence) -> Line:
    return ["The daemon is running at ", bold(daemon.url), f" (pid {daemon.pid})."]


def saved_line(trigger: "Trigger") -> Line:
    when = f"every {every}" if (every := trigger.settings.get("every")) else "when its files change"
    return ["Saved the miner ", bold(trigger.miner), f", to run {when}."]


def ask_daemon(daemon: Presence, route: str, method: str = "GET") -> Any:
    """It works with a config that has been broken since the daemon started."""
    from memcastle.daemon import control

    token = read_token(Path(daemon.token_file))
    with suppress(InvalidInput):
        token = token or Token(terminal.castle.config).current()
    return control.ask(daemon, token, route, method)
