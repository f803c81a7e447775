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
from typing import IO, Any

from memcastle.config.daemon_folder import DaemonFolder
from memcastle.model.errors import Conflict, MemcastleError
from memcastle.model.status import DaemonInfo

_START_SECS = 60
_ANSWER_SECS = 10
_POLL_SECS = 0.02
_READ_BYTES = 65_536
# How `--json` begins an error, which may follow other output.
_ERROR_START = b'{\n  "error"'


def start(folder: DaemonFolder, arguments: Sequence[str], environ: Mapping[str, str]) -> DaemonInfo:
    """Run `memcastle serve` in the background, and wait until it listens or says why it cannot."""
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
        output = _read_until_closed(child.stderr)
    daemon = folder.live()
    if daemon and daemon.pid == child.pid:
        return daemon
    child.kill()
    child.wait()
    with suppress(ValueError, KeyError):
        error = json.loads(output[output.rindex(_ERROR_START) :])
        raise MemcastleError(error["code"], error["error"], error["help"])
    raise MemcastleError("client::start_failed", "the daemon did not start", "Run `memcastle serve -v` to see why.")


def _read_until_closed(pipe: IO[bytes]) -> bytes:
    """Return what comes through `pipe` until it closes, or stays silent for `_START_SECS`."""
    output = b""
    while True:
        readable, _, _ = select.select([pipe], [], [], _START_SECS)
        if not readable:
            return output
        data = os.read(pipe.fileno(), _READ_BYTES)
        if not data:
            return output
        output += data


def serve_command(arguments: Sequence[str]) -> list[str]:
    """Return the command line that runs `memcastle serve` with this Python."""
    return [sys.executable, "-P", "-m", "memcastle", "serve", *arguments]


def stop(folder: DaemonFolder, seconds: float) -> DaemonInfo:
    """Stop the daemon and return its record. It gets `seconds` to drain, and is then killed."""
    daemon = folder.live()  # The lock vouches for the record, so its process id is still the daemon's.
    if daemon is None:
        raise Conflict("client::not_running", "no daemon is running", "`memcastle daemon start` starts one.")
    for signal_number, timeout in ((signal.SIGTERM, seconds), (signal.SIGKILL, _ANSWER_SECS)):
        with suppress(ProcessLookupError):
            os.kill(daemon.pid, signal_number)
        deadline = time.monotonic() + timeout
        while time.monotonic() < deadline:
            if _has_ended(daemon, folder):
                return daemon
            time.sleep(_POLL_SECS)
    raise Conflict("client::unresponsive", f"the daemon (pid {daemon.pid}) does not end", "Its disk may be stuck.")


def _has_ended(daemon: DaemonInfo, folder: DaemonFolder) -> bool:
    """Return whether `daemon` has let go of the folder, which another daemon may have taken since."""
    if not folder.is_occupied():
        return True
    recorded = folder.recorded()
    return recorded is not None and recorded.pid != daemon.pid


def ask(daemon: DaemonInfo, token: str | None, route: str, method: str = "GET") -> Any:
    """Call a route of the daemon's REST API, and return its JSON or raise its error.

    The request goes straight to its port, whatever proxy the environment names.
    """
    headers = {"Authorization": f"Bearer {token}".encode()} if token else {}
    try:
        with closing(HTTPConnection(daemon.url.removeprefix("http://"), timeout=_ANSWER_SECS)) as connection:
            connection.request(method, f"/api/{route}", headers=headers)
            reply = connection.getresponse()
            value = json.loads(reply.read())
    except (OSError, HTTPException, ValueError) as error:
        message = f"the daemon (pid {daemon.pid}) does not answer at {daemon.url}: {error}"
        raise Conflict("client::unresponsive", message, "Run `memcastle daemon restart`.") from None
    if reply.status == 401:
        help = "Run `memcastle auth generate`, or restart it if `auth.token` has changed."
        raise Conflict("client::remote_rejected", "the daemon does not accept this token", help)
    if reply.status != 200:
        raise MemcastleError(value["code"], value["error"], value["help"])
    return value
