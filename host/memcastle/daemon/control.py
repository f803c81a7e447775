"""Start, stop and question a daemon from another process."""

import json
import os
import select
import signal
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from typing import Any

from memcastle.config.daemon_folder import DaemonFolder
from memcastle.model.errors import Conflict, MemcastleError
from memcastle.model.status import DaemonInfo

_START_SECS = 60
_ANSWER_SECS = 10
_NAP_SECS = 0.02


def start(folder: DaemonFolder, arguments: Sequence[str], environ: Mapping[str, str]) -> DaemonInfo:
    """Run `serve` on its own, and wait until it listens or says why it cannot."""
    if folder.is_occupied():
        raise folder.already_running()
    child = subprocess.Popen(
        [*serve_command(arguments), "--log-file", str(folder.log), "--json"],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        cwd="/",
        env=environ,
        start_new_session=True,
    )
    assert child.stderr
    # It closes its standard error once it is ready, or when it ends.
    with child.stderr:
        said = b""
        while select.select([child.stderr], [], [], _START_SECS)[0]:
            if not (more := os.read(child.stderr.fileno(), 65_536)):
                break
            said += more
    if (daemon := folder.live()) and daemon.pid == child.pid:
        return daemon
    child.kill()
    child.wait()
    with suppress(ValueError, KeyError):
        error = json.loads(said[said.rindex(b'{\n  "error"') :])
        raise MemcastleError(error["code"], error["error"], error["help"])
    raise MemcastleError("client::start_failed", "the daemon did not start", "Run `memcastle serve -v` to see why.")


def serve_command(arguments: Sequence[str]) -> list[str]:
    return [sys.executable, "-P", "-m", "memcastle", "serve", *arguments]


def stop(folder: DaemonFolder, seconds: float) -> DaemonInfo:
    """The lock vouches for the record, so its process id is still the daemon's."""
    if (daemon := folder.live()) is None:
        raise Conflict("client::not_running", "no daemon is running", "`memcastle daemon start` starts one.")
    for sent, patience in ((signal.SIGTERM, seconds), (signal.SIGKILL, _ANSWER_SECS)):
        with suppress(ProcessLookupError):
            os.kill(daemon.pid, sent)
        deadline = time.monotonic() + patience
        while time.monotonic() < deadline:
            if not folder.is_occupied() or (folder.recorded() or daemon).pid != daemon.pid:
                return daemon
            time.sleep(_NAP_SECS)
    raise Conflict("client::unresponsive", f"the daemon (pid {daemon.pid}) does not end", "Its disk may be stuck.")


def ask(daemon: DaemonInfo, token: str | None, route: str, method: str = "GET") -> Any:
    """Straight to its port, whatever proxy the environment names."""
    headers = {"Authorization": f"Bearer {token}".encode()} if token else {}
    try:
        with closing(HTTPConnection(daemon.url.removeprefix("http://"), timeout=_ANSWER_SECS)) as connection:
            connection.request(method, f"/api/{route}", headers=headers)
            value = json.loads((reply := connection.getresponse()).read())
    except (OSError, HTTPException, ValueError) as error:
        message = f"the daemon (pid {daemon.pid}) does not answer at {daemon.url}: {error}"
        raise Conflict("client::unresponsive", message, "Run `memcastle daemon restart`.") from None
    if reply.status == 401:
        help = "Run `memcastle auth generate`, or restart it if `auth.token` has changed."
        raise Conflict("client::remote_rejected", "the daemon does not accept this token", help)
    if reply.status != 200:
        raise MemcastleError(value["code"], value["error"], value["help"])
    return value
