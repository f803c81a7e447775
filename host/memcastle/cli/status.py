"""`memcastle status`."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

import typer

from memcastle.cli.daemon_client import find_daemon_folder, status_of
from memcastle.cli.finding_text import finding_lines
from memcastle.cli.terminal import terminal
from memcastle.cli.text import Line, abbreviate_home, dim, good, table, time_ago, warn
from memcastle.model.status import Finding, socket_address
from memcastle.model.text import count

_DEGRADED, _NOT_RUNNING = 1, 3


def status() -> None:
    """Show the palace, the daemon, and what is stale or signed out.

    The exit status is 0 if all is well, 1 if something is not, and 3 if no daemon is running.
    """
    folder, _ = find_daemon_folder()
    daemon, recorded = folder.live(), folder.recorded()
    # The daemon's own view counts: it has other variables, and maybe an earlier config.
    told, trouble = status_of(daemon) if daemon else (None, [])
    found = told or terminal.castle.status().to_json()
    problems = [*trouble, *(Finding(**each) for each in found["problems"])]
    url = daemon.url if daemon else _configured_url()
    about = {
        "problems": problems,
        "running": daemon is not None,
        "endpoint": url,
        "endpoint_source": "registry" if daemon else "config",
        "mcp_url": f"{url}/mcp",
        "log_file": str(folder.log),
        "registry": {
            "state": "live" if daemon else "stale" if recorded else "absent",
            "pid": recorded and recorded.pid,
            "bind_addr": recorded and recorded.bind_addr,
        },
        "daemon": told,
    }
    terminal.answer(found | about, lambda: _lines(found | about))
    if problems or not daemon:
        raise typer.Exit(_DEGRADED if daemon else _NOT_RUNNING)


def _configured_url() -> str:
    server = terminal.castle.config.settings.server
    return f"http://{socket_address(server.bind, server.port)}"


def _lines(found: dict[str, Any]) -> Iterator[Line]:
    store = found["datastore"]
    places = f"{count(found['room_count'], 'room')} of {count(found['wing_count'], 'wing')}"
    jobs = [f"{found[f'jobs_{each}']:,} {each}" for each in ("running", "queued", "paused") if found[f"jobs_{each}"]]
    embedded = [f"{count(number, 'drawer')} with {model}" for model, number in found["embedded_drawer_counts"].items()]
    daemon = warn("not running; `memcastle daemon start` starts it")
    if found["running"]:
        started = time_ago(datetime.fromisoformat(found["started_at"]))
        daemon = good(f"running at {found['endpoint']} (pid {found['pid']}, started {started})")
    rows = [
        ("Version", found["version"]),
        ("Palace", f"{abbreviate_home(store['location'])} ({store['backend']}, format {store['migration_version']})"),
        ("Config", abbreviate_home(found["config_file"])),
        ("Holds", f"{count(found['drawer_count'], 'drawer')} in {places}"),
        ("History", count(found["historical_drawer_count"], "drawer")),
        ("Mined", count(found["document_count"], "document")),
        ("Embedded", ", ".join(embedded) or "nothing yet"),
        ("Jobs", ", ".join(jobs) or "none under way"),
        ("Mode", found["mode"]),
        ("Daemon", daemon),
    ]
    yield from table((dim(label), value) for label, value in rows)
    if found["problems"]:
        yield ""
        yield from finding_lines(found["problems"])
