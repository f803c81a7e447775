"""Damage to a repository or a database gives a problem or a refusal, and never another exception."""

import random
import shutil
import sqlite3
import zlib
from contextlib import closing, suppress

import pytest

from memcastle.model.contract import Refusal
from support import git_reader, live_databases
from support.git import Repo, reftable
from support.mutation import mutants, overwritten, stuttered

pytestmark = pytest.mark.slow


@pytest.fixture
def repo(tmp_path):
    """It has similar files, which git packs as deltas, and an annotated tag."""
    repo = Repo(tmp_path.resolve() / "repo")
    lines = "".join(f"line {number}\n" for number in range(40))
    for number in range(3):
        repo.commit(f"Edit {number}", {"a.txt": f"{lines}{number}", "src/b.txt": f"{number}{lines}"})
    repo.git("tag", "-am", "The first", "v1")
    return repo


def read_everything(repo):
    """Return all that a source can learn from the repository, or the kind of its refusal."""
    try:
        reader = git_reader.Reader(repo.path)
        described = reader.describe()
        tips = list(described["refs"].values())
        learnt = [described, reader.commits([row[0] for row in reader.listed(tips)]) if tips else None]
        for tip in tips:
            learnt.append(reader.blobs(f"{tip}:a.txt", f"{tip}:src/b.txt"))
            with suppress(Refusal):
                learnt.append(reader.tree(tip))
    except Refusal as refusal:
        return refusal.kind
    return learnt


def assert_damage_is_borne(repo, path, contents):
    whole = path.read_bytes()
    undamaged = read_everything(repo)
    noticed = 0
    for content in contents:
        path.unlink()  # Git makes its objects read-only.
        path.write_bytes(content)
        noticed += read_everything(repo) != undamaged
    path.write_bytes(whole)
    assert noticed, path


@pytest.mark.parametrize("suffix", ["pack", "idx"])
def test_git_packs(repo, suffix):
    repo.git("-c", "pack.compression=0", "repack", "-adfq")
    (path,) = repo.path.glob(f".git/objects/pack/*.{suffix}")
    assert_damage_is_borne(repo, path, mutants([path.read_bytes()], 60, overwritten))


@pytest.mark.parametrize("name", ["HEAD", "HEAD^{tree}", "v1"])
def test_git_objects(repo, name):
    path = repo.loose(repo.git("rev-parse", name))
    header, _, body = zlib.decompress(path.read_bytes()).partition(b"\0")
    kind = header.split()[0]
    bodies = [*mutants([body], 20, overwritten), *mutants([body], 20, stuttered)]
    assert_damage_is_borne(repo, path, (zlib.compress(b"%s %d\0%s" % (kind, len(body), body)) for body in bodies))


def test_git_refs_and_config(repo):
    repo.git("pack-refs", "--all")
    repo.git("branch", "loose")
    repo.git("remote", "add", "origin", "https://example.com/acme/rocket.git")
    (repo.path / ".git/shallow").write_text(repo.git("rev-parse", "HEAD~1") + "\n")
    for name in ("HEAD", "packed-refs", "refs/heads/loose", "config", "shallow"):
        path = repo.path / ".git" / name
        assert_damage_is_borne(repo, path, mutants([path.read_bytes()], 20, stuttered))


def test_git_reftables(repo):
    tip = bytes.fromhex(repo.git("rev-parse", "HEAD"))
    branches = [(0, b"HEAD", 3, b"\x0frefs/heads/main"), (0, b"refs/heads/gone", 0, b""), (11, b"main", 1, tip)]
    table = reftable(branches, [(0, b"refs/tags/v", 2, tip + tip)])
    folder = repo.path / ".git/reftable"
    folder.mkdir()
    (folder / "1.ref").write_bytes(table)
    (folder / "tables.list").write_text("1.ref\n")
    repo.git("config", "extensions.refStorage", "reftable")
    assert_damage_is_borne(repo, folder / "1.ref", mutants([table], 100, overwritten))
    assert_damage_is_borne(repo, folder / "tables.list", mutants([b"1.ref\n"], 20, stuttered))


@pytest.mark.parametrize("damaged", ["notes.db", "notes.db-wal", "notes.db-shm"])
def test_a_database_with_rows_in_its_log(tmp_path, damaged):
    live = tmp_path.resolve() / "live"
    live.mkdir()
    with closing(sqlite3.connect(live / "notes.db", isolation_level=None)) as connection:
        connection.executescript(
            """PRAGMA page_size = 512; PRAGMA synchronous = OFF;
            CREATE TABLE note(id TEXT PRIMARY KEY COLLATE NOCASE, text TEXT, size AS (length(text)));
            INSERT INTO note VALUES ('a', 'first'), ('b', hex(zeroblob(400))), ('c', x'ff00');
            PRAGMA journal_mode = WAL;
            INSERT INTO note VALUES ('d', 'in the log');"""
        )
        files = live_databases.contents(live)

    outcomes = set()
    rng = random.Random(0)
    for content in mutants([files[damaged]], 80, overwritten):
        shutil.rmtree(live)
        live.mkdir()
        written = files | {damaged: content}
        if rng.random() < 0.5:  # Without the log's index, the database is opened in another way.
            del written["notes.db-shm"]
        for name, data in written.items():
            (live / name).write_bytes(data)
        try:
            with live_databases.Reader(live / "notes.db") as reader:
                outcomes.add(len(reader.rows("SELECT * FROM note WHERE id >= 'a' ORDER BY text")))
        except Refusal as refusal:
            outcomes.add(refusal.kind)
        assert live_databases.contents(live) == written
    assert 4 in outcomes
