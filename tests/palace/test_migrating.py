"""A palace of format 1 is migrated whole or not at all, and a process of that format is then refused."""

import gzip
import signal
import subprocess
import sys
from contextlib import closing

import apsw
import psycopg
import pytest

from memcastle import Castle
from memcastle.palace.sql import versions
from support import reference
from support.daemon import eventually
from support.home import fails

RELEASE = reference.ROOT / "tests/released/0.1"
FIRST_POSTGRES_MIGRATION = reference.ROOT / "host/memcastle/palace/postgres/migrations/0001_palace.sql"
WHY = "a newer memcastle has migrated this palace"

# As format 1 stored a text that came back: the first drawer's, once more.
STORE_A_COPY = """
    INSERT INTO drawers (row, id, room, valid_from, valid_to, content_hash, requested_by, created_at, updated_at, tags)
    SELECT 99, 'copy', room, 1, 2, content_hash, requested_by, 1, 1, '[]' FROM drawers WHERE row = 1;
    INSERT INTO texts SELECT 99, content FROM texts WHERE drawer = 1
"""
OLD_READ = "SELECT d.requested_by FROM drawer_details d"
OLD_WRITE = "INSERT INTO changes (row, kind, action, id, details) VALUES (9999, 'drawer', 'created', NULL, '{}')"

KILLED_BEFORE_COMMIT = """
import apsw, os, memcastle
apsw.connection_hooks.append(lambda db: db.filename and db.set_commit_hook(lambda: os.kill(os.getpid(), 9)))
memcastle.Castle().migrate()
"""
POSTGRES_SCHEMA = """
    SELECT concat_ws(' ', table_name, column_name, data_type, is_nullable, collation_name)
    FROM information_schema.columns WHERE table_schema = 'memcastle'
    UNION ALL SELECT indexdef FROM pg_indexes WHERE schemaname = 'memcastle' AND indexdef !~ 'hnsw'
    UNION ALL SELECT definition FROM pg_views WHERE schemaname = 'memcastle' ORDER BY 1
"""


@pytest.fixture
def old_file(home):
    """A connection that has been open since before the migration."""
    home.write({"palace.db": gzip.decompress((RELEASE / "palace.db.gz").read_bytes())}, home.palace)
    with closing(apsw.Connection(str(home.palace / "palace.db"))) as connection:
        connection.execute(STORE_A_COPY)
        yield connection


@pytest.fixture
def old_url(home, postgres):
    home.environ["MEMCASTLE_STORE_URL"] = url = postgres.new_database()
    empty = "CREATE EXTENSION vector; CREATE SCHEMA memcastle; SET search_path = memcastle, public"
    rows = (RELEASE / "postgres.sql").read_text()
    copy = f"SET search_path = memcastle; {STORE_A_COPY}"
    postgres.execute(";\n".join([empty, FIRST_POSTGRES_MIGRATION.read_text(), rows, copy]), url)
    return url


def assert_each_text_is_stored_once(home):
    palace = home.castle._context.palace
    with palace._database.reading() as db:
        assert sorted(db.column("SELECT content FROM texts")) == sorted(set(home.texts(historical=True)))
        assert palace.drawers.get("copy").content == db.value("SELECT content FROM texts WHERE drawer = 1")


def test_a_killed_migration_of_a_file_changes_nothing_and_the_next_gives_a_fresh_schema(home, old_file):
    listing = "SELECT name, sql FROM sqlite_schema ORDER BY name"
    before = old_file.execute(listing).fetchall()
    killed = subprocess.run([sys.executable, "-c", KILLED_BEFORE_COMMIT], env=home.environ)
    assert killed.returncode == -signal.SIGKILL
    assert (old_file.pragma("user_version"), old_file.execute(listing).fetchall()) == (1, before)

    assert_each_text_is_stored_once(home)
    with Castle(home.path / "fresh", environ=home.environ) as fresh:
        fresh.migrate()
    with closing(apsw.Connection(str(home.path / "fresh/palace.db"))) as fresh_file:
        assert old_file.execute(listing).fetchall() == fresh_file.execute(listing).fetchall()


def test_a_killed_migration_of_a_database_changes_nothing_and_the_next_gives_a_fresh_schema(home, postgres, old_url):
    before = postgres.execute(POSTGRES_SCHEMA, old_url)
    with psycopg.connect(old_url) as holder:
        holder.execute("LOCK memcastle.words")  # The migration needs this table last.
        with home.start("migrate") as process:
            eventually(lambda: holder.execute("SELECT 1 FROM pg_locks WHERE NOT granted").fetchall())
            process.kill()
    assert postgres.execute(POSTGRES_SCHEMA, old_url) == before

    home.castle.migrate()
    assert_each_text_is_stored_once(home)
    home.environ["MEMCASTLE_STORE_URL"] = fresh_url = postgres.new_database()
    home.castle.migrate()
    assert postgres.execute(POSTGRES_SCHEMA, old_url) == postgres.execute(POSTGRES_SCHEMA, fresh_url)


def test_a_process_that_has_the_file_open_is_told_why_it_cannot_go_on(home, old_file):
    old_file.execute(OLD_READ).fetchall()
    old_file.execute(OLD_WRITE)
    (running := home.castle).note("text", wing="w")
    for statement in (OLD_READ, OLD_WRITE):
        with pytest.raises(apsw.Error, match=WHY):
            old_file.execute(statement).fetchall()

    old_file.pragma("user_version", 99)
    with fails("palace::too_new"):
        running.note("more", wing="w")


def test_migrating_a_database_shows_progress_and_refuses_old_readers(home, postgres, old_url, monkeypatch, caplog):
    monkeypatch.setattr(versions, "_PROGRESS_SECS", 0)
    home.castle.migrate()
    assert "migrating: indexed" in caplog.text
    with pytest.raises(psycopg.Error, match=WHY):
        postgres.execute(OLD_READ.replace("FROM ", "FROM memcastle."), old_url)
