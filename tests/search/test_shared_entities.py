"""`search --expand` through the entities that drawers share."""

import pytest

from memcastle.model.extraction import FoundName
from memcastle.palace.optional import GRAPH
from support.backends import use_shelf
from support.clients import in_process, ok


def write(castle, text, *names, project="rocket"):
    drawer = castle.memories.remember(text, project=project).drawer
    for name in names:
        GRAPH.find(castle._context.palace).entities.add_mention(drawer.id, FoundName(name))
    return drawer


def added(castle, **options):
    """The text and the `via` of all that is added to the hits."""
    options["ranking"] = "lexical"
    plain = castle.search("methane", **options)
    hits = castle.search("methane", expand=True, **options)
    assert hits[: len(plain)] == plain
    return [(hit.drawer.content, hit.via) for hit in hits[len(plain) :]]


def test_rare_entities_come_first_and_hubs_add_nothing(home, either_backend):
    castle = home.castle
    write(castle, "methane", "Ada", "Bob", "Linux", "acme/rocket")
    write(castle, "rare", "Ada")
    write(castle, "both", "Bob", "Ada")
    write(castle, "only the repository", "acme/rocket")
    for number in range(3):
        write(castle, f"common {number}", "Bob")
    for number in range(10):
        write(castle, f"hub {number}", "Linux")
    common = [(f"common {number}", ["Bob"]) for number in (2, 1, 0)]
    assert added(castle) == [("both", ["Ada", "Bob"]), ("rare", ["Ada"]), *common]
    assert added(castle, limit=1) == [("both", ["Ada", "Bob"])]
    castle.graph.entities.hide("Bob")
    assert added(castle) == [("both", ["Ada"]), ("rare", ["Ada"])]


def test_a_current_fact_leads_one_step_further_and_counts_for_less(home):
    castle = home.castle
    write(castle, "methane", "Ada")
    for name in ("Ada", "Paris", "Lyon", "France"):
        write(castle, f"about {name}", name)
    facts = castle.graph.facts
    old = facts.add("Ada", "located_in", "Paris", valid_from="2020-01-01")
    facts.add("Paris", "part_of", "France")
    assert added(castle) == [("about Ada", ["Ada"]), ("about Paris", ["Ada", "Paris"])]
    facts.supersede(old.id, "Lyon", at="2021-01-01")
    assert added(castle) == [("about Ada", ["Ada"]), ("about Lyon", ["Ada", "Lyon"])]
    castle.graph.entities.hide("Lyon")
    assert added(castle) == [("about Ada", ["Ada"])]


def test_links_come_first_and_the_filters_hold(home):
    castle = home.castle
    hit = write(castle, "methane", "Ada")
    castle.memories.link(hit.id, write(castle, "linked", "Ada").id, "related-to")
    write(castle, "elsewhere", "Ada", project="boat")
    castle.drawers.supersede(write(castle, "closed", "Ada").id, None)
    linked = ("linked", ["related-to"])
    assert added(castle) == [linked, ("elsewhere", ["Ada"])]
    assert added(castle, project="rocket") == [linked]
    assert added(castle, project="rocket", include_historical=True) == [linked, ("closed", ["Ada"])]


@pytest.mark.parametrize("name", ["???", '"', "a* \x1b[2J OR ("])
def test_a_name_is_only_text(home, name):
    castle = home.castle
    write(castle, "methane", name)
    write(castle, "other", name)
    assert [text for text, _ in added(castle)] == ["other"]


def test_a_person_and_an_agent_are_told_by_which_entities(home):
    castle = home.castle
    write(castle, "methane", "Ada")
    write(castle, f"{'Nothing of note. ' * 40}Ada sealed the tank.", "Ada")
    shown = home.terminal("search", "methane", "--expand", "--ranking", "lexical")[1]
    assert "via: Ada" in shown and "sealed the tank" in shown
    with in_process(castle) as agent:
        hits = agent("search", query="methane", expand=True)
    assert [hit.get("via") for hit in hits] == [None, ["Ada"]]


@pytest.mark.slow
def test_rest_has_the_names_in_via(home, daemon):
    write(home.castle, "methane", "Ada")
    write(home.castle, "other", "Ada")
    _, other = ok(daemon().api.get("/search", params={"q": "methane", "expand": True}))
    assert (other["via"], other["link"]) == (["Ada"], None)


@pytest.mark.slow
def test_a_backend_without_a_graph_expands_as_it_can(home, monkeypatch):
    use_shelf(home, monkeypatch)
    home.mine(home.write({"a.txt": "methane for Ada", "b.txt": "tea for Ada"}))
    assert added(home.castle) == []
