"""Start commands and sandboxes as forks of a process that has done their imports already.

Importing is half the work of the whole suite. They are still processes of their own. `Home.start`,
`Home.terminal` and the tests in `sandbox/` start theirs from nothing.

A fork can hide a missing import, or a fault in starting up. With `MEMCASTLE_TEST_NO_FORK=1`, no test
takes this shortcut.
"""

import multiprocessing
import os
import signal
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from multiprocessing import forkserver
from multiprocessing.connection import Connection

from memcastle.cli.commands import COMMANDS
from memcastle.sandbox import spawn

ENABLED = os.environ.get("MEMCASTLE_TEST_NO_FORK") != "1"

_PRELOADED = [
    *(f"memcastle.cli.{module}" for module in COMMANDS.values()),
    *("memcastle.public", "memcastle.services.mining.mine", "memcastle.palace.sqlite", "memcastle.search.retrieval"),
    *("memcastle.sandbox.child.__main__", "memcastle.sandbox.http.client", "memcastle.daemon.serving", "pytest"),
    *("memcastle.daemon.own_pages", "memcastle.cli.main", "memcastle.cli.typer_app"),
    *("memcastle.mining.run", "memcastle.mining.reconciling"),
]
_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(_PRELOADED)


def start_server():
    """Start the fork server now. It needs a real `sys.stderr` to start, and Textual replaces that while it runs."""
    if ENABLED:
        forkserver.ensure_running()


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
    if words[:1] not in (["serve"], ["ui"]):  # They have threads, and must not fork.
        spawn._start = partial(spawn_sandbox, multiprocessing.get_context("fork"))
    main()


class _Fork:
    """As much of a `Popen` as is used."""

    def __init__(self, context, target, *arguments, stdin=None):
        self._process = context.Process(target=target, args=arguments, daemon=True)
        self._process.start()
        self.pid, self.kill, self._stdin = self._process.pid, self._process.kill, stdin

    def poll(self):
        return self._process.exitcode

    def send_signal(self, sent):
        if self.poll() is None:
            os.kill(self.pid, sent)

    def wait(self, timeout=None):
        self._process.join(timeout)
        return self.poll()

    def communicate(self):
        self._stdin.close()
        self.wait()


def start(words, environ, folder, log):
    """With both its outputs added to the file `log`."""
    files = (os.devnull, os.O_RDONLY), *[(log, os.O_WRONLY | os.O_APPEND | os.O_CREAT)] * 2
    ends = [Connection(os.open(*each)) for each in files]
    return _Fork(_context, _command, words, environ, folder, ends)


def spawn_sandbox(context=_context):
    (ours, theirs), (lifeline, stdin) = socket.socketpair(), _pipe()
    with theirs, lifeline:
        return _Fork(context, _sandbox, theirs, lifeline, stdin=stdin), ours


def _sandbox(connection, lifeline):
    from memcastle.sandbox.child.__main__ import main

    os.dup2(lifeline.fileno(), 0)
    for output in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), output)
    os.closerange(3, connection.fileno())
    os.closerange(connection.fileno() + 1, 1_024)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    main(connection)
