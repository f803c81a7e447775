"""A made-up 1 GB OpenCode database in WAL mode, mined within the default memory cap while a writer adds to it."""

import hashlib
import json
import random
import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from itertools import count
from pathlib import Path
from typing import Any

from benchmarks.harness import Bench, Measured, report
from benchmarks.transcripts import passages
from support.live_databases import Program
from support.opencode import DATABASE, SCHEMA

DATABASE_BYTES = 1_000_000_000
LONGEST_SESSION_BYTES = 300_000_000
_EXCHANGES_IN_A_SESSION = 10
_START_MS = 1_772_355_600_000
_WRITE_EVERY_SECS = 0.2
_INDEXES = """
CREATE INDEX message_by_session ON message(session_id, time_created, id);
CREATE INDEX part_by_message ON part(message_id, id);
CREATE INDEX part_by_session ON part(session_id);
"""
# The least that any reader must do.
_BARE_READ = """
import json, sqlite3, sys
connection = sqlite3.connect(f"file:{sys.argv[1]}?mode=ro", uri=True)
for table in ("message", "part"):
    for (data,) in connection.execute(f"SELECT data FROM {table}"):
        json.loads(data)
"""
# Runs a command of memcastle's, and writes down the peak memory of its own process and of its sandbox, in MB.
_WITH_PEAKS = """
import atexit, os, resource, runpy, sys
os._exit = sys.exit  # Or the command would end before the peaks are written.
unit = 1e6 if sys.platform == "darwin" else 1e6 / 1024
peaks = lambda: [resource.getrusage(who).ru_maxrss / unit for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)]
atexit.register(lambda path=sys.argv.pop(1): print(peaks(), file=open(path, "w"), flush=True))
runpy.run_module("memcastle", run_name="__main__")
"""
_Statement = tuple[str, list[Any]]


class History:
    """Makes the statements that add sessions to the database."""

    def __init__(self) -> None:
        self._some: Callable[[int], str] = passages(random.Random(1))
        self._numbers = count()

    def session(self, id: str) -> _Statement:
        return "INSERT INTO session VALUES (?, NULL, '/work/rocket', ?, NULL, ?)", [id, id, _START_MS]

    def exchange(self, session: str, prompt: str = "") -> Iterator[_Statement]:
        """Add a prompt, eight tool calls and a reply."""
        some = self._some
        yield from self._message(session, "user", {"type": "text", "text": prompt or some(300)})
        for _ in range(8):
            state = {"status": "completed", "input": {"command": some(120)}, "output": some(8_000)}
            parts = [{"type": "text", "text": some(200)}, {"type": "tool", "tool": "bash", "state": state}]
            yield from self._message(session, "assistant", {"type": "step-start"}, *parts, {"type": "step-finish"})
        yield from self._message(session, "assistant", {"type": "text", "text": some(1_500)})

    def _message(self, session: str, role: str, *parts: dict[str, Any]) -> Iterator[_Statement]:
        number = next(self._numbers)
        id = f"msg_{number:012}"
        created = _START_MS + 1_000 * number
        data = json.dumps({"role": role, "time": {"created": created}})
        yield "INSERT INTO message VALUES (?, ?, ?, ?, ?)", [id, session, created, created, data]
        for index, part in enumerate(parts):
            row = [f"prt_{number:012}{index}", id, session, created, json.dumps(part)]
            yield "INSERT INTO part VALUES (?, ?, ?, ?, ?)", row


def write_database(path: Path, history: History) -> int:
    """Write one very long session and many short ones, and return how many exchanges they have."""
    path.parent.mkdir(parents=True)
    exchanges = 0
    session = "ses_longest"
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(f"PRAGMA synchronous = OFF; {SCHEMA} {_INDEXES}")
        connection.execute(*history.session(session))
        while path.stat().st_size < DATABASE_BYTES:
            if path.stat().st_size > LONGEST_SESSION_BYTES and exchanges % _EXCHANGES_IN_A_SESSION == 0:
                session = f"ses_{exchanges:08}"
                connection.execute(*history.session(session))
            for statement in history.exchange(session):
                connection.execute(*statement)
            exchanges += 1
        connection.commit()
        connection.execute("PRAGMA journal_mode = WAL")
    return exchanges


@contextmanager
def writing(program: Program, history: History) -> Iterator[list[bool]]:
    """Have the program commit exchanges all through the block. The list says of each whether it was let in at once."""
    outcomes: list[bool] = []
    is_over = threading.Event()

    def write() -> None:
        while not is_over.wait(_WRITE_EVERY_SECS):
            try:
                program.run("BEGIN IMMEDIATE", *history.exchange("ses_writing"), "COMMIT")
            except AssertionError:
                outcomes.append(False)
            else:
                outcomes.append(True)

    program.run(history.session("ses_writing"))
    thread = threading.Thread(target=write)
    thread.start()
    try:
        yield outcomes
    finally:
        is_over.set()
        thread.join()


def digest(path: Path, length: int = -1) -> bytes:
    """Hash a file, or its start."""
    with path.open("rb") as file:
        if length < 0:
            return hashlib.file_digest(file, "sha256").digest()
        return hashlib.sha256(file.read(length)).digest()


def mine(bench: Bench, home: dict[str, str]) -> tuple[Measured, list[float]]:
    """Mine the database, and return the peaks of the parent and of the child too."""
    peaks = bench.scratch / "peaks"
    measured = bench.python(home, "-c", _WITH_PEAKS, peaks, "mine", "opencode")
    return measured, json.loads(peaks.read_text())


def run(bench: Bench) -> None:
    home = bench.new_home()
    database = Path(home["HOME"]) / DATABASE
    log = Path(f"{database}-wal")
    history = History()
    exchanges = write_database(database, history)
    bench.memcastle(home, "source", "enable", "opencode")
    with Program(database) as program:
        # Without checkpoints the writer only adds to the log, so any other change would be ours.
        program.run("PRAGMA wal_autocheckpoint = 0", "PRAGMA synchronous = OFF", history.session("ses_in_the_log"))
        program.run(*history.exchange("ses_in_the_log", "Where is the heliotrope gasket?"))
        bare = bench.python(home, "-c", _BARE_READ, database)
        log_bytes = log.stat().st_size
        before = digest(database), digest(log)
        with writing(program, history) as outcomes:
            first, (parent_mb, child_mb) = mine(bench, home)
        is_unchanged = before == (digest(database), digest(log, log_bytes))

        mine(bench, home)
        before = digest(database), digest(log)
        again, _ = mine(bench, home)
        is_unchanged &= before == (digest(database), digest(log))
    hits = json.loads(bench.memcastle(home, "search", "heliotrope gasket").output)

    report("size of the database", database.stat().st_size / 1e6, "MB")
    report("exchanges filed", first.result["documents"], at_least=exchanges + 1)
    report("hits on a prompt that was only in the log", sum("heliotrope" in str(hit) for hit in hits), at_least=1)
    report("first mine", first.seconds, "s")
    report("its processor time", first.cpu_seconds, "s")
    report("that, to a bare read and parse of the rows", first.cpu_seconds / bare.cpu_seconds, "times")
    report("processor time of a mine that finds nothing new", again.cpu_seconds, "s")
    report("peak memory of the parent", parent_mb, "MB")
    report("peak memory of the child", child_mb, "MB")
    report("commits of the writer meanwhile", outcomes.count(True), at_least=1)
    report("commits that met a lock", outcomes.count(False), at_most=0)
    report("changes of ours to the database or its log", int(not is_unchanged), at_most=0)
