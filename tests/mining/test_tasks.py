"""Tasks run in several sandboxes at once, and are filed as if one had run them in order."""

import signal
import time

import pytest

from memcastle.sandbox import runner
from support.daemon import eventually
from support.home import fails, skips

# Each word of the option `words` is a task, whose document says how many were filed before it. Some words do more.
SOURCE = """
def identify(self, request):
    return Identity("all", "things", "tests", "things")

def acquire(self, run):
    if run.cursor != "done" or run.request.flag("again"):
        for word in run.request.options["words"].split():
            yield Task(word, attempt=word if word == "trap" else None)
        yield Checkpoint("done")

def run_task(self, run, word):
    import os, time
    from memcastle_sdk import filed
    if word == "trap":
        if word not in run.failed:
            os.abort()
        return
    if word == "offline":
        raise Failed("the server is down")
    if word == "checkpoint":
        yield Checkpoint(1)
    if word.startswith("read"):
        list(files.read_pieces(f"{run.request.locator}/{word}"))
        time.sleep(60)
    while word == "gate" and not list(files.walk(run.request.locator)):
        time.sleep(0.02)
    if word.startswith("-"):
        yield Removed(word[1:])
    elif not filed.lookup([word]):
        yield Raw(word, f"{word} after {len(list(filed.scan()))}")
"""
MANIFEST = """
[permissions.filesystem]
read = ["locator"]
[options.words]
description = "x"
[options.again]
description = "x"
"""


@pytest.fixture
def mine(home):
    home.set(source_processes=2)
    home.add_source(SOURCE, MANIFEST)
    gate = home.write({}, "gate")
    return lambda words, again="false", **flags: home.mine("tested", gate, {"words": words, "again": again}, **flags)


@pytest.fixture
def children(monkeypatch):
    """The processes of the sandboxes that have been started."""
    started = []
    spawn = runner.spawn

    def counting_spawn():
        child, connection = spawn()
        started.append(child)
        return child, connection

    monkeypatch.setattr(runner, "spawn", counting_spawn)
    return started


def test_each_task_sees_all_before_it_and_only_enough_work_starts_another_sandbox(home, mine, children):
    assert mine("a b c a d e")["documents"] == 5
    assert sorted(home.texts()) == ["a after 0", "b after 1", "c after 2", "d after 3", "e after 4"]
    assert len(children) == 2
    assert all(child.poll() is not None for child in children)

    result = mine("f -a g", again="true")
    assert (result["documents"], result["removed"], len(children)) == (2, 1, 3)


def test_a_failure_files_the_tasks_before_it_and_holds_the_cursor_back(home, mine):
    with fails("source::failed", "the server is down"):
        mine("a b offline c d")
    assert sorted(home.texts()) == ["a after 0", "b after 1"]
    assert mine("a b c")["documents"] == 1
    assert mine("d")["documents"] == 0


def test_an_attempt_that_kills_a_sandbox_costs_only_its_task(home, mine):
    assert skips(mine("a trap b c")) == {"crashed the source": 1}
    assert sorted(home.texts()) == ["a after 0", "b after 1", "c after 2"]


def test_a_limit_on_documents_has_the_tasks_run_in_place(home, mine, children):
    home.set(max_documents=3)
    home.close()
    result = mine("a trap b c d e")
    assert (result["truncated"], skips(result)) == (True, {"crashed the source": 1})
    assert sorted(home.texts()) == ["a after 0", "b after 1", "c after 2"]


@pytest.mark.slow
def test_a_task_may_not_save_a_cursor(mine):
    with fails("source::failed", "only acquire may"):
        mine("checkpoint")


@pytest.mark.slow
def test_a_task_has_the_time_limit_of_any_call(home, mine, children):
    home.set(source_timeout_secs=1)
    home.close()
    with fails("source::timeout"):
        mine("a gate b c")
    assert home.texts() == ["a after 0"]
    assert all(child.poll() is not None for child in children)


@pytest.mark.slow
def test_the_access_summary_counts_the_reads_of_children_that_were_killed(home, mine):
    home.write({"read-first": "text", "read-ahead": "text"}, "gate")
    home.set(source_timeout_secs=1)
    home.close()
    with fails("source::timeout"):
        mine("read-first read-ahead b c")
    (job,) = home.castle.jobs.list(kind="mine")
    assert job.result["access"]["files_read"] == 2
    assert home.castle.sources.show("tested").last_run["files_read"] == 2


@pytest.mark.slow
@pytest.mark.parametrize("stop", ["cancel", signal.SIGINT, signal.SIGKILL])
def test_a_run_that_is_stopped_between_tasks_loses_and_doubles_nothing(home, mine, stop):
    with home.start("mine", "tested", home.path / "gate", "words=a gate b c") as process:
        eventually(home.texts)
        time.sleep(0.3)  # The task after the gate has read ahead by now, and must not be filed.
        if stop == "cancel":
            home.castle.jobs.cancel(home.castle.jobs.list("running")[0].id)
        else:
            process.send_signal(stop)
        assert b"Traceback" not in process.communicate(timeout=30)[1]
    assert home.texts() == ["a after 0"]
    home.write({"open": ""}, "gate")
    assert mine("a gate b c")["documents"] == 3
    assert sorted(home.texts()) == ["a after 0", "b after 2", "c after 3", "gate after 1"]
