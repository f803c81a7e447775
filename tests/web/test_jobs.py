"""The pages of jobs, miners and triggers, with sources that are slow, hang and fail."""

import html
import re

import pytest
from playwright.sync_api import expect

from support.daemon import eventually
from support.web import HOSTILE

# It files a step at a time, as fast as its server lets it, and knows the total only for the place `counted`.
SLOW = """
def identify(self, request):
    return Identity(request.locator, request.locator, "tests", "steps")

def acquire(self, run):
    step = run.cursor or 0
    while text := http.get(f"/{run.identity.locator}/{step}").json():
        if text == "wait":
            yield Unchanged(0)
            continue
        yield Raw(str(step), text, updated_at="2026-01-01")
        step += 1
        if run.identity.locator == "counted":
            log.progress(step, 4)
        yield Checkpoint(step)
"""
HANGS = """
def acquire(self, run):
    while True:
        pass
    yield
"""
FAILS_UNTIL_MENDED = f"""
def acquire(self, run):
    if http.get("/all/0").json() == "broken":
        raise RuntimeError({HOSTILE!r})
    yield Raw("one", "mended")
"""


def actions_on(web, job):
    return re.findall(r'formaction="[^"]*/(\w+)"', web.get(f"jobs/{job.id}").text)


@pytest.fixture(params=["ui", "daemon"])
def open_pages(request, home, daemon, tab):
    """Opens a tab on `memcastle ui`, or on a daemon that serves the pages."""

    def open_tab():
        if request.param == "ui":
            return tab()
        home.environ["MEMCASTLE_WEB_ENABLE"] = "true"
        daemon()
        return tab(home.json("ui", "--no-browser")["url"])

    return open_tab


@pytest.mark.slow
def test_a_slow_miner_is_run_watched_paused_and_resumed(home, steps, open_pages):
    home.add_source(SLOW, '[locator]\ndescription = "Any name"\n[permissions.http]', "steps")
    steps.total = 4
    for name in ("counted", "endless"):
        home.castle.miners.set(name, source="steps", locator=name)
    steps.hold(1)
    tab = open_pages()
    page = tab.go("miners")
    page.get_by_role("button", name="Run counted now").click()
    bar = page.get_by_role("progressbar")
    expect(bar).to_have_attribute("aria-valuetext", "25%, 1 / 4")
    steps.hold(2)  # No event tells of this, since the job's state stays the same.
    expect(bar).to_have_attribute("aria-valuetext", "50%, 2 / 4")
    expect(page.locator(".job-progress")).to_contain_text("50% 2 / 4")
    tab.audit()

    state = page.locator("#job-heading .badge")
    page.get_by_role("button", name="Pause").click()
    expect(state).to_have_text("paused")
    expect(page.locator("#job-heading button")).to_have_text(["Resume", "Cancel"])
    steps.release()
    page.get_by_role("button", name="Resume").click()
    expect(state).to_have_text("completed")
    expect(page.locator("#job-heading button")).to_have_count(0)
    assert home.texts() == steps.texts("counted")

    steps.hold(2)
    tab.go("miners").get_by_role("button", name="Run endless now").click()
    expect(state).to_have_text("running")
    tab.go("jobs?kind=mine")
    expect(page.locator("#under-way")).to_contain_text("2 so far, total unknown")
    tab.audit()
    steps.release()
    expect(page.locator("#listed .badge")).to_have_text(["completed", "completed"])
    expect(page.locator("#under-way .row")).to_have_count(0)


@pytest.mark.slow
def test_a_job_that_hangs_is_cancelled_and_one_that_fails_is_retried(home, steps, open_pages):
    home.add_source(HANGS, name="hangs")
    home.environ["MEMCASTLE_ENDPOINTS_FAILS"] = steps.server.url
    home.add_source(FAILS_UNTIL_MENDED, "[permissions.http]", "fails")
    steps.replies["all", 0] = (200, "broken")
    home.castle.miners.set("nightly", source="fails")
    tab = open_pages()
    page = tab.go("sources/hangs")
    state = page.locator("#job-heading .badge")
    page.get_by_role("button", name="Mine").click()
    expect(state).to_have_text("running")
    page.get_by_role("switch", name="Read-only").click()
    expect(page.locator(".read-only-note")).to_be_visible()
    page.get_by_role("button", name="Cancel").click()
    expect(state).to_have_text("cancelled")
    page.get_by_role("switch", name="Read-only").click()
    expect(page.locator(".read-only-note")).to_have_count(0)

    tab.go("miners").get_by_role("button", name="Run nightly now").click()
    expect(state).to_have_text("failed")
    [failed] = home.castle.jobs.list("failed")
    expect(page.locator("#job [role=alert]")).to_contain_text(HOSTILE)
    expect(page.locator("#job [role=alert]")).to_contain_text(failed.help.replace("`", ""))
    tab.audit()
    home.castle.triggers.set("hourly", miner="nightly", type="schedule", settings={"every": "1h"}, enabled=True)
    tab.go("miners")
    expect(page.locator("#miner-nightly")).to_contain_text(HOSTILE)
    expect(page.locator("#trigger-hourly")).to_contain_text("Next")
    has_daemon = home.castle.status().daemon is not None
    expect(page.locator("#automation > .callout")).to_contain_text("Next, hourly" if has_daemon else "no trigger fires")
    tab.audit()

    steps.replies.clear()
    tab.go("jobs").get_by_role("link", name="Failed", exact=True).click()
    expect(page.locator(".job-row")).to_have_count(1)
    page.get_by_role("button", name="Retry").click()
    expect(page.get_by_text("No job is like that")).to_be_visible()
    assert home.castle.jobs.wait(failed.id, 60).status == "completed"
    assert home.texts() == ["mended"]


@pytest.mark.slow
def test_older_jobs_come_a_page_at_a_time_and_one_queued_elsewhere_is_run_here(home, tab):
    waiting = home.castle.mine("directory", home.write({"a.txt": "the kitten"}), detach=True)
    castle = home.castle
    for _ in range(35):
        castle.audit()
    page = tab().go("jobs")
    expect(page.locator("#under-way .row")).to_contain_text("waits for a daemon")
    page.get_by_role("button", name="Run it here").click()
    assert castle.jobs.wait(waiting.id, 60).status == "completed"
    expect(page.locator("#under-way .row")).to_have_count(0)
    expect(page.locator("#listed .row")).to_have_count(30)
    page.get_by_role("link", name="Show older jobs").click()
    expect(page.locator("#listed .row")).to_have_count(36)


@pytest.mark.slow
def test_only_the_controls_that_fit_a_job_are_offered_and_obeyed(home, client):
    job = home.castle.mine("directory", home.write({"a.txt": "the kitten"}), detach=True)
    web = client()
    assert "It waits for a daemon" in web.get(f"jobs/{job.id}").text
    assert "triggers do not fire" in web.get("jobs").text
    assert actions_on(web, job) == ["run", "pause", "cancel"]
    assert web.post(f"jobs/{job.id}/retry").status_code == 400

    web.post(f"jobs/{job.id}/pause")
    assert actions_on(web, job) == ["resume", "cancel"]
    assert web.post(f"jobs/{job.id}/run").status_code == 400
    web.post(f"jobs/{job.id}/resume")
    assert home.castle.jobs.wait(job.id, 60).status == "completed"
    assert actions_on(web, job) == []
    assert web.post(f"jobs/{job.id}/cancel").status_code == 400

    assert job.id in web.get("jobs?kind=mine&status=completed").text
    assert job.id not in web.get("jobs?kind=embed").text
    for wrong, status in (("jobs/nothing", 404), ("jobs?status=asleep", 400), ("jobs?cursor=x", 400)):
        assert web.get(wrong).status_code == status
    assert web.post("miners/nothing/run").status_code == 404


def test_read_only_pages_stop_work_and_check_the_palace_but_start_nothing(home, client):
    home.add_source()
    home.castle.miners.set("saved", source="tested")
    job = home.castle.mine("tested", detach=True)
    home.castle.sources.disable("tested")
    web = client("--mode", "read_only")
    assert "is not enabled" in web.get(f"jobs/{job.id}").text
    starting = [f"jobs/{job.id}/{action}" for action in ("run", "resume", "retry")]
    starting += [f"sources/tested/{action}" for action in ("enable", "disable", "mine")]
    starting += ["miners/saved/run", "health/repair", "health/embed", "health/extract"]
    assert {web.post(form).status_code for form in starting} == {403}

    for form in (f"jobs/{job.id}/pause", f"jobs/{job.id}/cancel", "health/audit", "health/dry-run"):
        assert web.post(form).status_code == 200
    done = [(each.kind["type"], each.status) for each in home.castle.jobs.list()]
    assert done == [("repair", "completed"), ("audit", "completed"), ("mine", "cancelled")]
    assert "disabled>Apply the repair" in web.get("health/maintenance").text


@pytest.mark.slow
def test_a_job_that_waits_for_a_daemon_does_not_hold_up_a_mine_of_the_same_place(home, either_backend, client):
    home.set(allowed_roots=home.write({"a.txt": "the kitten"}))
    castle = home.castle
    castle.mine("directory", home.path / "project", full=True, detach=True)
    other = castle.mine("directory", home.write({"b.txt": "the broth"}, "other"), detach=True)
    client().post("sources/directory/mine", data={"place": "~/project"})
    eventually(lambda: len(castle.jobs.list("completed")) == 2)
    assert castle.jobs.get(other.id).status == "queued"


@pytest.mark.slow
def test_a_wrong_miner_in_the_config_is_explained_on_each_page_that_needs_it(home, client):
    home.write({"config.toml": '[[miners]]\nname = "nameless"\n'}, ".config/memcastle")
    web = client()
    for place in ("miners", "sources/directory", "health"):
        reply = web.get(place)
        assert reply.status_code == 200 and "config.toml:1" in html.unescape(reply.text), place
