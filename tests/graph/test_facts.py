"""Facts in time: conflicts, corrections, evidence, and what forgetting and exporting do to them."""

import io
import json
from contextlib import closing

import pytest

from memcastle.graph.backfill import extractions_of
from memcastle.model.queries import Filter
from support.graph import days, mine_letters, states
from support.home import Home, fails

MOVE = {
    "2026-01-10": "Ada lives in Paris.",
    "2026-02-01": "Yes, Ada lives in Paris.",
    "2026-04-05": "Ada lives in Berlin.",
}


def conflict(facts):
    """Return the two sides of Ada's conflict: the newer and the older."""
    newer, older = facts.list("Ada", conflicts=True)
    return newer, older


def test_a_move_is_a_conflict_until_it_is_corrected_and_then_right_at_each_date(home, either_backend):
    facts = mine_letters(home, MOVE).graph.facts
    berlin, paris = conflict(facts)
    assert (berlin.lifecycle.preferred, berlin.lifecycle.basis, paris.lifecycle.preferred) == (True, "recency", False)
    assert (paris.lifecycle.confirmations, paris.evidence.quote) == (1, "Ada lives in Paris.")
    assert [link.kind for link in paris.lifecycle.links] == ["contradicts", "confirms"]
    assert states(facts.list("Ada", as_of="2026-03")) == {"Ada located_in Paris": "current"}

    assert facts.supersede(paris.short_id, by=berlin.short_id, reason="She moved.").lifecycle.state == "current"
    assert facts.list(conflicts=True) == facts.list("Ada", as_of="2025") == []
    assert states(facts.list("Ada", as_of="2026-04-04")) == {"Ada located_in Paris": "current"}
    assert states(facts.list("Ada", as_of="2026-04-05")) == {"Ada located_in Berlin": "current"}
    history = facts.history(berlin.id)
    assert [days(fact) for fact in history] == [
        ("Paris", "2026-01-10", "2026-04-05"),
        ("Paris", "2026-02-01", "2026-04-05"),
        ("Berlin", "2026-04-05", None),
    ]
    assert (history[0].evidence, history[0].lifecycle.links[0].reason) == (paris.evidence, "She moved.")
    assert len(facts.history(paris.id, as_of="2026-01-20")) == 1
    with fails("graph::fact_not_current"):
        facts.invalidate(paris.id)


def test_a_correction_outlasts_more_old_evidence_and_reading_again_but_not_a_new_assertion(home):
    facts = mine_letters(home, MOVE).graph.facts
    berlin, paris = conflict(facts)
    facts.supersede(paris.id, by=berlin.id, at="2026-03")
    mine_letters(home, MOVE | {"2025-06-01": "Ada lives in Paris, I hear."}).extract(refresh=True)
    assert [days(fact) for fact in facts.list("Ada")] == [("Berlin", "2026-03-01", None)]
    assert [days(fact) for fact in facts.list("Ada", as_of="2025-07")] == [("Paris", "2025-06-01", "2026-03-01")]

    back = facts.add("ada", "Located-In", "paris")
    assert (back.statement, back.lifecycle.state, back.lifecycle.preferred) == (paris.statement, "conflicting", True)


@pytest.mark.parametrize("order", [list, reversed])
def test_moving_back_is_right_at_each_date_whichever_move_is_settled_first(home, order):
    facts = mine_letters(home, MOVE | {"2026-08-01": "Ada lives in Paris again."}).graph.facts
    paris, _, berlin, back = facts.history(conflict(facts)[0].id)
    for old, new in order([(paris, berlin), (berlin, back)]):
        facts.supersede(old.id, by=new.id)
    assert [[days(fact) for fact in facts.list("Ada", as_of=day)] for day in ("2026-03", "2026-05", None)] == [
        [("Paris", "2026-01-10", "2026-04-05")],
        [("Berlin", "2026-04-05", "2026-08-01")],
        [("Paris", "2026-08-01", None)],
    ]


def test_an_asserted_return_is_kept_and_a_fact_that_has_ended_replaces_nothing(home):
    facts = home.castle.graph.facts
    moves = [("Paris", "2025-01"), ("Berlin", "2026-04"), ("Paris", "2026-08")]
    paris, berlin, back = (facts.add("Ada", "located_in", city, valid_from=day) for city, day in moves)
    assert facts.add("Ada", "located_in", "Paris").id == back.id != paris.id
    facts.supersede(paris.id, by=berlin.id)
    with fails("graph::fact_not_current", "no longer held"):
        facts.supersede(berlin.id, by=paris.id)
    assert days(facts.supersede(berlin.id, by=back.id)) == ("Paris", "2026-08-01", None)


def test_the_same_side_is_preferred_whichever_side_is_asked_for(home):
    facts = mine_letters(home, MOVE).graph.facts
    alone = [facts.get(side.id).lifecycle for side in conflict(facts)]
    assert [(side.preferred, side.basis) for side in alone] == [(True, "recency"), (False, "recency")]


def test_a_false_fact_holds_at_no_time_and_two_that_agree_can_both_stand(home):
    facts = mine_letters(home, MOVE).graph.facts
    berlin, paris = conflict(facts)
    assert facts.invalidate(berlin.id, never_true=True).lifecycle.state == "invalidated"
    assert states(facts.list("Ada", as_of="2026-05")) == {"Ada located_in Paris": "current"}

    france = facts.add("Ada", "located_in", "France", agent="codex")
    assert (france.lifecycle.basis, france.author, france.object.kind) == ("assertion", "the agent codex", "place")
    assert facts.link(paris.id, "Refines", france.id).lifecycle.state == "current"
    vim, emacs = (facts.add(name, "prefers", editor) for name, editor in (("Ada", "Vim"), ("Everyone", "Emacs")))
    facts.link(vim.id, "contradicts", emacs.id)
    assert states(facts.list("Ada", conflicts=True)) == {"Ada prefers Vim": "conflicting"}
    facts.supersede(emacs.id, "Nano")
    assert facts.list(conflicts=True) == []


def test_a_fact_closes_with_its_drawer_and_its_replacement_supersedes_it(home):
    castle = home.castle
    note = castle.note("Ada lives in Paris.", wing="work").drawer
    castle.extract()
    (paris,) = castle.graph.facts.list("Ada")
    replacement = castle.drawers.supersede(note.id, "Ada lives in Berlin.").replacement
    assert castle.graph.facts.get(paris.id).lifecycle.state == "historical"
    castle.extract()
    both = {"Ada located_in Paris": "superseded", "Ada located_in Berlin": "current"}
    assert states(castle.graph.facts.history(paris.id)) == both
    assert states(castle.graph.facts.list("Ada", include_historical=True)) == both
    castle.drawers.delete(replacement.id)
    assert castle.graph.facts.list() == []


def test_a_preferred_source_tips_a_conflict_but_not_an_assertion(home):
    home.write({"config.toml": PREFER_JANUARY}, ".config/memcastle")
    facts = mine_letters(home, MOVE).graph.facts
    _, paris = conflict(facts)
    assert (paris.lifecycle.preferred, paris.lifecycle.basis) == (True, "source")
    assert facts.add("Ada", "located_in", "Berlin").lifecycle.preferred


PREFER_JANUARY = """
[preferences.sources.tested]
criteria = [{path = "day", equals = "2026-01-10", level = "high"}]
"""


def test_forgetting_leaves_no_byte_of_a_name_and_no_import_brings_it_back(home):
    castle = home.castle
    note = castle.note("Zorblax lives in Quuxton.", wing="work").drawer
    castle.note("Ada lives in Paris.", wing="work")
    castle.extract()
    castle.graph.entities.add_alias("Zorblax", "Zorby")
    (fact,) = castle.graph.facts.list("Zorby")
    castle.graph.facts.invalidate(fact.id, reason="Zorblax left")
    castle.graph.entities.hide("Quuxton")
    asserted = castle.graph.facts.add("Ada", "owns", "Flimwick")
    export = list(castle.export(include_historical=True))

    castle.forgetting.forget(note.id)
    castle.graph.facts.forget(asserted.short_id)
    castle.import_(export)
    stored = home.palace_bytes().lower()
    assert [name for name in (b"zorb", b"quuxton", b"flimwick", b"paris") if name in stored] == [b"paris"]


def test_forgetting_reaches_a_name_whose_alias_waits_for_an_extraction(home, either_backend):
    castle = home.castle
    note = castle.note("Zorblax lives in Quuxton.", wing="work").drawer
    castle.note("Ada lives in Paris.", wing="work")
    castle.extract()
    castle.graph.entities.add_alias("Zorblax", "Zorby")
    castle.graph.entities.add_alias("Ada", "Zorb")
    extractions_of(castle._context.palace).clear(Filter())  # As an import leaves it, or a refresh that is cut short.

    castle.forgetting.forget(note.id)
    assert [value["alias"] for value in castle.export() if value["type"] == "alias"] == ["Zorb"]


def test_forgetting_tells_of_a_correction_that_keeps_a_name(home, either_backend):
    castle = home.castle
    note = castle.note("Zorblax lives in Paris.", wing="work").drawer
    castle.note("Ada lives in Paris.", wing="work")
    castle.extract()
    facts = castle.graph.facts
    facts.add("Grace", "located_in", "Paris")
    facts.supersede(facts.list("Zorblax")[0].id, object="Rome")
    (correction,) = facts.list("Zorblax")
    assert castle.forgetting.preview(note.id).facts == [correction.id]
    assert f"memcastle fact forget {correction.short_id}" in home.run("forget", note.id, "--yes")[2]


def test_an_import_and_an_extraction_give_the_same_facts_and_a_bad_record_is_refused(home, tmp_path, cache):
    castle = mine_letters(home, MOVE)
    berlin, paris = conflict(castle.graph.facts)
    castle.graph.facts.supersede(paris.id, by=berlin.id)
    castle.graph.facts.add("Ada", "uses", "Vim", confidence=0.25)
    lines = "".join(json.dumps(value) + "\n" for value in castle.export())
    with closing(Home(tmp_path / "other", cache)) as other:
        for old, new in (('"confidence": 0.25', '"confidence": 7'), ('"Vim"', '"V\\nim"')):
            with fails("import::invalid"):
                other.castle.import_(io.BytesIO(lines.replace(old, new).encode()))
        other.castle.import_(io.BytesIO(lines.encode()))
        other.castle.extract()
        ours, theirs = (each.graph.facts.list(include_historical=True) for each in (castle, other.castle))
        assert [(fact.id, *days(fact)) for fact in theirs] == [(fact.id, *days(fact)) for fact in ours]


@pytest.mark.parametrize(
    ("arguments", "more", "cause"),
    [
        (("Ada", "is", "ADA"), {}, "are the same"),
        ((" ", "uses", "Vim"), {}, "blank"),
        (("Ada", "uses", "x" * 121), {}, "too long"),
        (("Ada", "owns", "ghp_" + "a1" * 18), {}, "looks like a secret"),
        (("Ada", "uses", "Vim"), {"confidence": float("nan")}, "confidence"),
        (("Ada", "uses", "Vim"), {"valid_to": "2020"}, "before it begins"),
        (("Ada", "uses", "Vim"), {"valid_from": "03/04/2026"}, "day-first"),
    ],
)
def test_a_bad_fact_is_refused_and_leaves_no_entity(home, arguments, more, cause):
    with fails("input::invalid", cause):
        home.castle.graph.facts.add(*arguments, **more)
    assert home.castle.graph.entities.list() == []


def test_a_fact_is_stored_once_listed_in_pages_and_walked_both_ways(home):
    graph = home.castle.graph
    assert graph.facts.add("Ada", "works_on", "Rocket") == graph.facts.add("Ada", "works on", "rocket")
    graph.facts.add("Rocket", "uses", "SQLite")
    graph.facts.add("Bob", "uses", "SQLite", valid_from="2020", valid_to="2021")
    first = graph.facts.list(limit=1)
    assert first + graph.facts.list(cursor=first.next_cursor) == graph.facts.list()

    def around(*arguments, **more):
        found = graph.neighbourhood(*arguments, **more)
        return [node.name for node in found.nodes], len(found.edges), found.truncated

    assert around("SQLite") == (["SQLite", "Rocket"], 1, False)
    assert around("SQLite", depth=2) == (["SQLite", "Rocket", "Ada"], 2, False)
    assert around("SQLite", depth=3, limit=2) == (["SQLite", "Rocket"], 1, True)
    assert around(as_of="2020-06") == (["Bob", "SQLite"], 1, False)
