"""Everyday work reads no more of a palace once that has grown by drawers that have nothing to do with it."""

import sys
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

import pytest

from memcastle.palace.postgres.database import PostgresDatabase
from memcastle.palace.sql import narrowing
from memcastle.palace.sqlite.database import SqliteDatabase
from memcastle_conformance.backends.clerk import Clerk

sys.path.append(str(Path(__file__).parents[2]))  # The benchmarks are not installed.

from benchmarks import large_palace
from benchmarks.everyday_work import COMMON_WORDS, everyday_work, mine_small_tree

FIRST_DRAWERS = 2_500
ADDED_DRAWERS = 8_000
STEPS_PER_CALL = 100

# What work may spend on each added drawer. SQLite counts the steps of its virtual machine, of which a scan of drawers
# takes dozens for each. PostgreSQL counts the rows and index entries that it reads.
USUAL_ALLOWANCE = {"sqlite": 1, "postgresql": 0.5}
ALLOWANCES = {
    # These count the documents in an index.
    "status": {"sqlite": 8, "postgresql": 1.5},
    "mine of one changed file": {"sqlite": 8, "postgresql": 1.5},
    # No index has files and commands, so these make one pass over the documents.
    "timeline --file, a common one": {"sqlite": 25, "postgresql": 2},
    "timeline --file, a rare one": {"sqlite": 25, "postgresql": 2},
    "timeline --command, a rare one": {"sqlite": 25, "postgresql": 2},
    # Hundreds of spellings are looked for in each of FTS5's segments, of which there are a few more.
    "search for a rare word, misspelt": {"sqlite": 10, "postgresql": 0.5},
    # FTS5 counts a word by stepping through its drawers.
    "search in a small project": {"sqlite": 10, "postgresql": 0.5},
    "search in a small project, 28 words": {"sqlite": 10, "postgresql": 0.5},
}

# Tables as small as these are rightly scanned. A statement that no index serves still reads a whole one.
AS_IF_LARGE = "SET LOCAL enable_seqscan = off; SET LOCAL enable_hashjoin = off; SET LOCAL enable_mergejoin = off"
ROWS_READ = """
    SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class WHERE relnamespace = current_schema()::regnamespace
"""


class Meter:
    """Adds up the work of every transaction."""

    def __init__(self, monkeypatch):
        self.work = 0
        for database, measuring in ((SqliteDatabase, self._steps), (PostgresDatabase, self._rows_read)):
            for method in ("reading", "writing"):
                monkeypatch.setattr(database, method, self._wrapped(getattr(database, method), measuring))

    def of(self, work, castle):
        before = self.work
        work(castle)
        return self.work - before

    def _wrapped(self, begin, measuring):
        @contextmanager
        def transaction(*arguments, **keywords):
            with begin(*arguments, **keywords) as db, measuring(db):
                yield db

        return transaction

    @contextmanager
    def _steps(self, db):
        db._connection.set_progress_handler(self._add_steps, STEPS_PER_CALL, id=self)  # It stays for the commit.
        yield

    def _add_steps(self):
        self.work += STEPS_PER_CALL
        return False

    @contextmanager
    def _rows_read(self, db):
        db.run(AS_IF_LARGE)
        before = db.value(ROWS_READ)
        yield
        self.work += db.value(ROWS_READ) - before


def add_old_drawers(palace):
    """File short documents with common words, all older than the rest, in a project of their own."""
    with closing(Clerk(palace)) as clerk:
        long_ago = 1_500_000_000_000_000
        for first in range(0, ADDED_DRAWERS, 2_000):
            numbers = range(first, first + 2_000)
            page = [clerk.document(str(n), f"{COMMON_WORDS} {n}", at=long_ago + n) for n in numbers]
            clerk.commit(*(replace(document, updated_at=document.occurred_at) for document in page))


@pytest.mark.slow
def test_everyday_work_does_not_grow_with_the_palace(home, either_backend, monkeypatch):
    monkeypatch.setattr(narrowing, "_SCAN_ADVANTAGE", 1)  # Or a palace as small as this would be scanned.
    castle = home.castle
    large_palace.fill(castle, FIRST_DRAWERS)
    folder = home.path / "handbook"
    mine_small_tree(castle, folder)
    works = everyday_work(castle, folder)
    backend = castle.status().store.backend

    def measure():
        with monkeypatch.context() as patches:
            meter = Meter(patches)
            return {name: meter.of(work.call, home.castle) for name, work in works.items()}

    before = measure()
    add_old_drawers(home.castle._context.palace)
    after = measure()

    assert all(after.values())
    growth = {name: (after[name] - before[name]) / ADDED_DRAWERS for name in works}
    too_much = {name for name in works if growth[name] > ALLOWANCES.get(name, USUAL_ALLOWANCE)[backend]}
    assert {name: growth[name] for name in too_much} == {}


def test_postgresql_has_statistics_straight_after_a_large_write(home, team_url, postgres):
    with closing(Clerk(home.castle._context.palace)) as clerk:
        clerk.commit(*(clerk.document(str(number), f"text {number}") for number in range(2_000)))
    analyzed = postgres.execute("SELECT DISTINCT tablename FROM pg_stats WHERE schemaname = 'memcastle'", team_url)
    assert {"drawers", "documents", "rooms"} <= {table for (table,) in analyzed}


def test_reconciling_a_subfolder_sees_the_files_that_its_parent_filed_and_no_others(home):
    folder = home.write({"docs/kept.md": "kept", "docs/gone.md": "gone", "docs-old/other.md": "other"})
    home.castle.mine("directory", folder)
    (folder / "docs/gone.md").unlink()
    (folder / "docs-old/other.md").unlink()
    states = home.castle.reconcile("directory", folder / "docs").documents
    assert {Path(state.id).name: state.status for state in states} == {"kept.md": "filed", "gone.md": "gone"}
