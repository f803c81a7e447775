"""Jobs, through a real daemon."""

import json
import signal

from memcastle import Castle
from support.daemon import eventually
from support.home import drawers_in, essence


def await_status(home, job, status):
    castle = home.castle
    return eventually(lambda: (now := castle.jobs.get(job.id)).status == status and now)


def held_job(home, steps, name="a"):
    steps.hold(1)
    job = home.castle.mine("steps", name, detach=True)
    steps.await_held(name)
    eventually(home.texts)
    return job


def test_detached_jobs_wait_for_a_daemon_join_if_equal_and_go_by_priority(home, steps, daemon):
    home.environ["MEMCASTLE_JOBS_BACKGROUND_CONCURRENCY"] = "1"
    status, out, said = home.run("mine", "steps", "low", "--detach")
    assert (status, json.loads(out)["status"]) == (0, "queued") and "daemon start" in said
    low = home.castle.mine("steps", "low", detach=True)
    assert low.id == json.loads(out)["id"]
    home.castle.mine("steps", "high", detach=True, priority=5)
    daemon()
    await_status(home, low, "completed")
    assert steps.server.requests[0].path == "/high/0"
    assert home.texts() == steps.texts("low", "high")


def test_a_paused_job_goes_on_from_its_cursor_and_a_cancelled_one_ends(home, steps, daemon):
    daemon()
    job = held_job(home, steps)
    home.json("job", "pause", job.id)
    steps.release()
    await_status(home, job, "paused")
    home.json("job", "resume", job.id)
    assert await_status(home, job, "completed").result["documents"] == 3
    assert [each.path for each in steps.server.requests].count("/a/0") == 1

    job = held_job(home, steps, "b")
    home.json("job", "cancel", job.id, "--yes")
    await_status(home, job, "cancelled")
    assert home.error("job", "resume", job.id)["code"] == "job::invalid_transition"
    assert "b step 2" not in home.texts()


def test_a_failed_job_says_why_and_can_be_retried(home, steps, daemon):
    steps.replies["a", 1] = 400, "no"
    daemon()
    job = home.castle.mine("steps", "a", detach=True)
    assert "source::failed" in await_status(home, job, "failed").error
    assert [each["id"] for each in home.json("job", "list", "--status", "failed")] == [job.id]
    steps.replies.clear()
    home.json("job", "retry", job.id)
    assert await_status(home, job, "completed").error is None
    assert home.texts() == steps.texts("a")


def test_a_rate_limited_job_waits_without_holding_the_only_worker(home, steps, daemon):
    home.environ["MEMCASTLE_JOBS_BACKGROUND_CONCURRENCY"] = "1"
    steps.replies["slow", 1] = 429, "later", {"Retry-After": 600}
    slow, other = (home.castle.mine("steps", name, detach=True) for name in ("slow", "other"))
    daemon()
    await_status(home, other, "completed")
    waiting = home.castle.jobs.get(slow.id)
    assert waiting.status == "queued"
    assert (waiting.not_before - waiting.started_at).total_seconds() >= 600


def test_after_kill_9_a_restart_ends_in_the_palace_of_an_undisturbed_run(home, steps, daemon):
    first = daemon()
    job = held_job(home, steps)
    first.stop(signal.SIGKILL)
    steps.release()
    daemon()
    assert await_status(home, job, "completed").recovery_attempts == 1
    with Castle(home.path / "undisturbed", environ=home.environ) as other:
        other.mine("steps", "a")
        assert essence(home.drawers(historical=True)) == essence(drawers_in(other.export()))


def test_a_shutdown_puts_an_unfinished_job_back_at_no_cost(home, steps, daemon):
    home.environ["MEMCASTLE_JOBS_DRAIN_TIMEOUT_SECS"] = "0"
    running = daemon()
    job = held_job(home, steps)
    assert running.stop() == 0
    after = home.castle.jobs.get(job.id)
    assert (after.status, after.recovery_attempts) == ("queued", 0)


def test_the_history_is_bounded(home):
    home.environ["MEMCASTLE_JOBS_HISTORY"] = "3"
    castle, item = home.castle, {"destination": "general", "content": "a"}
    ids = [castle.checkpoint({"items": [item]}).id for _ in range(6)]
    assert [job.id for job in castle.jobs.list()] == ids[:2:-1]
    assert home.error("job", "show", ids[0])["code"] == "job::not_found"


def test_a_daemon_is_started_restarted_and_stopped_by_commands(home, serve):
    assert home.error("daemon", "start", "--port", serve(None).port)["code"] == "server::bind_failed"
    first = home.json("daemon", "start", "--port", 0, "--json")
    try:
        assert home.error("daemon", "start")["code"] == "client::already_running"
        second = home.json("daemon", "restart", "--port", 0, "--json")
        status = home.json("status")
        assert status["pid"] == second["pid"] != first["pid"]
    finally:
        home.json("daemon", "stop")
    with open(status["log_file"]) as log:
        assert log.read().count("stopped") == 2
    assert home.error("daemon", "stop")["code"] == "client::not_running"
