"""Hits that answer: spread over threads, at the right line, and showing the passage that was asked for."""

import re
from datetime import UTC, datetime, timedelta

import pytest

from memcastle.model import limits
from memcastle.palace.sqlite.database import SqliteDatabase
from memcastle.search.definitions import definitions_in
from support import transcripts
from support.home import fails
from support.transcripts import Claude

FILLER = "".join(f"def step_{number}(value):\n    return value + {number}\n\n\n" for number in range(300))
ENGINE = f"{FILLER}class Engine:\n    def ignite(self, fuel):\n        if fuel:\n            return 'lit'\n"
IGNITE_LINE = ENGINE[: ENGINE.index("def ignite")].count("\n") + 1


def session(name, day, *exchanges):
    transcript = Claude(name)
    for question, answer in exchanges:
        transcript.user(question)
        transcript.assistant(answer)
    return str(transcript).replace("2026-03-01T", f"{day}T")


def threads(hits):
    return [hit.drawer.source.origin.thread for hit in hits]


def plain(shown):
    return re.sub(r"\x1b\[[\d;]*m", "", shown).replace("\r", "")


def test_one_thread_does_not_take_every_hit_and_later_pages_have_the_rest(home, either_backend):
    long = [(f"valve {number}?", "The valve, the valve.") for number in range(120)]
    sessions = {"long.jsonl": session("long", "2026-03-01", *long)}
    for name in "abc":
        sessions[f"{name}.jsonl"] = session(name, "2026-03-01", (f"And {name}?", "Many words, a valve, and more."))
    transcripts.mine(home, "claude", sessions)
    castle = home.castle
    hits = castle.search("valve", limit=6)
    assert threads(hits)[:3] == ["long"] * 3 and sorted(threads(hits)[3:]) == ["a", "b", "c"]
    rest = castle.search("valve", limit=200, cursor=hits.next_cursor)
    assert threads(rest) == ["long"] * 117
    assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)


def test_the_terminal_groups_hits_by_thread_and_says_how_to_read_on(home):
    one = session("one", "2026-03-01", ("pump pump pump", "ok"), ("Later", "Much else, and a pump, and then more."))
    transcripts.mine(home, "claude", {"one.jsonl": one, "two.jsonl": session("two", "2026-03-01", ("A pump", "ok"))})
    hits = home.castle.search("pump")
    assert threads(hits) == ["one", "two", "one"]
    shown = plain(home.terminal("search", "pump")[1])
    assert re.findall(r"(?m)^  (\w{7})  ", shown) == [hits[place].drawer.short_id for place in (0, 2, 1)]
    assert shown.count("one.jsonl") == 1 and hits[2].subject == "pump pump pump"
    assert f"memcastle show {hits[0].drawer.short_id}" in shown


@pytest.mark.parametrize("content", [ENGINE, "\ufeff" + ENGINE.replace("\n", "\r\n")], ids=["plain", "BOM and CRLF"])
def test_a_definition_comes_before_its_calls_with_its_line_and_indentation(home, content):
    folder = home.write({"engine.py": content.encode(), "launch.py": "engine.ignite(a)\nengine.ignite(b)\nignite()\n"})
    home.mine(folder)
    first, second = home.json("search", "ignite")
    assert (first["location"], second["line"]) == (f"{folder}/engine.py:{IGNITE_LINE}", 1)
    assert first["excerpt"]["text"].startswith("class Engine:\n    def ignite(self, fuel):\n        if fuel:")
    shown = plain(home.terminal("search", "ignite")[1])
    assert f"engine.py:{IGNITE_LINE}\n" in shown and f"{IGNITE_LINE} │     def ignite(self, fuel):\n" in shown


def test_a_definition_is_found_behind_hundreds_of_calls(home, either_backend):
    calls = {f"use_{number}.py": f"ignite({number})\nignite(0)\n" for number in range(300)}
    home.mine(home.write(calls | {"engine.py": ENGINE}))
    assert home.castle.search("ignite")[0].line == IGNITE_LINE


def test_a_line_follows_the_file_and_is_left_out_when_it_cannot_be_told(home):
    folder = home.write({"engine.py": ENGINE})
    home.mine(folder)
    home.write({"engine.py": f"# One more line.\n{ENGINE}"})
    assert home.castle.search("ignite")[0].line == IGNITE_LINE + 1
    (folder / "engine.py").unlink()
    hit = home.castle.search("ignite")[0]
    assert (hit.line, hit.location) == (None, f"{folder}/engine.py") and "def ignite" in hit.excerpt.text


def test_a_line_of_a_note_counts_its_front_matter(home):
    home.castle.sources.enable("markdown")
    home.mine("markdown", home.write({"note.md": "---\ntags: [a]\n---\n# Note\n\nThe gasket is new.\n"}))
    assert home.castle.search("gasket")[0].line == 6


def test_a_snippet_shows_the_answer_and_not_the_question_or_the_tool_calls(home):
    transcript = Claude("timer")
    transcript.user("Why did we drop the timer? " + "I forget such things. " * 20)
    transcript.call("Bash", command="git log --oneline")
    transcript.assistant("Let me see. " * 30 + "We dropped the timer because the clock jumps.")
    transcript.user("Is the parachute packed?")
    transcript.call("Read", "No packed checklist found", is_error=True, file_path="/work/rocket/checklist.md")
    transcript.assistant("Yes, since Monday.")
    transcripts.mine(home, "claude", {"timer.jsonl": str(transcript)})
    castle = home.castle
    assert castle.search("why did we drop the timer")[0].snippet == "… We dropped the timer because the clock jumps."
    assert castle.search("parachute")[0].snippet == "Is the parachute packed? assistant: Yes, since Monday."
    assert "[tool: Bash] git log --oneline" in castle.search("git log")[0].snippet
    assert "[failed] No packed checklist found" in castle.search("no checklist found packed")[0].snippet


def test_an_issue_is_found_by_its_number_and_in_the_repository_that_is_named(home, github, either_backend):
    for name in ("acme/rocket", "acme/kiln"):
        repository = github.repository(name)
        repository.issue(f"Issue 2 of {name}", "See issue 2, that is #2.")
        repository.comment(repository.issue("Leak", f"It drips in {name}."), f"Agreed, in {name}.")
        home.mine("github", name)
    castle = home.castle
    for query in ("rocket#2", "ACME/Rocket#2", "issue 2 in rocket", "what was rocket issue #2?"):
        assert castle.search(query)[0].drawer.source.uri.endswith("acme/rocket/issues/2"), query
    assert all("/issues/2" in hit.drawer.source.uri for hit in castle.search("issue 2")[:4])
    assert [hit.drawer.project for hit in castle.search("rocket#2", project="kiln")[:1]] == ["kiln"]


def test_a_time_in_the_question_lifts_hits_and_excludes_none(home, either_backend):
    yesterday = (datetime.now() - timedelta(days=1)).replace(hour=12).astimezone(UTC)
    sessions = {
        "april.jsonl": session("april", "2025-04-10", ("The boiler", "Among other things, it hums.")),
        "june.jsonl": session("june", "2025-06-10", ("The boiler, the boiler", "The boiler.")),
        "recent.jsonl": re.sub(
            r"2026-03-01T\d\d", f"{yesterday:%Y-%m-%dT%H}", session("recent", "2026-03-01", ("A fence", "Painted."))
        ),
    }
    transcripts.mine(home, "claude", sessions)
    castle = home.castle
    assert threads(castle.search("boiler")) == ["june", "april"]
    assert threads(castle.search("boiler in April 2025")) == ["april", "june"]
    assert threads(castle.search("what did we do yesterday")) == ["recent"]
    assert threads(castle.search("boiler in April 2025", happened_since="2025-05")) == ["june"]


def test_sorting_by_time_puts_the_newest_good_match_first(home, either_backend):
    texts = {
        "2025-01-05": "schema migration",
        "2025-03-05": "A schema migration, at last.",
        "2025-02-05": "migration, schema",
    }
    texts["2025-04-05"] = "Birds: their migration is a long story."
    sessions = {f"{day}.jsonl": session(day, day, (text, "ok")) for day, text in texts.items()}
    transcripts.mine(home, "claude", sessions)
    castle = home.castle
    page = castle.search("schema migration", sort="time", limit=2)
    rest = castle.search("schema migration", sort="time", cursor=page.next_cursor)
    assert threads([*page, *rest]) == ["2025-03-05", "2025-02-05", "2025-01-05"]
    assert len(home.json("search", "migration", "--sort", "TIME", "--since", "2025-02", "--before", "2025-04")) == 2
    with fails("input::invalid", "not a sort"):
        castle.search("migration", sort="size")


def test_the_newest_match_comes_first_behind_more_than_can_be_sorted(home, either_backend, monkeypatch):
    monkeypatch.setattr(limits, "SORTED_HITS", 20)
    exchanges = [(f"glaze glaze {number}", "ok") for number in range(100)]
    last = session("last", "2026-04-01", ("Much else, and the glaze", "ok"))
    transcripts.mine(home, "claude", {"many.jsonl": session("many", "2026-03-01", *exchanges), "last.jsonl": last})
    hits = home.castle.search("glaze", sort="time", limit=3)
    assert [hit.drawer.label for hit in hits] == ["Much else, and the glaze", "glaze glaze 99", "glaze glaze 98"]
    assert "only the newest" in hits.notices[0]


def test_a_question_that_is_only_a_time_gets_its_conversations_or_is_told_that_there_are_none(home):
    now = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%S}Z"
    current = re.sub(r"2026-03-01T[\d:]+Z", now, session("current", "2026-03-01", ("A fence", "Painted.")))
    old = session("old", "2025-01-01", ("What did we work on today, and last year?", "Today, the work on the roof."))
    transcripts.mine(home, "claude", {"current.jsonl": current, "old.jsonl": old})
    home.mine(home.write({"plan.md": "Work for today: work on the working folder."}))
    assert threads(home.castle.search("what did we work on today"))[0] == "current"
    assert home.castle.search("what did we work on in 2019").notices[0].startswith("found nothing from that time")


def test_an_opening_post_leads_its_comments_unless_one_of_them_was_asked_for(home, github):
    repository = github.repository()
    issue = repository.issue("Leak", "It drips.")
    for text in ("ok", "Same here", "Me too", "Try a new gasket"):
        repository.comment(issue, text)
    home.mine("github", "acme/rocket")
    castle = home.castle
    for query in ("issue 1", "#1", "issue number 1", "acme/rocket#1", "https://github.com/acme/rocket/issues/1"):
        assert "It drips" in castle.search(query, ranking="static")[0].drawer.content, query
    assert castle.search("gasket in issue 1")[0].drawer.content == "Try a new gasket"
    assert castle.search("issue 9").notices == ["found no issue or pull request #9 among what was mined."]


@pytest.mark.parametrize(
    "definition",
    [
        "class Pen {\n  async countYaks (pen) {\n    return 1\n  }\n}\n",
        "class Pen {\n  countYaks(pen: Pen): number {\n    return 1\n  }\n}\n",
        "static int countYaks(int pen)\n{\n  return 1;\n}\n",
        "func (p *Pen) countYaks(pen int) int {\n}\n",
        "    public static List<Yak> countYaks(Pen pen) {\n    }\n",
        "export const countYaks = async (pen) => 1\n",
        "pub(crate) fn countYaks<T>(pen: T) {}\n",
    ],
)
def test_a_definition_is_told_from_a_call_in_many_languages(definition):
    calls = (
        "countYaks(pen)\n  if (countYaks(pen)) {\n  return countYaks(pen);\n  while (ready) {\nCall countYaks(pen) now."
    )
    assert [name for name, _ in definitions_in(definition)][-1] == "countYaks"
    assert definitions_in(calls) == []


def test_a_pasted_error_is_found_whatever_it_quotes(home):
    met = 'Error: ENOENT: no such file, open "/srv/light.json"'
    home.mine(home.write({"met.txt": met, "delta.txt": "ValueError: negative delta", "other.txt": "A clean run."}))
    castle = home.castle
    hits = castle.search('Error: ENOENT: no such file, open "/home/me/dark.json"')
    assert hits[0].drawer.content == met and "as plain words" in hits.notices[0]
    traceback = 'Traceback (most recent call last):\n  File "/app/timer.py", line 3, in run\nValueError: negative delta'
    assert castle.search(traceback)[0].drawer.name == "delta.txt"
    hits = castle.search('such file "dark json"')
    assert hits == [] and "double quotes" in hits.notices[0]


def test_what_other_commands_print_can_be_searched_for(home):
    home.mine(home.write({"lib/auth.js": "login()", "log.txt": "Merged f8d2bc0a11ce5e1f00d and auth."}))
    castle = home.castle
    assert castle.search("lib/auth.js:6:18")[0].drawer.name == "lib/auth.js"
    assert castle.search("f8d2bc0")[0].drawer.name == "log.txt"
    assert "`memcastle show 7f3a2c1`" in castle.search("7f3a2c1").notices[0]


def test_more_hits_take_no_more_transactions(home, monkeypatch):
    for number in range(10):
        home.write({f"{number}.jsonl": session(f"s{number}", "2026-03-01", (f"Valve {number}?", "Yes."))}, "sessions")
    home.castle.sources.enable("claude")
    home.castle.mine("claude", home.path / "sessions")
    begun = []
    reading = SqliteDatabase.reading
    monkeypatch.setattr(SqliteDatabase, "reading", lambda database: begun.append(1) or reading(database))

    def transactions(limit):
        begun.clear()
        hits = home.castle.search("valve", limit=limit, ranking="lexical")
        assert len(hits) == limit and all(hit.subject for hit in hits)
        return len(begun)

    assert transactions(10) == transactions(1) <= 5
