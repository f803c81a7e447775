"""Writers that meet: who goes first, and what one that waits is told."""

import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest

from memcastle.model import limits
from memcastle.model.records import WingRecord
from memcastle.model.times import to_datetime
from memcastle.palace.sql.dialect import PALACE_LOCK
from memcastle.palace.sqlite import write_queue
from memcastle.palace.sqlite.write_queue import Waiter
from support.home import fails
from support.transcripts import Claude

PATIENCE_SECS = 60


def database_of(castle):
    return castle._context.palace._database


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_SECS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


@pytest.fixture
def lasting_tickets(monkeypatch):
    """So that no order depends on how busy this machine is."""
    monkeypatch.setattr(write_queue, "_STALE_SECS", PATIENCE_SECS)


@pytest.fixture
def quick_reports(monkeypatch):
    monkeypatch.setattr(write_queue, "QUIET_WAIT_SECS", 0.2)


@contextmanager
def unfinished_import(castle):
    """Hold an import inside its transaction for the length of the block."""
    has_begun, may_end = threading.Event(), threading.Event()

    def records():
        yield WingRecord("01a2cba6-163c-7432-9ea4-bb8de173903a", "imported", None, to_datetime(0), False)
        has_begun.set()
        may_end.wait(PATIENCE_SECS)

    with ThreadPoolExecutor() as pool:
        loading = pool.submit(castle._context.palace.transfer.load, records, ("machine", "machine"))
        try:
            assert has_begun.wait(PATIENCE_SECS)
            yield
        finally:
            may_end.set()
        loading.result()


def test_a_writer_that_commits_back_to_back_lets_a_waiting_one_in_first(home, lasting_tickets):
    miner, writer = home.castle, home.castle
    with ThreadPoolExecutor() as pool:
        with database_of(miner).writing():
            note = pool.submit(writer.note, "between two pages")
            wait_until(lambda: not Waiter(home.palace).is_first())
        with database_of(miner).writing() as db:
            assert db.value("SELECT count(*) FROM drawers") == 1
        assert note.result().created
    assert not (home.palace / "waiting").exists()


def test_the_oldest_waiter_is_first_whoever_left_a_ticket_last(tmp_path, lasting_tickets):
    older = Waiter(tmp_path)
    time.sleep(0.001)
    newer = Waiter(tmp_path)
    assert newer.wait(quietly=True)
    with closing(older):
        assert older.wait(quietly=True)
        assert not newer.is_first()
    assert newer.is_first()


@pytest.mark.parametrize("spoil", [lambda ticket: ticket, lambda ticket: ticket[:3], lambda ticket: b"\xff" * 99])
def test_the_ticket_of_a_dead_waiter_holds_nobody_up(home, spoil):
    castle = home.castle
    castle.migrate()
    assert Waiter(home.palace).wait(quietly=True)
    ticket = home.palace / "waiting"
    ticket.write_bytes(spoil(ticket.read_bytes()))
    assert castle.note("goes through").created


def test_a_write_behind_an_import_says_so_and_names_it_when_it_gives_up(home, quick_reports, monkeypatch, caplog):
    monkeypatch.setattr(limits, "PALACE_BUSY_SECS", 0.5)
    with unfinished_import(home.castle), fails("palace::busy", "an import has held"):
        home.castle.note("too late")
    assert caplog.messages == ["waiting for an import to finish writing"]
    assert home.castle.note("afterwards").created


def test_a_write_behind_its_own_process_says_nothing(home, quick_reports, monkeypatch, caplog):
    monkeypatch.setattr(limits, "PALACE_BUSY_SECS", 0.3)
    castle = home.castle
    with database_of(castle).writing(), fails("palace::busy"):
        castle.note("like a heartbeat")
    assert caplog.messages == []


@pytest.mark.slow
def test_a_command_prints_what_it_waits_for_and_then_goes_on(home, either_backend):
    with database_of(home.castle).writing() as db:
        db.lock(PALACE_LOCK)
        noting = home.start("note", "patient")
        assert noting.stderr.readline() == b"waiting for another process to finish writing\n"
    assert json.loads(noting.communicate(timeout=PATIENCE_SECS)[0])["created"]


@pytest.mark.slow
def test_in_postgresql_a_note_passes_an_import_and_a_mine_waits_for_it(home, team_url):
    folder = home.write({"a.txt": "a file"})
    with unfinished_import(home.castle):
        assert home.castle.note("meanwhile").created
        mining = home.start("mine", folder)
        assert b"waiting for an import to finish writing\n" in iter(mining.stderr.readline, b"")
    assert json.loads(mining.communicate(timeout=PATIENCE_SECS)[0])["result"]["created"] == 1


def test_an_import_writes_nothing_until_all_of_it_has_been_read(home):
    home.castle.note("exported")
    export = list(home.castle.export())

    def slow_pipe():
        for value in export:
            assert home.castle.note(f"while the {value['type']} is on its way").created
            yield value

    assert home.castle.import_(slow_pipe()).kept == 1


def test_many_documents_are_retired_in_several_transactions(home, monkeypatch):
    folder = home.write({f"{number}.txt": f"file {number}" for number in range(7)})
    home.mine(folder)
    for number in range(5):
        (folder / f"{number}.txt").unlink()
    monkeypatch.setattr(limits, "PAGE_DOCUMENTS", 2)
    castle = home.castle
    changes = castle._context.palace.changes
    before = changes.latest()
    assert castle.mine("directory", folder).result["removed"] == 5
    assert [change.kind for change in changes.after(before)[0]].count("drawer") == 3
    assert home.texts() == ["file 5", "file 6"]


def test_transcripts_change_their_project_in_several_transactions(home, monkeypatch):
    session = Claude("session")
    for number in range(3):
        session.user(f"Question {number}?").assistant(f"Answer {number}.")
    castle = home.castle
    castle.sources.enable("claude")
    castle.mine("claude", home.write({"project/session.jsonl": str(session)}))
    palace = castle._context.palace
    [workspace] = palace.moving.workspaces()
    monkeypatch.setattr("memcastle.palace.sql.moving._TRANSCRIPTS_PER_CHANGE", 2)
    palace.moving.change_projects({workspace: "kiln"})
    assert [(drawer["project"], drawer["room_name"]) for drawer in home.drawers()] == [("kiln", "kiln")] * 3
    assert [room.name for room in castle.rooms.list("claude")] == ["kiln"]
