"""`memcastle status`: show the state of the palace and the daemon."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

import typer

from memcastle.cli.daemon_client import fetch_daemon_status, find_daemon_folder
from memcastle.cli.finding_text import finding_lines
from memcastle.cli.terminal import terminal
from memcastle.cli.text import Line, abbreviate_home, dim, good, table, time_ago, warn
from memcastle.model.status import DaemonInfo, Finding, socket_address
from memcastle.model.text import count

_DEGRADED_EXIT = 1
_NOT_RUNNING_EXIT = 3


def status() -> None:
    """Show the palace, the daemon, and what is stale or signed out.

    The exit status is 0 if all is well, 1 if something is not, and 3 if no daemon is running.
    """
    folder, _ = find_daemon_folder()
    daemon = folder.live()
    recorded = folder.recorded()
    daemon_status = None
    problems: list[Finding] = []
    if daemon:
        daemon_status, problems = fetch_daemon_status(daemon)
    # The daemon's own view counts: it has other variables, and maybe an earlier config.
    found = daemon_status or terminal.castle.status().to_json()
    problems += [Finding(**problem) for problem in found["problems"]]
    url = daemon.url if daemon else _configured_url()
    answer = found | {
        "problems": problems,
        "running": daemon is not None,
        "endpoint": url,
        "endpoint_source": "registry" if daemon else "config",
        "mcp_url": f"{url}/mcp",
        "log_file": str(folder.log),
        "registry": _describe_record(recorded, is_live=daemon is not None),
        "daemon": daemon_status,
    }
    terminal.answer(answer, lambda: _status_lines(answer))
    if not daemon:
        raise typer.Exit(_NOT_RUNNING_EXIT)
    if problems:
        raise typer.Exit(_DEGRADED_EXIT)


def _describe_record(recorded: DaemonInfo | None, is_live: bool) -> dict[str, Any]:
    """Describe the record that a daemon keeps in its folder. It is stale if that daemon no longer runs."""
    if is_live:
        state = "live"
    elif recorded:
        state = "stale"
    else:
        state = "absent"
    return {
        "state": state,
        "pid": recorded.pid if recorded else None,
        "bind_addr": recorded.bind_addr if recorded else None,
    }


def _configured_url() -> str:
    server = terminal.castle.config.settings.server
    return f"http://{socket_address(server.bind, server.port)}"


def _embedding_rows(found: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """Yield the rows about vectors: one for each profile if there are several, or else one for all models."""
    profiles = found.get("embedding_profiles", [])  # A daemon of an earlier version has none.
    if len(profiles) <= 1:
        counts = found["embedded_drawer_counts"]
        embedded = [f"{count(number, 'drawer')} with {model}" for model, number in counts.items()]
        yield "Embedded", ", ".join(embedded) or "nothing; `memcastle embed` is optional"
        return
    label = "Profiles"
    for profile in profiles:
        name = f"{profile['name']} (the default)" if profile["is_default"] else profile["name"]
        if profile["provider"] in ("none", "external"):
            yield label, f"{name}: off"
        else:
            yield label, f"{name}: {count(profile['drawers'], 'drawer')} with {abbreviate_home(profile['model'])}"
        label = ""


def _status_lines(found: dict[str, Any]) -> Iterator[Line]:
    store = found["datastore"]
    places = f"{count(found['room_count'], 'room')} of {count(found['wing_count'], 'wing')}"
    job_counts = {"running": found["jobs_running"], "queued": found["jobs_queued"], "paused": found["jobs_paused"]}
    jobs = [f"{number:,} {state}" for state, number in job_counts.items() if number]
    if found["running"]:
        started = time_ago(datetime.fromisoformat(found["started_at"]))
        daemon = good(f"running at {found['endpoint']} (pid {found['pid']}, started {started})")
    else:
        daemon = warn("not running; `memcastle daemon start` starts it")
    rows = [
        ("Version", found["version"]),
        ("Palace", f"{abbreviate_home(store['location'])} ({store['backend']}, format {store['migration_version']})"),
        ("Config", abbreviate_home(found["config_file"])),
        ("Holds", f"{count(found['drawer_count'], 'drawer')} in {places}"),
        ("History", count(found["historical_drawer_count"], "drawer")),
        ("Mined", count(found["document_count"], "document")),
        *_embedding_rows(found),
        ("Jobs", ", ".join(jobs) or "none under way"),
        ("Mode", found["mode"]),
        ("Daemon", daemon),
    ]
    yield from table((dim(label), value) for label, value in rows)
    if found["problems"]:
        yield ""
        yield from finding_lines(found["problems"])
