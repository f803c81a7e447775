"""Answer the parent's calls until it goes away."""

import gc
import os
import resource
import select
import socket
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from memcastle.model.contract import SourceError
from memcastle.model.errors import MemcastleError
from memcastle.model.limits import GIB, MIB
from memcastle.sandbox.channel import Channel
from memcastle.sandbox.child.compile_cache import load_component
from memcastle.sandbox.child.git_import import GitImport
from memcastle.sandbox.child.guest import Guest
from memcastle.sandbox.child.holding import HeldPages
from memcastle.sandbox.child.imports import Imports
from memcastle.sandbox.child.pure import PureGuest
from memcastle.sandbox.child.sqlite_import import SqliteImport
from memcastle.sandbox.files.reading import Files
from memcastle.sandbox.grants import Budget, Code, LocalGrants
from memcastle.sandbox.log import Log

# The field of /proc/self/statm that counts the pages of data and stack.
_STATM_DATA_FIELD = 5
# How long a read may go unreported, and so be missing from the access summary if this process is killed.
_FLUSH_SECS = 0.05


class Child:
    """The child's side of a sandbox. The parent calls `load` first, and then the exports that it sets up."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._exports: dict[str, Callable[..., object]] = {"load": self.load}

    def serve(self) -> None:
        """Answer each call with its result or its error, for as long as the process lives."""
        while True:
            export, *arguments = self._channel.receive()
            try:
                self._channel.send("return", self._exports[export](*arguments))
            except (SourceError, MemcastleError) as error:
                self._channel.send("raise", error)

    def load(self, code: Code, grants: LocalGrants, budget: Budget, cache: Path) -> None:
        """Load the component, and set up two instances: one with the grants, and one with nothing."""
        engine, component = load_component(code, cache, lambda text: self._channel.send("notice", text))
        _cap_own_memory(budget)
        log = Log(self._channel.send)
        sqlite = SqliteImport(self._channel, grants, budget.timeout_secs)
        no_sqlite = SqliteImport(self._channel, None, budget.timeout_secs)

        def restart(now: int | None = None) -> None:
            sqlite.close()
            git = GitImport(self._channel, grants.git, budget.max_file_bytes)
            files = Files(grants.files, budget.max_file_bytes, lambda stamps: self._channel.send("stamps", stamps))
            granted = Imports(self._channel, log, files, git, sqlite)
            folders = grants.files.preopens()
            acquiring = Guest(engine, component, code, budget, granted, folders=folders, env=grants.env, now=now)
            refused = Imports(self._channel, log, files=None, git=GitImport(self._channel), sqlite=no_sqlite)
            pure = PureGuest(
                make=lambda: Guest(engine, component, code, budget, refused, folders=[], env={}, now=now),
                warn=lambda text: log.write("warning", text),
            )
            held = HeldPages(acquiring, pure, lambda export: self._channel.send("calling", export))
            self._exports = {
                "restart": restart,
                "probe": pure.probe,
                "identify": acquiring.identify,
                "acquire": acquiring.acquire,
                "normalize": pure.normalize,
                "chunk": pure.chunk,
                "acquire held": held.acquire,
                "normalize held": held.normalize,
            }
            gc.collect()  # The instances before hold their memory until they are collected.

        restart()


def _cap_own_memory(budget: Budget) -> None:
    """Limit this process's memory, where the system allows it.

    This is a backstop for what wasmtime's limit does not count: what a guest makes the host allocate.
    """
    with suppress(OSError, ValueError):
        statm = Path("/proc/self/statm").read_text().split()
        in_use = int(statm[_STATM_DATA_FIELD]) * resource.getpagesize()
        cap = in_use + 3 * budget.memory_mib * MIB + GIB
        resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))


def _keep_in_touch(channel: Channel) -> None:
    """Send what was deferred, whatever the guest is doing. End the process when the parent closes standard input."""
    with suppress(OSError):
        while not select.select([0], [], [], _FLUSH_SECS)[0]:
            channel.flush()
    os._exit(1)


def main(connection: socket.socket) -> None:
    """Serve the parent at the other end of `connection`."""
    channel = Channel(connection)
    threading.Thread(target=_keep_in_touch, args=(channel,), daemon=True).start()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # A core file would hold the user's text.
    gc.freeze()  # Later collections need not go through all that was imported.
    Child(channel).serve()


if __name__ == "__main__":
    main(socket.socket(fileno=int(sys.argv[1])))
