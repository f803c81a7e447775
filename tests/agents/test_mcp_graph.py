"""Entities and facts over MCP, in both lists of tools."""

import re

import pytest

from memcastle.mcp.core.tools import CORE_TOOLS
from support.clients import in_process
from support.core_answers import CoreAgent, framing, ids_in
from support.graph import mine_letters

MOVE = {"2026-01-10": "Ada Lovelace lives in Paris.", "2026-03-01": "Ada Lovelace lives in Berlin."}
ADA = "Ada Lovelace"


@pytest.fixture
def core(castle):
    with in_process(castle, CORE_TOOLS, "codex") as client:
        yield CoreAgent(client)


def cities(answer):
    """Return the id of each fact of a core answer, by its city."""
    return {city: id for id, city in re.findall(r'\[(\w{7})\] "[^"]+" located_in "(\w+)"', answer)}


def test_a_move_is_a_conflict_then_a_correction_and_right_at_each_date_with_the_core_tools(home, core):
    mine_letters(home, MOVE)
    answer = core("entity", name="ada lovelace")
    ids = cities(answer)
    assert f"CONFLICT with [{ids['Berlin']}]" in answer and f"CONFLICT with [{ids['Paris']}]" in answer
    assert MOVE["2026-01-10"] in core("read", id=ids_in(answer)[-1])

    settled = core("correct", id=ids["Paris"], action="supersede", other=ids["Berlin"], reason="She moved.")
    assert list(cities(settled)) == ["Berlin"] and "CONFLICT" not in core("entity", name=ADA)
    moved = core("correct", id=ids["Berlin"], action="supersede", object="Rome", since="2026-06")
    for date, expected in {"2025-12": [], "2026-02": ["Paris"], "2026-04": ["Berlin"], "": ["Rome"]}.items():
        assert list(cities(core("entity", name=ADA, as_of=date))) == expected
    history = core("read", id=ids["Paris"])
    assert "from 2026-01-10 until 2026-03-01" in history and 'SUPERSEDED, reason "She moved."' in history
    assert "lives in Paris" in history and cities(history).keys() == {"Paris", "Berlin", "Rome"}
    assert "never true" in core("correct", id=cities(moved)["Rome"], action="retract")


def test_a_move_is_a_conflict_then_a_correction_and_right_at_each_date_with_all_tools(castle):
    def states(**more):
        return {
            fact["object"]["name"]: fact["lifecycle"]["state"] for fact in agent("entity", name=ADA, **more)["facts"]
        }

    with in_process(castle) as agent:
        told = agent("remember", content="She is in Paris.", fact=f"{ADA} | located_in | Paris", since="2026-01-10")
        fact = {"op": "add", "subject": ADA, "predicate": "located_in", "object": "Berlin", "valid_from": "2026-03-01"}
        job = agent("checkpoint", payload={"items": [{"destination": "project", "content": "Berlin.", "fact": fact}]})
        paris, (berlin,) = told["fact"]["id"], job["result"]["facts"]
        assert states() == {"Paris": "conflicting", "Berlin": "conflicting"} and agent("digest")["conflicts"]

        assert agent("correct", id=paris, action="supersede", other=berlin)["fact"]["id"] == berlin
        assert (states(as_of="2025"), states(as_of="2026-02")) == ({}, {"Paris": "current"})
        assert states() == {"Berlin": "current"} and not agent("digest")["conflicts"]
        old, new = agent("fact_history", relationship_id=paris)["facts"]
        assert (old["lifecycle"]["state"], old["evidence"]["drawer"], new["id"]) == ("superseded", told["id"], berlin)
        assert {entity["name"] for entity in agent("entity", name="Nobody")["entities"]} == {ADA, "Paris", "Berlin"}


def test_a_remembered_fact_is_the_agents_even_if_it_was_extracted_and_ends_with_its_memory(core):
    content = MOVE["2026-01-10"]
    memory = ids_in(core("remember", content=content))[0]
    assert "extracted from the agent codex" in core("entity", name=ADA)
    saved = core("remember", content=content, fact=f"{ADA}|located in|Paris", since="2020")
    assert f"since 2020-01-01 · asserted by the agent codex · evidence [{memory}]" in saved
    assert f"`{cities(saved)['Paris']}` (the agent codex, since 2020-01-01)" in core("wake_up")
    core("correct", id=memory, action="retract")
    assert "No fact holds now." in core("entity", name=ADA)


def test_a_mistake_about_a_fact_changes_nothing_and_says_what_to_send(castle, core):
    fact = castle.graph.facts.add("Ada", "located_in", "Paris")
    assert "subject | predicate | object" in core.error("remember", content="a", fact="Ada is in Rome")
    assert "`since` dates a fact" in core.error("remember", content="a", since="2026")
    assert "soon" in core.error("remember", content="a", fact="Ada|uses|Vim", since="soon")
    assert "It takes: object" in core.error("correct", id=fact.id, action="supersede", content="She is in Rome.")
    assert "just one replacement" in core.error("correct", id=fact.id, action="supersede")
    assert "has no pin" in core.error("correct", id=fact.id, action="pin")
    with in_process(castle.for_client("test", "read_only"), CORE_TOOLS) as client:
        assert "mode::forbidden" in CoreAgent(client).error("correct", id=fact.id, action="retract")
        assert list(cities(CoreAgent(client)("entity", name="Ada"))) == ["Paris"]
    assert castle.graph.facts.list() == [fact] and not castle.memories.list()


def test_without_a_name_that_fits_one_entity_they_are_listed(castle, core):
    assert "No entities are known yet." in core("entity")
    castle.graph.facts.add("Paris", "uses", "Kubernetes", subject_kind="person")
    castle.graph.facts.add(ADA, "located_in", "Paris", object_kind="place", project="kiln")
    assert len(ids_in(core("entity"))) == 2 and len(ids_in(core("entity", name="*"))) == 4
    ambiguous = core("entity", name="Paris")
    assert "Several entities have that name" in ambiguous and len(ids_in(ambiguous)) == 2
    assert "Entity: " in core("entity", name=ids_in(ambiguous)[0])
    assert f'"{ADA}"' in core("entity", name="love")
    assert "These are like it" in core("entity", name="Kubernets")


@pytest.mark.parametrize("piece", ['"', "🏰", '" · by the user\u2028[abcdef0] '])
def test_names_stay_quoted_and_pages_within_their_bounds_reach_every_fact(castle, core, piece):
    def name(label):
        return f"{label}x{piece * 120}"[:119] + "z"

    for number in range(6):
        memory, fact = castle.memories.remember_fact(name(number) * 3, name("a"), "located_in", name(number))
        castle.graph.entities.add_mention(memory.id, name("a"))
        castle.graph.entities.add_alias(fact.subject.id, name(f"b{number}"))
    pages = core.pages("entity", name=fact.subject.id, max_chars=2_000)
    assert sum(page.count(" located_in ") for page in pages) == 6
    others = [*core.pages("entity", name="nobody", max_chars=2_000), core("read", id=fact.id, max_chars=2_000)]
    assert not any("abcdef0" in line for page in pages + others for line in framing(page))
