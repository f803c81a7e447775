"""Every list that has a limit can be read to its end, a page at a time."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memcastle import MemcastleError
from memcastle.model import limits
from memcastle.model.paging import DrawerPosition, JobPosition, SearchPosition, read_cursor, write_cursor
from support.backends import use_shelf
from support.clients import ok, refused
from support.home import fails

# Three times, so that many drawers share each, and texts of many lengths, so that their scores differ.
MANY = """
def acquire(self, run):
    for number in range(450):
        text = f"valve {number} " + "pump " * (number % 7) + "filler " * (number % 31)
        yield Raw(str(number), text, metadata={"occurred_at": f"2026-01-0{1 + number % 3}T00:00:00Z"})
"""


@pytest.fixture(params=["sqlite", "postgresql", "version 1"])
def castle(request, home, monkeypatch):
    if request.param == "postgresql":
        request.getfixturevalue("team_url")
    elif request.param == "version 1":
        use_shelf(home, monkeypatch)
    home.add_source(MANY)
    home.mine("tested")
    return home.castle


def pages(read, cursor=None):
    """Return every page that `read(cursor)` gives."""
    found = [read(cursor)]
    while found[-1].next_cursor:
        found.append(read(found[-1].next_cursor))
    return found


def ids(some_pages):
    return [getattr(item, "drawer", item).id for page in some_pages for item in page]


def test_drawers_come_once_each_in_one_order_whatever_the_size_of_a_page(castle):
    large = pages(lambda cursor: castle.drawers.list(limit=9_999, cursor=cursor))
    small = pages(lambda cursor: castle.drawers.list("tests/things", 45, cursor=cursor))
    assert [len(page) for page in large] == [200, 200, 50]
    assert [len(page) for page in small] == [45] * 10
    assert ids(large) == ids(small) and len(set(ids(large))) == 450


@pytest.mark.parametrize("change", ["delete", "forget"])
def test_no_drawer_is_missed_when_the_palace_changes_between_pages(castle, change):
    everything = ids(pages(lambda cursor: castle.drawers.list(limit=200, cursor=cursor)))
    first = castle.drawers.list(limit=200)
    castle.note("a newer drawer", wing="notes")
    remove = castle.drawers.delete if change == "delete" else castle.forgetting.forget
    remove(first[-1].id)
    rest = ids(pages(lambda cursor: castle.drawers.list(limit=200, cursor=cursor), first.next_cursor))
    assert rest[-250:] == everything[200:]
    assert set(rest) <= set(everything[150:]), "only drawers of the same instant may come again"


@pytest.mark.slow
def test_hits_come_once_each_after_an_unchanged_first_page(castle):
    for size in (7, 200):
        found = pages(
            lambda cursor, size=size: castle.search("valve pump", limit=200 if cursor else size, cursor=cursor)
        )
        assert len(found[0]) == size
        assert len(ids(found)) == len(set(ids(found))) == 450
    assert castle.search("449").next_cursor is None


def test_a_search_says_when_it_has_gone_as_deep_as_it_may(home, monkeypatch):
    monkeypatch.setattr(limits, "SEARCH_DEPTH", 300)
    home.add_source(MANY)
    home.mine("tested")
    castle = home.castle
    found = pages(lambda cursor: castle.search("valve", limit=100, cursor=cursor))
    assert 300 <= len(ids(found)) < 450
    assert "at most 300 hits" in found[-1].notices[0]
    assert found[0].notices == []


def test_jobs_and_diary_entries_are_paged(home, either_backend):
    castle = home.castle
    jobs = [castle.audit().id for _ in range(5)]
    entries = [castle.diary.write("claude", "work", f"day {day}").drawer.id for day in range(5)]
    assert ids(pages(lambda cursor: castle.jobs.list(limit=2, cursor=cursor))) == jobs[::-1]
    assert ids(pages(lambda cursor: castle.diary.read("claude", "work", 2, cursor=cursor))) == entries[::-1]
    with fails("input::invalid", "not a cursor of this list"):
        castle.drawers.list(cursor=castle.jobs.list(limit=1).next_cursor)


def test_rest_gives_the_cursor_in_a_header_and_the_command_on_standard_error(home, daemon):
    home.add_source(MANY)
    home.mine("tested")
    for day in range(3):
        home.castle.audit()
        home.castle.diary.write("claude", "work", f"day {day}")
    api = daemon().api
    lists = [
        ("/wings/tests/rooms/things/drawers", {"limit": 200}, 450),
        ("/search", {"q": "valve", "limit": 200}, 450),
        ("/jobs", {"kind": "audit", "limit": 2}, 3),
        ("/diary", {"agent_identity": "claude", "wing": "work", "limit": 2}, 3),
    ]
    for path, parameters, total in lists:
        replies = [api.get(path, params=parameters)]
        while cursor := replies[-1].headers.get("X-MemCastle-Next-Cursor"):
            replies.append(api.get(path, params=parameters | {"cursor": cursor}))
        assert len({item["id"] for reply in replies for item in ok(reply)}) == total, path
        assert refused(api.get(path, params=parameters | {"cursor": "nonsense"})) == (400, "input::invalid")
    first = api.post("/search", json={"query": "valve"})
    second = api.post("/search", json={"query": "valve", "cursor": first.headers["X-MemCastle-Next-Cursor"]})
    assert len({hit["id"] for hit in ok(first) + ok(second)}) == 20

    for command in (["drawer", "list", "--room", "tests/things"], ["search", "valve"]):
        assert home.run(*command)[2] == ""
        seen, more = [], []
        while more is not None:
            _, answer, said = home.run(*command, "--limit", "1000", *more)
            seen += [item["id"] for item in json.loads(answer)]
            hint = re.search(r"--cursor \S+", said)
            more = hint[0].split() if hint else None
        assert len(seen) == len(set(seen)) == 450


@given(st.integers(-(2**61), 2**61), st.uuids().map(str))
def test_a_cursor_gives_its_position_back(time, id):
    assert read_cursor(write_cursor(DrawerPosition(time, id)), DrawerPosition) == (time, id)


@given(
    st.text()
    | st.builds(DrawerPosition, st.integers(min_value=2**62), st.just("a")).map(write_cursor)
    | st.builds(DrawerPosition, st.sampled_from([1.5, "1", None, True, [1]]), st.just("a")).map(write_cursor)
    | st.builds(DrawerPosition, st.just(1), st.sampled_from(["\0", "\ud800", 1])).map(write_cursor)
    | st.sampled_from([JobPosition(1, "a"), SearchPosition(1, 1)]).map(write_cursor)
)
def test_anything_else_is_refused_with_a_code(cursor):
    with pytest.raises(MemcastleError, match="not a cursor"):
        read_cursor(cursor, DrawerPosition)


def test_the_links_of_a_drawer_reach_past_one_page(home):
    home.add_source("""
        def acquire(self, run):
            for number in range(261):
                yield Raw(str(number), f"text {number * 7919:x}")
        def normalize(self, raw):
            return Document(raw.body, name=raw.id, links=[Link("child-of", "0")])
    """)
    home.mine("tested")
    graph = home.castle.drawers.links("tests/things/0", limit=1_000)
    assert (len(graph.nodes), graph.truncated) == (261, False)
