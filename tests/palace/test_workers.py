"""Several machines, each a home of its own, on one PostgreSQL palace."""

import json
import signal
import time

import psycopg
import pytest

from memcastle import Castle
from support.daemon import Daemon, eventually
from support.home import Home, drawers_in, essence


@pytest.fixture
def machine(home, team_url, cache):
    """`machine(name)`, whose `work()` starts a worker."""
    homes, workers = [], []

    def make(name):
        (home.path.parent / name).mkdir()
        homes.append(made := Home(home.path.parent / name / "home", cache))
        made.environ |= {"MEMCASTLE_STORE_URL": team_url, "MEMCASTLE_JOBS_LEASE_TTL_SECS": "4"}

        def work():
            with (made.path / "log").open("ab") as log:
                workers.append(made.start("worker", stdout=log, stderr=log))
            eventually(lambda: "works for" in (made.path / "log").read_text())
            return workers[-1]

        made.work = work
        return made

    yield make
    for worker in workers:
        worker.kill()
        worker.wait()
    for each in homes:
        each.close()
        assert not (each.path / "log").exists() or "Traceback" not in (each.path / "log").read_text()


def await_all(castle, jobs):
    assert {castle.jobs.wait(job.id, 90).status for job in jobs} == {"completed"}


@pytest.mark.slow
def test_three_workers_mine_as_one_would_through_a_kill_a_stall_and_a_restart(home, steps, machine, postgres):
    names, castle = [f"place{number}" for number in range(30)], home.castle
    for each in (machines := [*map(machine, "abc")]):
        steps.install(each)
    steps.hold(1)
    killed, stalled, _ = (each.work() for each in machines)
    jobs = [castle.mine("steps", name, detach=True) for name in names]
    eventually(lambda: len(home.texts()) == 6)  # Each has two jobs under way.
    killed.kill()
    stalled.send_signal(signal.SIGSTOP)
    steps.release()
    eventually(lambda: sum(job.recovery_attempts > 0 for job in castle.jobs.list()) >= 4)
    postgres.restart()
    eventually(lambda: castle.status().jobs.get("completed", 0) >= 8, 120)
    stalled.send_signal(signal.SIGCONT)
    await_all(castle, jobs)
    with Castle(home.path / "undisturbed", environ=home.environ) as other:
        for name in names:
            other.mine("steps", name)
        assert essence(home.drawers(historical=True)) == essence(drawers_in(other.export()))
    stalled.terminate()
    assert stalled.wait(60) == 0


@pytest.mark.slow
def test_a_worker_that_stalls_inside_a_transaction_loses_its_locks(home, steps, machine, team_url):
    for each in (machines := [*map(machine, "ab")]):
        steps.install(each)
    stalled, castle = machines[0].work(), home.castle
    with psycopg.connect(team_url) as blocker:
        blocker.execute("LOCK memcastle.texts IN SHARE MODE")
        job = castle.mine("steps", "a", detach=True)
        eventually(lambda: blocker.execute("SELECT FROM pg_locks WHERE NOT granted").rowcount)
        stalled.send_signal(signal.SIGSTOP)
    machines[1].work()
    assert castle.jobs.wait(job.id, 45).status == "completed"
    assert home.texts(historical=True) == steps.texts("a")


def test_a_job_waits_for_a_worker_that_has_its_source_and_its_files(home, steps, machine):
    ours, theirs, folder = machine("ours"), machine("theirs"), home.write({"a.txt": "text"})
    remote, local = (home.castle.mine("steps", "a", detach=True), ours.castle.mine("directory", folder, detach=True))
    steps.install(theirs)
    theirs.castle.sources.disable("steps")
    theirs.work()
    await_all(castle := home.castle, [theirs.castle.mine("directory", folder, detach=True)])
    assert [castle.jobs.get(job.id).attempt for job in (remote, local)] == [0, 0]
    theirs.castle.sources.enable("steps")
    await_all(castle, [remote])
    assert castle.jobs.get(local.id).attempt == 0
    ours.work()
    await_all(castle, [local])
    # One path on two machines is two folders.
    assert home.texts().count("text") == 2
    assert len({each.machine for each in castle.sources.mined()} - {None}) == 2


@pytest.mark.slow
def test_daemons_fire_a_schedule_once_between_them_and_a_burst_is_one_delivery(steps, machine, postgres, team_url):
    daemons = []
    try:
        for each in (machines := [*map(machine, "ab")]):
            steps.install(each)
            each.castle.miners.set("m", source="steps", locator="a")
            each.castle.triggers.set("t", miner="m", type="schedule", settings={"every": "1s"}, enabled=True)
        began, castle = time.time(), machines[0].castle
        daemons += map(Daemon, machines)
        before = castle.triggers.get("t").fired
        eventually(lambda: castle.triggers.get("t").fired >= before + 4)
    finally:
        for each in daemons:
            each.stop()
    assert machines[1].castle.triggers.get("t").fired == castle.triggers.get("t").fired <= time.time() - began
    (job,) = castle.jobs.list()
    assert postgres.execute("SELECT args FROM memcastle.procrastinate_jobs", team_url) == [({"id": job.id},)]
    steps.install(third := machine("c"))  # It has no such miner.
    third.work()
    await_all(castle, [job])


def test_a_delivery_that_a_living_worker_could_not_finish_frees_its_place(home, steps, machine, postgres, team_url):
    steps.install(only := machine("a"))
    castle = home.castle
    lost = castle.jobs.cancel(castle.mine("steps", "a", detach=True).id)
    postgres.execute(
        """SET search_path = memcastle;
        WITH alive AS (INSERT INTO procrastinate_workers (last_heartbeat) VALUES ('infinity') RETURNING id)
        UPDATE procrastinate_jobs SET status = 'doing', worker_id = (SELECT id FROM alive)""",
        team_url,
    )
    only.work()
    await_all(castle, [castle.mine("steps", "a", detach=True)])
    assert castle.jobs.get(lost.id).attempt == 0


def test_doctor_blames_a_database_that_is_away_and_not_the_daemon(home, postgres, team_url):
    daemon = Daemon(home)
    try:
        name = team_url.rpartition("/")[2]
        postgres.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
        postgres.execute(f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '{name}'")
        findings = json.loads(home.run("doctor")[1])["findings"]
        assert {each["check"] for each in findings if each["status"] == "error"} == {"unreachable"}
    finally:
        daemon.process.kill()
