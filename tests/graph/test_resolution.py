"""Which names are one entity, and what a person can do about that."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memcastle.model.extraction import FoundName
from memcastle.model.resolution import KnownName, may_be_misspelt, name_key, resolve, resolve_typo
from support.home import fails


def converge(known, found, kind="other"):
    """Return whether a name joins the entity that has a known one."""
    name, key = FoundName(found, kind), name_key(found)
    entity = [KnownName(1, kind, known, name_key(known), is_alias=False)]
    if key == name_key(known):
        return resolve(name, entity) is not None
    return may_be_misspelt(name, key) and resolve_typo(name, key, entity) is not None


@pytest.mark.parametrize(
    "pair", ["Node.js|NodeJS", "José|JOSE", "@ada|Ada", "SurrealDB|SurealDB", "Python|Pytohn", "Kubernetes|Kubernets"]
)
def test_spellings_of_one_name_converge_in_either_order(pair):
    one, other = pair.split("|")
    assert converge(one, other) and converge(other, one)


@pytest.mark.parametrize(
    "pair",
    [
        "Maria|Mario",
        "Martin|Marvin",
        "Christian|Christina",
        "Daniel|Daniela",
        "C|C++",
        "C#|C++",
        "v1.10|v11.0",
        "a/b#112|a/b#12",
    ],
)
def test_other_names_stay_apart(pair):
    one, other = pair.split("|")
    assert not converge(one, other) and not converge(other, one)


def test_a_persons_name_is_never_taken_for_a_slip():
    assert converge("Phillip", "Philip") and not converge("Phillip", "Philip", "person")


@given(st.text(min_size=1, max_size=12))
def test_a_key_does_not_depend_on_ascii_case(name):
    assert name_key(name) == name_key("".join(char.upper() if char.isascii() else char for char in name))


def test_namesakes_are_candidates_until_an_alias_merges_them(home):
    graph = home.castle.graph
    for name, kind in (("Ada Lovelace", "person"), ("Ada", None), ("Jordan", "person"), ("Jordan", "place")):
        graph.facts.add(name, "related_to", "Maria", subject_kind=kind)
    graph.facts.add("Mario", "uses", "Vim")

    def candidates(reference):
        return [(candidate.entity.name, candidate.reason) for candidate in graph.entities.candidates(reference)]

    assert candidates("Maria") == [("Mario", "similar spelling")]
    assert candidates("Ada") == [("Ada Lovelace", "part of the name")]
    with fails("input::ambiguous"):
        graph.entities.get("Jordan")
    assert graph.facts.add("Ada", "located_in", "Jordan").object.kind == "place"
    with fails("graph::entity_not_found") as caught:
        graph.entities.get("Lovelace")
    assert "Ada Lovelace (person)" in caught.value.help

    assert graph.entities.add_alias("Ada Lovelace", "Ada").aliases == ["Ada"]
    assert graph.facts.list("ada", predicate="located_in")[0].statement == "Ada Lovelace located_in Jordan"
    assert graph.entities.remove_alias("Ada", "Ada").aliases == []
    assert graph.facts.list("ada", predicate="located_in")[0].statement == "Ada located_in Jordan"
    with fails("graph::alias_not_found"):
        graph.entities.remove_alias("Ada", "Ada")


def test_a_hidden_entity_is_in_no_list_and_takes_no_fact(home):
    graph = home.castle.graph
    graph.facts.add("Fix", "uses", "Vim")
    graph.entities.hide("fix")
    assert [entity.name for entity in graph.entities.list()] == ["Vim"] and graph.facts.list() == []
    with fails("graph::entity_hidden"):
        graph.facts.add("Fix", "uses", "Emacs")
    graph.entities.unhide("fix")
    assert len(graph.facts.list()) == 1


def test_the_command_says_when_an_alias_has_merged_two_entities(home):
    home.castle.graph.facts.add("Ada", "related_to", "Lovelace")
    assert "now one" not in home.run("entity", "alias", "Ada", "Countess")[2]
    assert "now one" in home.run("entity", "alias", "Ada", "Lovelace")[2]
