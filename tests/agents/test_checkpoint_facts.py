"""Checkpoints whose items add and correct facts."""

import json

import pytest

from memcastle import MemcastleError
from support.graph import days, states

PARIS = {"op": "add", "subject": "Ada", "predicate": "located_in", "object": "Paris", "valid_from": "2026-01-10"}


def item(content, fact):
    return {"destination": "project", "content": content, "project": "rocket", "source": {"agent": "pi"}, "fact": fact}


def save_twice(castle, *facts):
    """Send a checkpoint, and again to no effect. Returns the facts' ids."""
    payload = {"items": [item(f"We learnt {json.dumps(fact)}", fact) for fact in facts]}
    first = castle.checkpoint(payload).result
    stored = castle.graph.facts.list(include_historical=True)
    assert castle.checkpoint(payload).result == first | {"duplicates": len(facts)}
    assert castle.graph.facts.list(include_historical=True) == stored
    return first["facts"]


def test_every_op_takes_names_and_ids_and_can_be_sent_again(home, either_backend):
    castle = home.castle
    facts = castle.graph.facts
    uses = {"op": "ADD", "subject": "ada", "predicate": "uses", "object": "Vim", "confidence": 0.8, "reason": None}
    paris, vim = save_twice(castle, PARIS, uses)
    fact = facts.get(paris)
    assert (fact.asserted_by, fact.author, fact.project) == ("agent", "the agent pi", "rocket")
    assert castle.drawers.get(fact.evidence.drawer).content.startswith("We learnt")

    ada = fact.subject.id
    move = {"op": "supersede", "relationship_id": fact.short_id, "from": ada, "to": "Rome", "predicate": "located_in"}
    rome, emacs = save_twice(castle, move | {"valid_from": "2026-03-01"}, uses | {"subject": ada, "object": "Emacs"})
    assert days(facts.get(paris)) == ("Paris", "2026-01-10", "2026-03-01")
    link = {"op": "link", "relationship_id": emacs, "other_id": vim, "kind": "contradicts", "reason": "One editor."}
    assert save_twice(castle, link) == [emacs]
    assert len(facts.list(conflicts=True)) == 2
    settle = {"op": "supersede", "relationship_id": vim, "other_id": emacs}
    assert save_twice(castle, settle, {"op": "invalidate", "relationship_id": rome}) == [emacs, rome]
    assert states(facts.list()) == {"Ada uses Emacs": "current"}

    with pytest.raises(MemcastleError, match=r"items\.0\.fact: the fact \w+ has been corrected already"):
        castle.checkpoint({"items": [item("Or Oslo.", move | {"to": "Oslo"})]})
    jobs = json.dumps([job.to_json() for job in castle.jobs.list()])
    assert not any(name in jobs for name in ("Ada", "Paris", "Rome", "Oslo"))


def test_one_bad_item_saves_no_item_and_no_fact(home):
    castle = home.castle
    castle.checkpoint({"items": [{"destination": "project", "content": "first", "name": "taken"}]})
    mistakes = {
        "items.1.fact: add needs `object`": item("b", PARIS | {"object": ""}),
        "items.1.fact: add takes no `to`": item("b", PARIS | {"to": "Rome"}),
        "items.1.fact.op": item("b", {"op": "erase"}),
        "items.1.fact: the confidence": item("b", PARIS | {"confidence": 2}),
        "items.1.fact: .*soon": item("b", PARIS | {"valid_from": "soon"}),
        "items.1.fact: there is no fact": item("b", {"op": "invalidate", "relationship_id": "abcdef0"}),
        "items.1.fact: supersede needs just one": item("b", {"op": "supersede", "relationship_id": "abcdef0"}),
        "already has a drawer named taken": item("b", PARIS) | {"name": "taken"},
    }
    for says, bad in mistakes.items():
        with pytest.raises(MemcastleError, match=says):
            castle.checkpoint({"items": [item("a", PARIS), bad]})
    assert list(home.texts()) == ["first"] and not castle.graph.entities.list()


def test_a_backend_without_a_graph_refuses_facts_and_still_gives_a_digest(home, monkeypatch):
    castle = home.castle
    castle.graph.facts.add("Ada", "uses", "Vim", project="rocket")
    palace = castle._context.palace
    monkeypatch.setattr(palace, "optional_parts", set(palace.optional_parts) - {"graph"})
    with pytest.raises(MemcastleError) as refusal:
        castle.checkpoint({"items": [item("a", PARIS)]})
    assert refusal.value.code == "memcastle::checkpoint::fact_unsupported"
    assert "facts" not in castle.checkpoint({"items": [item("b", None)]}).result
    digest = castle.digest("rocket")
    assert ([decision.text for decision in digest.decisions], digest.facts) == (["b"], [])
