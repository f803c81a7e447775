"""`memcastle entity` and `memcastle fact`, as a person types them."""

import html
import json
import re
import shlex

import pytest

from memcastle.cli import diagrams
from memcastle.cli.text import render
from support.graph import mine_letters

HOSTILE = [
    'a"] --> x["b',
    "tail\\",
    '\\" ]; x -> y; //',
    "<b>&lt;\\N</b> %% `$(id)` #34;",
    "漏れ|{x}",
    "\x1b[2Jwiped\x9b",
]


@pytest.fixture(autouse=True)
def without_colour(home):
    home.environ |= {"NO_COLOR": "1", "COLUMNS": "110", "TZ": "America/Los_Angeles"}


def commands_in(shown):
    """Return the words of each command that ends a line, without `memcastle`."""
    return [shlex.split(line, comments=True) for line in re.findall(r"  memcastle (.*)", shown)]


def cities(home, *flags):
    return {fact["object"]["name"]: fact["lifecycle"]["state"] for fact in home.json("fact", "list", "Ada", *flags)}


def test_a_person_who_moves_gives_a_conflict_then_a_correction_and_the_right_answer_at_each_date(home):
    mine_letters(home, {"2026-01-10": "Ada lives in Paris."})
    _, shown = home.terminal("fact", "add", "Ada", "located_in", "Berlin", "--from", "2026-04")
    assert "Conflict: 2 facts" in shown and "“Ada lives in Paris.”" in shown
    assert "Ada located_in Berlin  preferred  since 2026-04-01" in shown and "stated more directly" in shown
    assert cities(home) == {"Berlin": "conflicting", "Paris": "conflicting"}

    settle, *_ = commands_in(shown)
    assert home.json(*settle, "--reason", "She moved.")["object"]["name"] == "Berlin"
    assert cities(home) == cities(home, "--as-of", "2026-04") == {"Berlin": "current"}
    assert cities(home, "--as-of", "2026-03") == {"Paris": "current"}
    assert home.json("fact", "list", "--conflicts") == []
    _, out, err = home.run("fact", "list", "Ada", "--as-of", "2025")
    assert json.loads(out) == [] and "at other times" in err

    paris, berlin = home.json("fact", "history", settle[2])
    assert paris["evidence"]["quote"] == "Ada lives in Paris."
    _, shown = home.terminal("fact", "history", settle[2])
    assert "from 2026-01-10 until 2026-04-01" in shown
    assert re.search(f"superseded by {berlin['short_id']}.*She moved", shown)


@pytest.mark.slow
@pytest.mark.parametrize(("choice", "left"), [(1, ["Paris"]), (2, ["Berlin", "Paris"])])
def test_the_other_commands_that_are_offered_settle_a_conflict_too(home, choice, left):
    facts = mine_letters(home, {"2026-01-10": "Ada lives in Paris.", "2026-04-05": "Ada lives in Berlin."}).graph.facts
    _, shown = home.terminal("fact", "show", facts.list()[0].short_id)
    _read_evidence, *settling = commands_in(shown)
    home.json(*settling[choice])
    assert cities(home) == dict.fromkeys(left, "current")


@pytest.mark.slow
@pytest.mark.parametrize("last", ["Paris", "Rome"])
def test_the_first_two_commands_that_are_offered_settle_two_moves(home, last):
    moves = {"2026-01-10": "Paris", "2026-04-05": "Berlin", "2026-08-01": last}
    mine_letters(home, {day: f"Ada lives in {city}." for day, city in moves.items()})
    for command in commands_in(home.terminal("fact", "list")[1])[:2]:
        home.json(*command)
    for day, city in moves.items():
        assert cities(home, "--as-of", day) == {city: "current"}


def test_a_fact_holds_at_the_time_that_is_shown_and_ending_it_earlier_warns(home):
    fact = home.castle.graph.facts.add("Ada", "located_in", "Paris", valid_from="2026-05-01T10:00:30.25Z")
    assert fact.validity == "since 2026-05-01 10:00:31 UTC"
    assert cities(home, "--as-of", fact.validity.removeprefix("since ")) == {"Paris": "current"}
    assert "holds at no time" in home.run("fact", "supersede", fact.short_id, "Berlin", "--at", "2026-03")[2]


@pytest.mark.slow
def test_adding_a_fact_warns_of_a_conflict_in_the_past(home):
    home.castle.graph.facts.add("Ada", "located_in", "Paris", valid_from="2020")
    _, _, err = home.run("fact", "add", "Ada", "located_in", "Rome", "--from", "2021", "--until", "2022")
    assert len(home.json(*re.search("`memcastle (.*)`", err)[1].split())) == 2


def test_an_entity_is_shown_with_its_mentions_and_the_command_that_merges_a_namesake(home):
    note = home.castle.note("The valve was mended, and Ada lives in Paris.", wing="work").drawer
    assert home.json("drawer", "mention", note.short_id, "--name", "Ada Lovelace", "--kind", "person")["created"]
    _, shown = home.terminal("entity", "show", "ada")  # It reads the note by itself.
    assert "Ada located_in Paris" in shown and re.search(f"  {note.short_id}  .*Ada lives", shown)
    (merge,) = commands_in(shown)
    assert home.json(*merge)["aliases"] == ["Ada Lovelace"]
    assert home.json("entity", "unalias", "Ada", "Ada Lovelace")["aliases"] == []

    home.json("entity", "hide", "Paris")
    assert [entity["name"] for entity in home.json("entity", "list", "--hidden")] == ["Paris"]
    assert home.json("entity", "show", "Ada")["facts"] == []
    assert not home.json("entity", "unhide", "Paris")["hidden"]


def test_an_empty_answer_says_what_to_do(home):
    _, out, err = home.run("entity", "list", "--project", "rocket")
    assert json.loads(out) == [] and "the palace is empty" in err
    assert home.error("entity", "show", "Ada")["code"] == "graph::entity_not_found"


def test_a_fact_is_forgotten_only_with_consent(home):
    fact = home.castle.graph.facts.add("Ada", "uses", "Emacs")
    assert home.error("fact", "forget", fact.short_id)["code"] == "cli::confirmation_required"
    assert home.json("fact", "forget", fact.short_id, "--yes")["id"] == fact.id
    assert home.error("fact", "invalidate", fact.short_id)["code"] == "graph::fact_not_found"


def test_a_name_is_only_text_in_mermaid_in_dot_and_in_a_terminal(home):
    facts = home.castle.graph.facts
    names = {"Ada", *(facts.add("Ada", 'says"|x', name).object.name for name in HOSTILE)}
    assert names > set(HOSTILE[:-1])

    chart = home.run("entity", "graph", "Ada", "--format", "mermaid")[1].splitlines()[1:]
    string = r'"((?:[\w .,/-]|#\d+;)*)"'
    nodes = [re.fullmatch(rf"  d\d+\[{string}\]", line)[1] for line in chart[: len(names)]]
    assert {re.sub(r"#(\d+);", lambda code: chr(int(code[1])), node) for node in nodes} == names
    assert all(re.fullmatch(rf"  d0 -->\|{string}\| d\d+", line) for line in chart[len(names) :])

    chart = home.run("entity", "graph", "Ada", "--format", "DOT")[1].splitlines()[2:-1]
    label = r' \[label="((?:[^"\\]|\\["\\])*)"\]'
    nodes = [re.fullmatch(rf"  d\d+{label}", line)[1] for line in chart[: len(names)]]
    assert {html.unescape(re.sub(r"\\(.)", r"\1", node)) for node in nodes} == names
    assert all(re.fullmatch(rf"  d0 -> d\d+{label}", line) for line in chart[len(names) :])

    _, tree = home.terminal("entity", "graph", "Ada")
    assert all(name in tree for name in names) and not re.search("[\x1b\x9b]", tree)
    assert len(tree.splitlines()) == len(names)


def test_a_tree_has_a_root_for_each_part_and_follows_a_cycle_once():
    arrows = [diagrams.Arrow(start, "to", end) for start, end in ("ab", "bc", "ca", "de")]
    lines = diagrams.tree_lines({node: [node] for node in "abcde"}, arrows)
    assert [render(line, colour=False) for line in lines] == [
        "a",
        "├─ to → b",
        "│  └─ to → c",
        "└─ ← to c",
        "d",
        "└─ to → e",
    ]
