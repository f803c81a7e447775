"""A source that gets nowhere is stopped, and one that is only slow is not."""

import pytest

from memcastle.config.load import load_config
from memcastle_conformance import check_source
from support.home import fails

READS_LOCATOR = '[permissions.filesystem]\nread = ["locator"]\n'
slow = pytest.mark.slow


@pytest.fixture(autouse=True)
def _one_second(home):
    home.set(source_stall_secs=1)


def repeating(statement, times=100):
    """Yields one document, and then repeats `statement` ten times a second."""
    return f"""
        def acquire(self, run):
            import time
            yield Raw("first", "filed before")
            for number in range({times}):
                time.sleep(0.1)
                {statement}
    """


@pytest.mark.parametrize(
    "statement",
    [
        "yield STILL_WORKING",
        "yield Checkpoint(number)",
        pytest.param("yield from [Raw('same', 'text'), Checkpoint(number)]", marks=slow),
        pytest.param("yield from [Skip('same', 'reason'), Position('same', 'state')]", marks=slow),
        pytest.param("log.progress(1, 2); yield STILL_WORKING", marks=slow),
    ],
)
def test_a_source_without_progress_is_stopped_and_what_it_filed_stays(home, statement):
    home.add_source(repeating(statement))
    with fails("source::stalled", "no progress for 1 s") as caught:
        home.mine("tested")
    assert "mining.source_stall_secs" in caught.value.help
    assert caught.value.job.status == "failed"
    assert "filed before" in home.texts()


@slow
@pytest.mark.parametrize("words", ["mine tested --dry-run", "reconcile tested", "source run ../bundled/tested"])
def test_every_command_that_runs_a_source_stops_it(home, words):
    home.add_source(repeating("yield STILL_WORKING"))
    assert home.error(*words.split())["code"] == "source::stalled"


@slow
def test_the_daemon_stops_it(home, daemon):
    home.add_source(repeating("yield STILL_WORKING"))
    daemon()
    assert home.error("mine", "tested")["code"] == "source::stalled"


def test_the_conformance_suite_stops_it(home):
    home.add_source(repeating("yield STILL_WORKING", times=30))
    folder = home.write({"fixtures/one/case.json": '{"name": "one"}'}, "../bundled/tested")
    outcome = check_source(folder, config=load_config(environ=home.environ)).by_check()["documents"]
    assert outcome.status == "failed"
    assert "no progress" in outcome.detail


def test_new_requests_earn_a_longer_limit_but_not_an_endless_one(home, serve, monkeypatch):
    monkeypatch.setattr("memcastle.model.limits.SCAN_STALL_FACTOR", 2, raising=False)
    home.environ["MEMCASTLE_ENDPOINTS_TESTED"] = serve(lambda request: (200, [])).url
    statement = "http.post('/graphql', {'after': number}); yield Checkpoint(number)"
    home.add_source(repeating(statement), '[permissions.http]\nmethods = ["POST"]')
    with fails("source::stalled", "kept reading, but made no progress for 2 s"):
        home.mine("tested")


@pytest.mark.parametrize(
    "statement",
    [
        "yield Unchanged()",
        "files.read_text(f'{run.request.locator}/{number}'); yield STILL_WORKING",
        pytest.param(
            "next(files.read_pieces(run.request.locator + '/0', None, number)); yield STILL_WORKING", marks=slow
        ),
        pytest.param("log.progress(number, 25); yield STILL_WORKING", marks=slow),
        pytest.param("yield Filtered()", marks=slow),
        pytest.param("yield Skip(str(number), 'reason')", marks=slow),
    ],
)
def test_a_long_scan_is_not_stopped(home, statement):
    folder = home.write({str(number): "text " * 10 for number in range(25)})
    home.add_source(repeating(statement, times=25), READS_LOCATOR)
    assert home.mine("tested", folder)["documents"] == 1


@slow
def test_a_long_scan_is_not_taken_for_the_same_page_again_and_again(home, monkeypatch):
    monkeypatch.setattr("memcastle.model.limits.IDLE_PAGES", 2)
    home.add_source(repeating("log.progress(number, 30); yield STILL_WORKING", times=30))
    assert home.mine("tested")["documents"] == 1


@slow
def test_waiting_for_a_rate_limit_does_not_count(home, serve):
    replies = [(429, "", {"Retry-After": "2"}), (200, "text")]
    home.environ["MEMCASTLE_ENDPOINTS_TESTED"] = serve(lambda request: replies.pop(0)).url
    home.add_source(
        """
        def acquire(self, run):
            if not run.cursor:
                yield Checkpoint("waited")
                raise RetryAfter("too fast", 2)
            text = http.get("/text").json()
            yield STILL_WORKING
            yield Raw("one", text)
        """,
        "[permissions.http]",
    )
    assert home.mine("tested")["documents"] == 1
