"""`miner run --all` runs the miners of different sources at once."""

import json
import signal

import pytest

from support.daemon import eventually

# It files one document, and then waits until its folder has a file.
GATED = """
def acquire(self, run):
    import time
    log.warning("starting")
    yield Raw(run.request.locator, f"before the gate of {run.request.locator}")
    while not list(files.walk(run.request.locator)):
        time.sleep(0.02)
        yield Unchanged(0)
"""


@pytest.fixture
def running(home):
    """Three miners, of which the first two have one source. The first and the last are waiting at their gates."""
    for source in ("one", "two"):
        home.add_source(GATED, '[permissions.filesystem]\nread = ["locator"]', source)
    for name, source in (("a", "one"), ("b", "one"), ("c", "two")):
        home.castle.miners.set(name, source=source, locator=str(home.write({}, name)), yes=True)
    with home.start("miner", "run", "--all") as process:
        eventually(lambda: len(home.texts()) == 2)
        assert sorted(text[-1] for text in home.texts()) == ["a", "c"]
        yield process
        process.kill()


def test_miners_of_one_source_take_turns_and_the_outcomes_keep_their_order(home, running):
    for name in "cba":
        home.write({"open": ""}, name)
    output, said = running.communicate(timeout=60)
    outcomes = [(outcome["miner"], outcome["job"]["result"]["documents"]) for outcome in json.loads(output)]
    assert outcomes == [("a", 1), ("b", 1), ("c", 1)]
    assert sorted(said.decode().splitlines()) == [f"warning: {name}: starting" for name in "abc"]


@pytest.mark.slow
def test_ctrl_c_cancels_those_that_run_and_starts_no_more(home, running):
    running.send_signal(signal.SIGINT)
    _, said = running.communicate(timeout=60)
    assert running.returncode == 130
    assert b"Traceback" not in said
    assert [job.status for job in home.castle.jobs.list(kind="mine")] == ["cancelled", "cancelled"]
