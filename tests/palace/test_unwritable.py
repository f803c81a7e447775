"""A palace on a disk that is read-only or full."""

import gzip
import json
import shutil
import sys
from pathlib import Path

import pytest

from memcastle import Castle
from memcastle.palace.sqlite import schema
from support.bulk import add_notes
from support.home import drawers_in, fails
from support.leaks import move_scratch_into
from support.mounts import full, read_only, use_mounts

slow = pytest.mark.slow


def fill(home, beside=()):
    """Make a palace of two notes. With files `beside` it, the second is only in the log, as after a crash."""
    move_scratch_into(home)
    first = home.path / "first"
    with Castle(first, environ=home.environ) as castle:
        castle.note("the valve leaks", wing="work")
    with Castle(first, environ=home.environ) as castle:
        castle.note("the valve is mended", wing="work")
        home.palace.mkdir(parents=True)
        for name in ("palace.db", *beside):
            shutil.copy(first / name, home.palace)
    if not beside:
        shutil.copy(first / "palace.db", home.palace)


def exported(home):
    status, out, err = home.run("export")
    assert status == 0, err
    return drawers_in(map(json.loads, out.splitlines()))


@pytest.mark.parametrize(
    ("disk", "beside"),
    [
        (read_only, []),
        (read_only, ["palace.db-wal"]),
        (full, []),
        pytest.param(read_only, ["palace.db-wal", "palace.db-shm"], marks=slow),
        pytest.param(full, ["palace.db-wal"], marks=slow),
        pytest.param(full, ["palace.db-wal", "palace.db-shm"], marks=slow),
    ],
)
def test_it_is_searched_and_exported_and_a_write_names_the_cause(home, disk, beside):
    fill(home, beside)
    use_mounts(home, disk(home.path))  # The cache, the state and the temporary folder are on it too.
    assert len(home.json("search", "valve")) == 2
    assert len(exported(home)) == 2
    error = home.error("note", "one more")
    if disk is full:
        assert error["code"] == "store::disk_full"
    else:
        assert "file system is read-only" in error["error"]


@slow
@pytest.mark.parametrize(("disk", "cause"), [(read_only, "read-only"), (full, "no room")])
def test_the_other_commands_read_it_or_name_the_cause(home, disk, cause):
    fill(home, ["palace.db-wal"])
    with Castle(home.path / "first", environ=home.environ) as castle:
        drawer_id = castle.search("leaks")[0].drawer.id
    use_mounts(home, disk(home.path))
    assert json.loads(home.run("status")[1])["drawer_count"] == 2
    for words in (["wing", "list"], ["drawer", "list"], ["drawer", "history", drawer_id], ["job", "list"], ["wake-up"]):
        assert home.run(*words)[0] == 0, words
    assert home.json("export", "--format", "markdown", home.path.parent / "out")["files"] == 2
    for words in (["forget", drawer_id, "--yes"], ["wing", "delete", "work", "--yes"], ["repair", "--apply", "--yes"]):
        assert cause in home.error(*words)["error"].lower(), words


def test_a_palace_that_the_user_may_only_read_is_searched(home):
    fill(home)
    use_mounts(home)
    home.program = ["unshare", "--user", sys.executable, "-m", "memcastle"]  # Root has no privileges in there.
    home.palace.chmod(0o500)
    assert len(home.json("search", "valve")) == 2
    assert f"{home.palace} is read-only for you" in home.error("note", "one more")["error"]
    home.palace.chmod(0o700)
    assert home.run("note", "one more")[0] == 0


def test_the_old_vector_files_go_with_a_migration_and_not_with_that_of_a_copy(home):
    released = Path(__file__).parents[1] / "released/0.1/palace.db.gz"
    old_index = home.palace / "vectors/1.usearch"
    old_index.parent.mkdir(parents=True)
    old_index.write_bytes(b"vectors")
    (home.palace / "palace.db").write_bytes(gzip.decompress(released.read_bytes()))
    use_mounts(home)
    home.program = ["unshare", "--user", sys.executable, "-m", "memcastle"]
    home.palace.chmod(0o500)
    assert home.json("wing", "list")
    assert old_index.exists()
    home.palace.chmod(0o700)
    assert home.json("wing", "list")
    assert not old_index.parent.exists()


def test_a_forget_says_so_if_the_old_vector_files_cannot_be_deleted(home):
    drawer_id = home.castle.note("the valve leaks", wing="work").drawer.id
    old_folder = home.palace / "vectors"
    old_folder.mkdir()
    (old_folder / "1.usearch").write_bytes(b"vectors")
    old_folder.chmod(0o500)
    use_mounts(home)
    home.program = ["unshare", "--user", sys.executable, "-m", "memcastle"]
    _, out, err = home.run("forget", drawer_id, "--yes")
    assert "1.usearch" in out + err


def test_a_large_export_needs_no_room_of_its_own(home):
    add_notes(home, [f"number {number}" for number in range(900)])
    move_scratch_into(home)
    use_mounts(home, read_only(home.path))
    assert len(exported(home)) == 900


@pytest.mark.parametrize("disk", [read_only, pytest.param(full, marks=slow)])
def test_one_that_needs_migrating_is_read_through_a_copy(home, disk):
    fill(home, ["palace.db-wal"])
    later = home.write({"9999_later.sql": "UPDATE wings SET description = 'migrated';"}, "../later") / "9999_later.sql"
    use_mounts(home, disk(home.path))
    # The command as it will be once it has one more migration.
    home.program[-2:] = [
        "-c",
        f"import pathlib, {schema.__name__} as schema; schema._MIGRATIONS.append(pathlib.Path({str(later)!r}));"
        "from memcastle.__main__ import main; main()",
    ]
    assert len(home.json("search", "valve")) == 2
    assert home.json("wing", "list")[0]["description"] == "migrated"
    assert home.error("note", "one more")["code"] == ("store::disk_full" if disk is full else "store::io")


def test_a_read_without_a_lock_notices_a_writer(home):
    from memcastle.palace.sqlite.read_only import ReadOnlyPalace

    fill(home)
    palace = ReadOnlyPalace(home.palace / "palace.db", "machine")
    with palace.connection() as db:
        assert db.execute("SELECT count(*) FROM drawers").get == 2
    with fails("palace::busy", "another process wrote"), palace.connection():
        home.json("note", "one more")
