"""The timeline: its order, filters and pages, from Python, the command and REST."""

import json

from support.home import fails
from support.transcripts import Claude, mine


def fill(home):
    """Mine a session that ran in March and again in May, and one of April. Then write a note."""
    valve = Claude("valve").user("/model").user("why does the valve leak?").assistant("The seal.")
    valve.fields["timestamp"] = "2026-05-01T09:00:00Z"
    valve.user("mend it").call("Edit", file_path="/work/rocket/src/valve.py")
    kiln = Claude("kiln", cwd="/work/kiln").user("how hot is it?", timestamp="2026-04-01T09:00:00Z")
    mine(home, "claude", {"valve.jsonl": valve, "kiln.jsonl": kiln})
    home.castle.drawers.note("work", "notes", "Order a seal.")


def test_threads_are_listed_newest_first_under_the_filters_of_a_search(home, either_backend):
    fill(home)
    threads = home.castle.threads
    entries = threads.timeline()
    assert [(entry.subject, entry.project, entry.source, entry.documents) for entry in entries] == [
        ("Order a seal.", None, None, 1),
        ("why does the valve leak?", "rocket", "claude", 3),
        ("how hot is it?", "kiln", "claude", 1),
    ]
    first = threads.timeline(limit=2)
    rest = threads.timeline(limit=1, cursor=first.next_cursor)
    assert (first + rest, rest.next_cursor) == (entries, None)

    assert [entry.id for entry in threads.timeline(happened_before="2026-04-15")] == ["kiln", "valve"]
    assert [entry.id for entry in threads.timeline(where={"session_id": "kiln"}, tags=["claude"])] == ["kiln"]
    (touched,) = threads.timeline(file="src/valve.py", project="rocket")
    assert (touched.matches, touched.documents, touched.matched_at.month) == (1, 3, 5)
    assert next(iter(threads.read(touched.short_id, around=0).turns)).text.strip() == "mend it"

    assert "Did you mean `rocket`" in threads.timeline(project="rockt").notices[0]
    for bad, cause in (({"projct": "a"}, "no filter"), ({"cursor": "x"}, "not a cursor"), ({"limit": -1}, "negative")):
        with fails("input::invalid", cause):
            threads.timeline(**bad)


def test_the_command_and_rest_answer_as_python_does(home, daemon):
    fill(home)
    threads = home.castle.threads
    api = daemon().api
    page = threads.timeline(limit=1, source="claude", happened_since="2026")
    expected = [entry.to_json() for entry in page]
    status, out, err = home.run("timeline", "--limit", 1, "--source", "claude", "--since", "2026")
    assert (status, json.loads(out)) == (0, expected) and page.next_cursor in err
    answer = api.get("/timeline", params={"limit": 1, "tags": "claude,transcript", "happened_since": "2026"})
    assert (answer.json(), answer.headers["X-MemCastle-Next-Cursor"]) == (expected, page.next_cursor)
    answer = api.get("/timeline", params={"where": "session_id=kiln", "cursor": page.next_cursor})
    assert [entry["id"] for entry in answer.json()] == ["kiln"]
    assert "no project" in api.get("/timeline", params={"project": "none"}).headers["X-MemCastle-Notice"]

    view = threads.read("valve", around=1).to_json()
    assert home.json("show", "valve", "--around", 1) == view
    assert api.get("/thread", params={"reference": "valve", "around": 1}).json() == view
    assert home.error("show", "valves")["code"] == "palace::thread_not_found"
    assert api.get("/thread", params={"reference": "valves"}).status_code == 404
    assert api.get("/thread", params={"reference": ".jsonl:1", "around": -1}).status_code == 400

    for columns, line_count in (("110", 1), ("60", 2)):
        home.environ |= {"COLUMNS": columns, "NO_COLOR": "1"}
        _, shown = home.terminal("timeline", "--file", "valve.py")
        day, *lines = shown.splitlines()
        assert day == "Friday 2026-05-01" and len(lines) == line_count
        assert "why does the valve leak?" in lines[0] and lines[-1].endswith("1 of 3 exchanges")
