"""Start commands and sandboxes as forks of a process that has done their imports already.

Importing is half the work of the whole suite. They are still processes of their own. `Home.start`,
`Home.terminal` and the tests in `sandbox/` start theirs from nothing.
"""

import multiprocessing
import os
import signal
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from memcastle.cli.main import COMMANDS
from memcastle.sandbox import spawn

_PRELOADED = [
    *(f"memcastle.cli.{module}" for module in COMMANDS.values()),
    *(
        "memcastle.public",
        "memcastle.services.mining",
        "memcastle.palace.sqlite",
        "memcastle.search.searching",
    ),
    *("memcastle.sandbox.child.__main__", "memcastle.sandbox.http.client", "pytest"),
]
_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(_PRELOADED)


def _pipe():
    return _context.Pipe(duplex=False)


def run(words, environ, folder, stdin):
    """Its status, its output and its error output."""
    (their_in, our_in), (our_out, their_out), (our_err, their_err) = _pipe(), _pipe(), _pipe()
    theirs = [their_in, their_out, their_err]
    process = _context.Process(target=_command, args=(words, environ, folder, theirs))
    process.start()
    for end in theirs:
        end.close()
    with ThreadPoolExecutor(3) as pool:
        pool.submit(_write, our_in, stdin)
        outputs = [pool.submit(_read, end) for end in (our_out, our_err)]
        process.join(120)
        process.kill()
        return process.exitcode, *(each.result() for each in outputs)


def _write(end, data):
    with end, open(end.fileno(), "wb", closefd=False) as file:
        file.write(data)


def _read(end):
    with end, open(end.fileno(), "rb", closefd=False) as file:
        return file.read()


def _command(words, environ, folder, ends):
    from memcastle.__main__ import main

    for number, end in enumerate(ends):
        os.dup2(end.fileno(), number)
        end.close()
    sys.stdin, sys.stdout, sys.stderr = map(os.fdopen, range(3), "rww")
    sys.argv = ["memcastle", *words]
    os.environ.clear()
    os.environ.update(environ)
    os.chdir(folder)
    spawn._start = partial(spawn_sandbox, multiprocessing.get_context("fork"))
    main()


class _Sandbox:
    """As much of a `Popen` as the host uses."""

    def __init__(self, connection, context):
        lifeline, self.stdin = _pipe()
        self._process = context.Process(target=_sandbox, args=(connection, lifeline), daemon=True)
        with lifeline:
            self._process.start()
        self.kill = self._process.kill

    def wait(self, timeout=None):
        self._process.join(timeout)
        return self._process.exitcode

    def communicate(self):
        self.stdin.close()
        self.wait()


def spawn_sandbox(context=_context):
    ours, theirs = socket.socketpair()
    with theirs:
        return _Sandbox(theirs, context), ours


def _sandbox(connection, lifeline):
    from memcastle.sandbox.child.__main__ import main

    os.dup2(lifeline.fileno(), 0)
    for output in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), output)
    os.closerange(3, connection.fileno())
    os.closerange(connection.fileno() + 1, 1_024)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    main(connection)
