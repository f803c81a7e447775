"""The job that extracts, and who starts it."""

from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import pytest

from memcastle import Castle
from memcastle.graph import builtin, readers
from memcastle.model import limits
from support.bulk import add_notes
from support.daemon import eventually
from support.extraction import Chat, configure, graph_in, minutes, names_in, statements_in
from support.home import Listener, fails
from support.hooks import Agent
from support.transcripts import Claude
from support.worker import running_worker

ADA = "We hear that Ada lives in Paris."
BOB = "We hear that Bob lives in Lisbon."


def test_each_drawer_is_read_once_unless_a_refresh_is_asked_for(home, either_backend):
    castle = home.castle
    castle.note(ADA, wing="work")
    castle.note(BOB, wing="play")
    drawers = home.drawers()

    first = castle.extract(wing="work").result
    assert first == {
        "drawers": 1,
        "entities": 2,
        "relations": 1,
        "closed": 0,
        "failed": 0,
        "extractors": {"builtin": 1},
    }
    assert statements_in(castle) == ["Ada located_in Paris"]
    assert [castle.extract().result["drawers"] for _ in range(2)] == [1, 0]
    graph = graph_in(castle)
    assert castle.extract(refresh=True).result["drawers"] == 2
    assert graph_in(castle) == graph and home.drawers() == drawers


def test_a_project_can_be_read_alone_and_an_unknown_wing_is_refused(home):
    castle = home.castle
    castle.note(ADA, folder=home.write({".git/HEAD": ""}, "rocket"))
    castle.note(BOB, folder=home.write({".git/HEAD": ""}, "garden"))
    castle.extract(project="rocket")
    assert names_in(castle) == ["Ada", "Paris"]
    with fails("palace::wing_not_found"):
        castle.extract(wing="nowhere")


@pytest.mark.slow
def test_the_command_says_what_it_found(home):
    home.castle.note(ADA, wing="work")
    status, shown = home.terminal("extract")
    assert status == 0 and "1 drawer" in shown and "Found 2 mentions and 1 fact" in shown
    assert home.json("extract", "--detach")["status"] == "queued"


@pytest.mark.parametrize(("fuzzy", "entities"), [("true", 1), ("false", 2)])
def test_a_misspelt_name_joins_its_entity_unless_that_is_turned_off(home, serve, fuzzy, entities):
    Chat(home, serve)
    home.environ["MEMCASTLE_DEDUP_ENTITY_FUZZY"] = fuzzy
    castle = home.castle
    for name in ("surrealdb", "surealdb"):
        castle.note(f"{name} is quick", wing="work")
    castle.extract()
    assert len(names_in(castle)) == entities


def test_extraction_can_be_turned_off(home):
    home.castle.note(ADA, wing="work")
    configure(home, provider="None")
    with fails("extract::not_configured"):
        home.castle.extract()
    assert home.castle.extract_pending() is None and names_in(home.castle) == []
    configure(home, provider="heuristic")
    assert home.castle.extract().result["drawers"] == 1


def test_a_text_that_breaks_the_built_in_rules_costs_no_other(home, monkeypatch):
    castle = home.castle
    castle.note(ADA, wing="work")
    castle.note(BOB, wing="work")
    extract = builtin.extract
    with monkeypatch.context() as patch:
        patch.setattr(builtin, "extract", lambda drawer: 1 / 0 if drawer.content == ADA else extract(drawer))
        listener = Listener()
        assert castle.extract(observer=listener).result["failed"] == 1
    assert "ZeroDivisionError" in listener.lines[0] and names_in(castle) == ["Bob", "Lisbon"]
    assert castle.extract().result["drawers"] == 1


def test_a_child_finds_what_this_process_does(home, monkeypatch):
    add_notes(home, islice(minutes(0, sentences=3), 30))
    castle = home.castle
    castle.extract()
    expected = graph_in(castle)
    read_here = []
    extract = builtin.extract
    monkeypatch.setattr(builtin, "extract", lambda drawer: read_here.append(drawer) or extract(drawer))
    monkeypatch.setattr(readers, "_CHARS_PER_SAVE", 1)
    monkeypatch.setattr(readers, "_CHARS_WITHOUT_CHILD", 1)
    monkeypatch.setattr(readers, "usable_cores", lambda: 2)
    assert castle.extract(refresh=True).result["drawers"] == 30
    assert len(read_here) == 1
    assert graph_in(castle) == expected


@pytest.mark.slow
def test_two_jobs_at_once_read_each_drawer_once(home, either_backend):
    add_notes(home, islice(minutes(0, sentences=3), 300))
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(lambda castle: castle.extract().result, [home.castle, home.castle]))
    graph = graph_in(home.castle)
    alone = home.castle.extract(refresh=True).result
    for key in ("drawers", "entities", "relations"):
        assert sum(result[key] for result in results) == alone[key] > 0
    assert graph_in(home.castle) == graph


def test_a_paused_refresh_goes_on_where_it_stopped(home, serve):
    chat = Chat(home, serve)
    castle = home.castle
    for word in ("one", "two", "three"):
        castle.note(word, wing="work")

    def pause_at_two(text, request):
        if text == "two" and chat.texts.count("two") == 1:
            castle.jobs.pause(castle.jobs.list()[0].id)
            return 429, b"", {"Retry-After": 30}
        return None

    chat.answer = pause_at_two
    with fails("job::paused") as paused:
        home.castle.extract(refresh=True)
    castle.jobs.resume(paused.value.job.id)
    with castle.unattended().working(only={paused.value.job.id}):
        job = castle.jobs.wait(paused.value.job.id)
    assert job.result["extractors"] == {"builtin": 3, "http:toy": 3}
    assert chat.texts.count("one") == 1 and names_in(castle) == ["one", "three", "two"]


def test_a_small_backlog_is_read_unasked_and_a_large_one_is_pointed_out(home, serve, monkeypatch):
    chat = Chat(home, serve)
    castle = home.castle
    for text in (ADA, BOB):
        castle.note(text, wing="work")
        with Castle(environ=home.environ, mode="read_only") as reader:
            assert reader.extract_pending().startswith("1 drawer not yet read")
        assert castle.extract_pending() is None
    assert len(statements_in(castle)) == 2 and chat.texts == []
    assert len(castle.jobs.list()) == 1

    monkeypatch.setattr(limits, "CATCH_UP_DRAWERS", 1)
    castle.note("one more", wing="work")
    castle.note("and another", wing="work")
    assert castle.extract_pending() == "2 drawers not yet read for entities and facts. Run `memcastle extract`."


def test_a_hook_extracts_from_what_it_mines_and_from_nothing_else(home):
    home.castle.sources.enable("claude")
    agent = Agent(home)
    home.castle.note(BOB, wing="work")
    folder = home.write({"s1.jsonl": str(Claude("s1").user(ADA).assistant("Noted."))}, ".claude/projects/rocket")
    agent.mine(folder / "s1.jsonl")
    assert statements_in(home.castle) == ["Ada located_in Paris"]


def test_a_daemon_takes_a_job_over_rest(home, daemon):
    home.castle.note(ADA, wing="work")
    created = daemon().api.post("/jobs", json={"type": "extract", "wing": "work", "refresh": True})
    assert created.status_code == 201
    assert home.castle.jobs.wait(created.json()["id"]).result["relations"] == 1


@pytest.mark.slow
def test_a_worker_extracts_after_each_write_and_a_provider_that_is_down_holds_up_nothing(home, serve, either_backend):
    chat = Chat(home, serve)
    chat.answer = lambda text, request: (401, b"no")
    castle = home.castle
    castle.note(ADA, wing="work")
    with running_worker(home):
        eventually(lambda: castle.jobs.list("failed"))
        for number, text in enumerate([BOB, "We hear that Cleo lives in Oslo."], 2):
            castle.note(text, wing="work")
            eventually(lambda: len(statements_in(castle)) == number)  # noqa: B023
    assert len(chat.texts) == 2  # The drawer and the probe.
    assert len(castle.jobs.list()) == 3  # The two at the start, and the last one since.


@pytest.mark.slow
def test_a_worker_does_not_send_a_poisonous_drawer_again_after_each_write(home, serve):
    chat = Chat(home, serve)
    chat.answer = lambda text, request: (413, b"no") if text == "poison" else None
    castle = home.castle
    castle.note("poison", wing="work")
    with running_worker(home):
        eventually(lambda: any(job.result["failed"] for job in castle.jobs.list("completed")))
        castle.note("later", wing="work")
        eventually(lambda: names_in(castle) == ["later"])
    assert chat.texts.count("poison") == 1
