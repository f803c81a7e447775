"""Several processes at once, and processes that die."""

import json
import resource
import signal

import pytest

from memcastle import Castle
from support.daemon import eventually
from support.home import drawers_in, essence
from support.prose import paragraphs

GATED = """
def acquire(self, run):
    import time
    yield Raw("first", "filed before the gate")
    yield Checkpoint(1)
    while len(list(files.walk(run.request.locator))) == 0:
        time.sleep(0.02)
        yield Unchanged(0)
        log.warning("at the gate")
    yield Raw("second", "filed after the gate")
"""


@pytest.fixture
def gated(home):
    """A run that has filed one page, and waits until the gate folder has a file."""
    gate = home.write({}, "gate")
    home.add_source(GATED, '[permissions.filesystem]\nread = ["locator"]')
    with home.start("mine", "tested", gate) as process:
        eventually(home.texts)
        yield process
        process.kill()


def test_two_runs_of_one_identity_take_turns_while_others_go_on(home, gated):
    with home.start("mine", "tested", home.path / "gate") as second:
        assert b"waiting" in second.stderr.readline()
        assert home.json("note", "meanwhile")["created"]
        assert home.mine(home.write({"a.txt": "another identity"}))["created"] == 1
        home.write({"open": ""}, "gate")
        results = [json.loads(each.communicate()[0])["result"] for each in (gated, second)]
    assert [each["created"] for each in results] == [2, 0]


def test_a_dead_process_loses_its_turn_at_once(home, gated):
    assert json.loads(home.run("status")[1])["jobs_running"] == 1
    gated.kill()
    gated.wait()
    assert json.loads(home.run("status")[1])["jobs_running"] == 0
    status, _, said = home.run("mine", "tested", home.write({"open": ""}, "gate"))
    assert (status, said) == (0, "")
    assert len(home.texts()) == 2


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_ends_cleanly_as_a_cancelled_job(home, gated, sent):
    gated.send_signal(sent)
    _, said = gated.communicate()
    assert gated.returncode == 130
    assert b"cli::interrupted" in said
    assert b"Traceback" not in said
    castle = home.castle
    assert castle.jobs.get(castle.sources.mined()[0].last_job).status == "cancelled"


@pytest.mark.slow
def test_killed_runs_end_in_the_palace_of_an_undisturbed_one(home):
    root = home.write({f"{n // 50}/{n}.md": paragraphs(n % 40, 3) + str(n) for n in range(2200)})
    for filed in (1, 900):
        with home.start("mine", root) as process:
            eventually(lambda filed=filed: home.castle.status().store.documents >= filed)
            process.kill()
            home.close()
    home.mine(root)
    with Castle(home.path / "undisturbed", environ=home.environ) as other:
        other.mine("directory", root)
        assert essence(home.drawers(historical=True)) == essence(drawers_in(other.export(include_historical=True)))


def test_processes_that_start_together_on_a_new_palace_all_succeed(home):
    root = home.write({f"sub/{n}.txt": f"text {n}" for n in range(200)})
    commands = [("mine", root), ("mine", root), ("mine", root / "sub"), ("search", "text")]
    commands += [("note", f"note {n}") for n in range(3)]
    processes = [home.start(*words) for words in commands]
    outcomes = [(each.communicate()[1], each.returncode) for each in processes]
    assert [status for _, status in outcomes] == [0] * 7, outcomes
    assert len(home.texts(historical=True)) == 203


def test_a_full_disk_is_a_coded_error_and_what_was_filed_stays(home):
    home.mine(home.write({"a.txt": "filed before"}))
    home.close()
    root = home.write({f"{n}.txt": paragraphs(n, 100) for n in range(100)})
    error = home.error("mine", root, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20,) * 2))
    assert error["code"] in ("store::disk_full", "store::io")
    assert "space" in error["help"]
    assert "filed before" in home.texts()
    assert home.mine(root)["unchanged"] >= 1
