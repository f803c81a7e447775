"""An export that is read slowly, dropped or stopped holds nobody up, and leaves no copy behind."""

import asyncio
import io
import json
import random
import select
import signal
import socket
import sys
import threading
import time
import zipfile
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import apsw
import psycopg
import pytest

from memcastle.api.app import make_api
from memcastle.model import limits
from support.bulk import add_notes
from support.daemon import eventually
from support.home import drawers_in, fails
from support.leaks import files_with, leave_release_export, move_scratch_into

DRAWERS = 1_200
WORD = "vqkeptjxwz"
MARKER = "UNFINISHED-EXPORT.txt"

needs_proc = pytest.mark.skipif(sys.platform != "linux", reason="files without a name are looked for in /proc")


@pytest.fixture
def large(home):
    """Fills the palace with more than pipes and sockets buffer: `large()`."""

    def fill():
        filler = "-" * 5_000
        add_notes(home, [f"{WORD} {number} {filler}" for number in range(DRAWERS)])
        home.castle.drawers.create("w/r/secret", "zqsecretjxkw")
        move_scratch_into(home)

    return fill


def holds_no_snapshot(home):
    url = home.environ.get("MEMCASTLE_STORE_URL")
    if url:
        with psycopg.connect(url, autocommit=True) as db:
            others = "datname = current_database() AND pid != pg_backend_pid() AND backend_type = 'client backend'"
            return not db.execute(f"SELECT 1 FROM pg_stat_activity WHERE {others} AND state != 'idle'").fetchall()
    home.castle.note(f"written at {time.time()}", wing="probe")  # An older snapshot now needs the log kept.
    with closing(apsw.Connection(str(home.palace / "palace.db"))) as db:
        was_busy, _, _ = db.execute("PRAGMA wal_checkpoint(TRUNCATE)").get
    return not was_busy


def check_forget_is_not_held_up(home):
    eventually(lambda: holds_no_snapshot(home), 20)
    home.castle.forgetting.forget("w/r/secret")
    assert files_with(home, "secretjxkw") == []
    assert [path for path in files_with(home, WORD) if "palace.db" not in path] == []


def open_spools(home, pid=None):
    """The files without a name that a process has open in the home folder."""
    links = [link.readlink() for link in Path(f"/proc/{pid or 'self'}/fd").glob("*") if link.exists()]
    return [link for link in links if link.is_relative_to(home.path) and link.name.endswith("(deleted)")]


@contextmanager
def stalled_client(daemon, query=""):
    """Ask for an export, on a connection that takes little until it is read."""
    address = urlsplit(daemon.url)
    with socket.socket() as client:
        client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4_096)
        client.connect((address.hostname, address.port))
        headers = f"Host: {address.netloc}\r\nAuthorization: Bearer {daemon.token}"
        client.sendall(f"GET /api/export{query} HTTP/1.1\r\n{headers}\r\n\r\n".encode())
        yield client


def test_a_python_caller_that_pauses_holds_no_snapshot_and_gets_the_palace_as_it_was(home, either_backend, large):
    large()
    expected = list(home.castle.export())
    values = home.castle.export()
    taken = [next(values), next(values)]
    check_forget_is_not_held_up(home)
    assert [*taken, *values] == expected


@needs_proc
def test_a_dropped_iterator_gives_its_spool_back(home, large):
    large()
    values = home.castle.export()
    assert [next(values)["type"], next(values)["type"]] == ["header", "drawer"]
    eventually(lambda: open_spools(home), 20)
    del values
    eventually(lambda: not open_spools(home), 20)
    check_forget_is_not_held_up(home)


def test_a_pager_holds_no_snapshot(home, large):
    large()
    with home.start("export") as command:
        first = [command.stdout.readline(), command.stdout.readline()]
        check_forget_is_not_held_up(home)
        lines = [*first, *command.stdout]
    assert command.returncode == 0
    assert len(drawers_in(map(json.loads, lines))) == DRAWERS + 1


@needs_proc
@pytest.mark.parametrize("hangs_up", [True, False])
def test_a_client_that_hangs_up_or_stalls_holds_no_snapshot(home, either_backend, large, daemon, hangs_up):
    large()
    served = daemon()
    with stalled_client(served) as client:
        assert client.recv(100).startswith(b"HTTP/1.1 200")
        if hangs_up:
            client.close()
        check_forget_is_not_held_up(home)
    eventually(lambda: not open_spools(home, served.process.pid), 20)


@needs_proc
def test_a_client_that_reads_nothing_for_too_long_is_cut_off(home, large, monkeypatch):
    large()
    monkeypatch.setattr(limits, "EXPORT_STALL_SECS", 0.2)
    sent = []

    async def send(message):
        sent.append(message)
        if message["type"] == "http.response.body":
            await asyncio.Event().wait()

    scope = {"type": "http", "method": "GET", "path": "/api/export", "query_string": b"", "headers": []}
    asyncio.run(make_api(home.castle, threading.Event())(scope, asyncio.Event().wait, send))
    assert sent[-1]["more_body"]
    eventually(lambda: not open_spools(home), 20)


def test_with_no_room_to_spool_a_reader_is_served_until_it_stalls(home, large, monkeypatch):
    large()
    no_folder = home.write({"file": ""}) / "file"
    home.environ["XDG_CACHE_HOME"] = str(no_folder)
    monkeypatch.setattr("tempfile.tempdir", str(no_folder))
    assert len(drawers_in(home.castle.export())) == DRAWERS + 1
    monkeypatch.setattr(limits, "EXPORT_UNSPOOLED_SECS", 0.2)
    values = home.castle.export()
    assert [next(values)["type"], next(values)["type"]] == ["header", "drawer"]
    check_forget_is_not_held_up(home)
    with fails("export::stalled", "full or read-only"):
        list(values)


@pytest.mark.parametrize("sent", [signal.SIGKILL, pytest.param(signal.SIGTERM, marks=pytest.mark.slow)])
def test_a_daemon_that_ends_during_a_markdown_export_leaves_no_files(home, large, daemon, sent):
    large()
    served = daemon()
    scratch = home.path / ".cache"
    with stalled_client(served, "?format=markdown") as client:
        eventually(lambda: select.select([client], [], [], 0)[0] or any(scratch.rglob("*.md")))
        served.stop(sent)
    assert [path for path in files_with(home, WORD) if "palace.db" not in path] == []


def test_the_zip_file_has_what_the_folder_has(home, daemon):
    for number in range(3):
        home.castle.drawers.create(f"w/r/é{number}", random.Random(number).randbytes(50_000).hex())
    folder = Path(home.castle.export_markdown(home.path / "out").folder)
    archive = zipfile.ZipFile(io.BytesIO(daemon().api.get("/export?format=markdown").content))
    assert {folder / name: archive.read(name) for name in archive.namelist()} == home.files("out")


@pytest.mark.parametrize("sweeper", ["forget", "forget again", "repair", "daemon"])
def test_what_the_first_release_left_in_the_cache_is_swept_and_nothing_else(home, daemon, sweeper):
    move_scratch_into(home)
    home.castle.drawers.create("w/r/secret", WORD)
    leftover = leave_release_export(home, WORD)
    others = home.write({"tmpabcdefgh/mine.txt": "x", "models/palace/a": "x"}, ".cache/memcastle")
    (others / "tmp12345678").symlink_to(others / "models")
    if sweeper == "daemon":
        daemon()
    elif sweeper == "repair":
        home.json("repair", "--redact", "--apply", "--yes")
    else:
        home.run("forget", "w/r/secret" if sweeper == "forget" else "w/r/forgotten", "--yes")
    assert not leftover.exists()
    assert (others / "tmpabcdefgh/mine.txt").exists() and (others / "models/palace/a").exists()


def test_an_interrupted_markdown_export_says_so_and_only_its_own_files_are_replaced(home, large):
    large()
    folder = home.path / "out"
    words = ("export", "--format", "markdown", folder)
    with home.start(*words) as command:
        eventually(lambda: any(folder.rglob("*.md")))
        command.send_signal(signal.SIGSTOP)
        refusal = home.error(*words)
        command.kill()
    assert "another export" in refusal["error"]
    assert "not whole" in (folder / MARKER).read_text()

    home.write({"mine.md": "the user's own"}, "out")
    before = home.files("out")
    assert "mine.md" in home.error(*words)["error"]
    assert home.files("out") == before

    (folder / "mine.md").unlink()
    home.castle.wings.delete("bulk")
    home.castle.drawers.create(f"{MARKER}/r/x", "in a wing of an awkward name")
    assert home.json(*words)["files"] == len(home.files("out")) == 2
    assert not (folder / MARKER).exists()
