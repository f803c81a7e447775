"""What is kept of a provider's answer."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memcastle.config.settings import ExtractionTable
from memcastle.graph.providers.cleaning import clean
from memcastle.model.extraction import KINDS, PREDICATES

TEXT = "Bob paints. Ada  Lovelace met Bob in Paris!\r\n  我们用Python写。 C++ and \x1b[31mRed. " + "Long" * 31


def cleaned(names, relations=(), **keys):
    entities = [name if isinstance(name, dict) else {"name": name} for name in names]
    fields = ("subject", "predicate", "object", "confidence")
    answer = {"entities": entities, "relations": [dict(zip(fields, values, strict=False)) for values in relations]}
    return clean(answer, TEXT, ExtractionTable(**keys))


@pytest.mark.parametrize(
    ("given_name", "kept"),
    [(" ada\nLOVELACE ", "Ada Lovelace"), ("Python", "Python"), ("c++", "C++"), ("我们", "我们")],
)
def test_a_name_is_spelt_as_in_the_text(given_name, kept):
    assert [found.name for found in cleaned([given_name]).names] == [kept]


@pytest.mark.parametrize("name", ["London", "Love", "aris", "", "!", "\x1b[31mRed", "Long" * 31, None, 7, ["Bob"]])
def test_a_name_that_is_invented_or_no_printable_line_is_dropped(name):
    assert cleaned([name]).names == []


def test_the_first_kind_wins_and_an_unknown_one_is_other():
    entities = [{"name": "Bob", "kind": " Person"}, {"name": "BOB", "kind": "tool"}, {"name": "Paris", "kind": "city"}]
    assert [found.kind for found in cleaned(entities).names] == ["person", "other"]


def test_a_relation_keeps_to_the_vocabulary_and_has_the_sentence_with_both_names():
    relations = [("bob", "Located-In", "Paris", 0.9), ("Bob", "adores", "C++")]
    first, second = cleaned(["Bob", "Paris", "C++"], relations).relations
    assert (first.predicate, TEXT[slice(*first.span)]) == ("located_in", "Ada  Lovelace met Bob in Paris!")
    assert (second.predicate, second.confidence, second.span) == ("related_to", 0.5, None)


@pytest.mark.parametrize(
    ("target", "confidence"),
    [("London", 1), ("C++", 1), ("BOB", 1), *(("Paris", bad) for bad in (0.29, float("nan"), 10**400, "1", True))],
    ids=range(8),
)
def test_a_relation_with_a_bad_end_or_confidence_is_dropped(target, confidence):
    assert cleaned(["Bob", "Paris"], [("Bob", "uses", target, confidence)]).relations == []


def test_the_caps_keep_the_first_names_and_the_surest_relations():
    relations = [("Bob", "uses", "Paris", 0.4), ("Bob", "owns", "Paris", 0.6), ("Bob", "uses", "Paris", 0.8)]
    extraction = cleaned(["Bob", "Paris", "C++"], relations, max_entities=2, max_relations=1)
    assert [found.name for found in extraction.names] == ["Bob", "Paris"]
    assert [(relation.predicate, relation.confidence) for relation in extraction.relations] == [("uses", 0.8)]


VALUES = st.sampled_from(["Bob", "paris", "C++", "uses", "place"]) | st.text(max_size=3) | st.floats() | st.none()
ENTITIES = st.fixed_dictionaries({"name": VALUES, "kind": VALUES})
RELATIONS = st.fixed_dictionaries(dict.fromkeys(["subject", "predicate", "object", "confidence"], VALUES))


@settings(max_examples=40)
@given(st.lists(ENTITIES | VALUES), st.lists(RELATIONS | VALUES))
def test_whatever_is_answered_only_sound_records_come_of_it(entities, relations):
    extraction = clean({"entities": entities, "relations": relations}, TEXT, ExtractionTable())
    assert all(found.name in " ".join(TEXT.split()) and found.kind in KINDS for found in extraction.names)
    for subject, predicate, target, confidence, _ in extraction.relations:
        assert {subject, target} <= set(extraction.names) and predicate in PREDICATES and 0.3 <= confidence <= 1
