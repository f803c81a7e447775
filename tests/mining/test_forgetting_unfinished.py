"""`forget` when a reader or a full disk keeps the text from being erased."""

import json
import re
import shutil
import subprocess

import pytest

from memcastle.model import limits
from support.faults.injecting import Injector, build_library, can_inject
from support.home import fails
from support.prose import paragraphs
from support.snapshots import snapshot

WORD = "zqxjkvbw"
MIB = 1 << 20


def is_erased(home):
    """Another process reads the files, since closing one of them here would drop this process's locks on it."""
    return subprocess.run(["grep", "-rqa", WORD[:6], home.palace]).returncode == 1


def unfinished(home):
    return [finding for finding in home.castle.doctor() if finding.check == "erasure"]


@pytest.fixture
def short_waits(monkeypatch):
    monkeypatch.setattr(limits, "SCRUB_WAIT_SECS", 0.5, raising=False)
    monkeypatch.setattr(limits, "PALACE_BUSY_SECS", 1)


def test_forget_says_what_it_waits_for_and_a_note_goes_through_meanwhile(home, either_backend):
    drawer = home.json("note", f"{WORD} one")["id"]
    with snapshot(home) as reader, home.start("forget", drawer, "--yes") as forgetting:
        assert b"waiting up to 20 s for another process" in forgetting.stderr.readline()
        assert home.json("note", "meanwhile")["created"]
        assert forgetting.poll() is None
        reader.execute("COMMIT")
        assert forgetting.wait(60) == 0
        assert json.load(forgetting.stdout)["drawers"] == 1
        assert unfinished(home) == []
        assert "MEMCASTLE_STORE_URL" in home.environ or is_erased(home)


def test_a_reader_that_stays_leaves_the_erasure_unfinished_and_no_mine_minds(home, either_backend, short_waits):
    drawer = home.castle.note(f"{WORD} one").drawer
    folder = home.write({"a.txt": "a file"})
    with snapshot(home):
        with fails("forget::unfinished", "gone from search") as caught:
            home.castle.forgetting.forget(drawer.id)
        assert "memcastle forget --finish" in caught.value.help
        assert not home.castle.search(WORD)
        assert home.mine(folder)["created"] == 1
        assert [finding.status for finding in unfinished(home)] == ["error"]
    home.mine(folder)
    assert unfinished(home) == []
    assert "MEMCASTLE_STORE_URL" in home.environ or is_erased(home)


@pytest.mark.parametrize("by", ["repeating", "the flag"])
def test_an_unfinished_erasure_is_finished_without_a_question(home, short_waits, by):
    home.castle.drawers.create("w/r/name", f"{WORD} one")
    copy = home.castle.drawers.create("w/other/copy", "something else").drawer
    with snapshot(home), fails("forget::unfinished"):
        home.castle.forgetting.forget("w/r/name")
    assert not is_erased(home)
    mistyped = home.error("forget", "w/r/nane")
    assert mistyped["code"] == "forget::not_found"
    assert "--finish" in mistyped["help"]
    assert not is_erased(home)  # A preview writes nothing.

    home.json("forget", "w/r/name" if by == "repeating" else "--finish")
    assert is_erased(home)
    assert home.texts() == [copy.content]
    assert home.error("forget", "w/r/name", "--yes")["code"] == "forget::not_found"


def test_an_unfinished_erasure_still_names_what_it_left(home, short_waits):
    going = home.castle.note(WORD, wing="one").drawer
    copy = home.castle.note(WORD, wing="two").drawer
    with snapshot(home), fails("forget::unfinished") as caught:
        home.castle.forgetting.forget(going.id)
    assert copy.id in caught.value.help


def test_a_reader_that_has_ended_its_transaction_is_not_waited_for(home, either_backend):
    drawer = home.castle.note(WORD).drawer
    with snapshot(home) as reader:
        reader.execute("COMMIT")
        assert home.castle.forgetting.forget(drawer.id).drawers == 1


def test_redacting_history_does_not_succeed_while_a_reader_keeps_the_secret(home, short_waits):
    home.set(redact=False)
    home.mine(home.write({"a.txt": "token ghp_" + "Ab1" * 12}))
    with snapshot(home), fails("forget::unfinished"):
        home.castle.repair(apply=True, redact=True)


@pytest.fixture
def small_disk(home):
    """The palace is on a file system of 32 MiB. Returns a function that leaves only so many bytes of it free."""
    disk = home.palace.parent
    disk.mkdir(parents=True)
    command = ["mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", disk]
    if not shutil.which("mount") or subprocess.run(command, capture_output=True).returncode:
        pytest.skip("mounting a tmpfs needs Linux and root")

    def leave_free(size):
        (disk / "filler").unlink(missing_ok=True)
        (disk / "filler").write_bytes(bytes(shutil.disk_usage(disk).free - size))

    yield leave_free
    home.close()
    subprocess.run(["umount", "--lazy", disk], check=True)


def test_on_a_nearly_full_disk_forget_says_what_is_gone_and_how_much_space_it_needs(home, small_disk):
    home.castle.note(paragraphs(1, 100) * 150, wing="w")
    drawer = home.castle.note(f"{WORD} one", wing="w").drawer
    home.close()

    small_disk(64 * 1024)
    error = home.error("forget", drawer.id, "--yes")
    assert (error["code"], error["error"][:18]) == ("store::disk_full", "nothing was erased")
    assert home.json("search", WORD)

    small_disk(3 * MIB)
    error = home.error("forget", drawer.id, "--yes")
    assert error["code"] == "forget::unfinished"
    assert not home.json("search", WORD)
    (finding,) = unfinished(home)
    assert home.run("doctor")[0] == 1
    assert home.json("mine", home.write({"a.txt": "a file"}))["result"]["created"] == 1
    assert "MiB of free space" in finding.summary

    home.close()
    small_disk(int(re.search(r"needs up to (\d+) MiB", error["error"])[1]) * MIB)
    home.json("forget", "--finish", env=home.environ | {"SQLITE_TMPDIR": str(home.palace.parent)})
    assert is_erased(home)
    assert unfinished(home) == []


@pytest.mark.skipif(not can_inject(), reason="injecting faults needs Linux and a C compiler")
@pytest.mark.parametrize("rounds", [3, pytest.param(25, marks=pytest.mark.slow)])
def test_whenever_the_disk_fills_forget_tells_the_truth(home, tmp_path, rounds):
    injector = Injector(build_library(tmp_path), tmp_path / "steps")
    before = tmp_path / "before"
    drawer = home.castle.note(f"{WORD} one").drawer
    home.close()
    shutil.copytree(home.palace, before)

    def forget(kind, step):
        home.close()
        shutil.rmtree(home.palace)
        shutil.copytree(before, home.palace)
        return injector.run(home, ["forget", drawer.id, "--yes"], kind, step)

    assert forget("none", 0)[0] == 0
    steps = len(injector.steps())
    codes = set()
    for number in range(1, rounds + 1):
        status, _, said = forget("full", steps * number // (rounds + 1))
        code = json.loads(said)["code"] if status else None
        codes.add(code)
        is_unfinished = code == "memcastle::forget::unfinished"
        assert bool(unfinished(home)) == is_unfinished, said
        assert bool(home.castle.search(WORD)) == (status != 0 and not is_unfinished), said
        if status:
            home.castle.forgetting.forget(drawer.id)
        assert is_erased(home)
    assert "memcastle::forget::unfinished" in codes
