"""Run a provider's program with JSON on its standard input, within limits of time and size."""

import json
import os
import select
import selectors
import subprocess
import time
from collections.abc import Callable, Sequence
from typing import Any

from memcastle.config.config import Config
from memcastle.providers.failures import EXCERPT_SOURCE_BYTES, ProviderRole

_POLL_SECS = 0.25  # Between looks at whether the job is to stop.
_READ_BYTES = 65_536


class JsonProgram:
    """A program that is started for each request."""

    def __init__(
        self,
        role: ProviderRole,
        config: Config,
        command: Sequence[str],
        api_key: str | None,
        sleep: Callable[[float], None],
    ) -> None:
        """`sleep(0)` is called while the program runs, and may raise to end it. `api_key` is kept out of errors."""
        self._role = role
        self._argv = [config.folders.expand(word) for word in command]
        # memcastle's own variables may hold its secrets.
        self._environ = {key: value for key, value in config.environ.items() if not key.startswith("MEMCASTLE_")}
        self._api_key = api_key
        self._sleep = sleep

    def run(self, request: Any, timeout_secs: float, max_bytes: int) -> bytes:
        """Return what the program prints for a request. Raise if it fails, is too slow or prints too much."""
        pipe = subprocess.PIPE
        try:
            process = subprocess.Popen(self._argv, stdin=pipe, stdout=pipe, stderr=pipe, env=self._environ)
        except (OSError, ValueError) as error:
            raise self._role.failed(f"cannot be started: {error}") from None
        deadline = time.monotonic() + timeout_secs
        with process:
            try:
                output, last_errors = self._communicate(process, json.dumps(request).encode(), deadline, max_bytes)
                status = process.wait(deadline - time.monotonic())
            except (TimeoutError, subprocess.TimeoutExpired):
                raise self._role.failed(f"did not answer within {timeout_secs:g} s") from None
            finally:
                process.kill()
        if status != 0:
            raise self._role.failed_saying(f"exited with {status}", last_errors, self._api_key)
        return output

    def _communicate(
        self, process: subprocess.Popen[bytes], request: bytes, deadline: float, max_bytes: int
    ) -> tuple[bytes, bytes]:
        """Send the request, and return the output and the end of the error output.

        `Popen.communicate` would keep all that the program prints, however much that is.
        """
        assert process.stdin and process.stdout and process.stderr
        unsent = memoryview(request)
        output = bytearray()
        last_errors = b""
        with selectors.DefaultSelector() as selector:
            selector.register(process.stdin, selectors.EVENT_WRITE)
            selector.register(process.stdout, selectors.EVENT_READ)
            selector.register(process.stderr, selectors.EVENT_READ)
            while selector.get_map():
                self._sleep(0)
                if time.monotonic() > deadline:
                    raise TimeoutError
                for ready, _ in selector.select(_POLL_SECS):
                    if ready.fileobj is process.stdin:
                        unsent = _send_some(ready.fd, unsent)
                        if not unsent:
                            selector.unregister(process.stdin)
                            process.stdin.close()
                        continue
                    block = os.read(ready.fd, _READ_BYTES)
                    if not block:
                        selector.unregister(ready.fileobj)
                    elif ready.fileobj is process.stdout:
                        output += block
                    else:
                        last_errors = (last_errors + block)[-EXCERPT_SOURCE_BYTES:]
                if len(output) > max_bytes:
                    raise self._role.failed("printed far more than an answer would take")
        return bytes(output), last_errors


def _send_some(descriptor: int, unsent: memoryview) -> memoryview:
    """Write as much as a ready pipe takes without blocking, and return the rest."""
    try:
        return unsent[os.write(descriptor, unsent[: select.PIPE_BUF]) :]
    except BrokenPipeError:  # The program has stopped reading. Its status or its output will say why.
        return unsent[:0]
