"""The pages of the graph."""

import re

import pytest
from playwright.sync_api import expect

from support.backends import use_shelf
from support.extraction import Script, configure, statements_in
from support.web import HOSTILE

HOSTILE_NAME = HOSTILE[:120]


def write_notes(home, *texts):
    castle = home.castle
    return [castle.drawers.note("work", "notes", text).drawer for text in texts]


def node(page, name):
    return page.locator(".graph-picture:visible").get_by_role("link", name=name).first


@pytest.mark.slow
def test_from_unread_notes_to_a_conflict_and_its_evidence(home, tab):
    window = tab()
    page = window.go("graph")
    expect(page.get_by_text("No entities yet")).to_be_visible()
    window.audit()

    write_notes(home, f"Ada Lovelace lives in Paris.\n\n{HOSTILE}", "Ada Lovelace lives in Berlin.")
    expect(page.get_by_text("2 drawers not yet read")).to_be_visible()
    window.audit()
    page.get_by_role("button", name="Read them now").click()
    expect(page.get_by_role("heading", name="Open conflicts")).to_be_visible()
    expect(page.get_by_text("not yet read")).to_have_count(0)
    assert statements_in(home.castle) == ["Ada Lovelace located_in Berlin", "Ada Lovelace located_in Paris"]
    window.audit()

    page.get_by_role("link", name="Conflicts", exact=True).click()
    expect(page.locator(".graph-fact")).to_have_count(2)
    expect(page.get_by_text("This one is preferred, since it is the latest word")).to_be_visible()
    window.audit()

    page.get_by_role("link", name="Entities").click()
    page.wait_for_selector("html.scripted")
    page.get_by_label("Kind").select_option("place")
    expect(page.locator(".graph-entity")).to_have_count(2)
    page.get_by_label("Name", exact=True).fill("pari")
    expect(page.locator(".graph-entity")).to_have_count(1)
    page.locator(".graph-entity").click()

    expect(page.locator("h1")).to_have_text("Paris")
    expect(page.locator(".graph-picture:visible .conflict text")).to_have_text("≠ located in")
    expect(page.locator(".graph-rivals")).to_contain_text("Berlin, which is preferred")
    expect(page.locator("#mentions")).to_contain_text("<script>alert(1)</script>")
    window.audit()
    page.locator("#facts blockquote a").click()
    expect(page.locator("#hit")).to_have_text("Ada Lovelace lives in Paris.")


@pytest.mark.slow
def test_the_picture_is_walked_by_keyboard_at_both_widths(home, tab):
    graph = home.castle.graph
    graph.facts.add("Ada", "works_on", "Rocket", subject_kind="person")
    graph.facts.add("Ada", "uses", "Emacs")
    graph.facts.add("Rocket", "<b>needs</b>", HOSTILE_NAME, object_kind="<i>thing")
    graph.facts.add(HOSTILE_NAME, "part_of", "東京大学大学院情報理工学系研究科" * 3)
    graph.entities.add_alias("Ada", "<u>Countess</u>")
    window = tab()
    page = window.go("graph/entity/Ada")
    nodes = page.locator(".graph-picture:visible .graph-node")
    expect(nodes).to_have_count(3)
    expect(page.locator(".graph-title")).to_contain_text("<u>Countess</u>")
    page.get_by_role("link", name="3 hops").click()
    expect(nodes).to_have_count(5)
    expect(page.get_by_role("region", name="Further out").locator(".graph-fact")).to_have_count(2)
    window.audit()

    for width in (1440, 390):
        page.set_viewport_size({"width": width, "height": 900})
        node(page, "Ada").focus()
        page.keyboard.press("Tab")
        expect(node(page, "Emacs")).to_be_focused()
        expect(page.locator(".graph-picture:visible .graph-node:not(.faded)")).to_have_count(2)
        expect(page.locator(".graph-picture:visible .graph-arrow:not(.faded) text")).to_have_text("uses")
        page.keyboard.press("Enter")
        expect(page.locator("h1")).to_have_text("Emacs")
        expect(page).to_have_url(re.compile(r"\?hops=3$"))
        page.go_back()
        expect(page.locator("h1")).to_have_text("Ada")

    node(page, "<script>").click()
    expect(page.locator("h1")).to_have_text(HOSTILE_NAME)
    window.audit()


@pytest.mark.slow
def test_long_lists_are_paged_and_a_crowded_picture_says_that_it_is_cut(home, tab):
    graph = home.castle.graph
    for number in range(50):
        graph.facts.add("Hub", "uses", f"Tool {number}")
    for drawer in write_notes(home, *(f"Note {number} is about Hub." for number in range(12))):
        graph.entities.add_mention(drawer.id, "Hub")
    window = tab()
    page = window.go("graph")
    page.get_by_role("link", name="More entities").click()
    expect(page.locator(".graph-entity")).to_have_count(51)

    page.get_by_role("link", name="Hub").click()
    expect(page.get_by_text("There is more than fits in the picture")).to_be_visible()
    page.wait_for_selector("html.scripted")
    page.get_by_role("link", name="More facts").click()
    expect(page.locator("#facts .graph-fact")).to_have_count(40)
    page.get_by_role("link", name="Earlier mentions").click()
    expect(page.locator("#mentions .row")).to_have_count(12)

    window.go("graph/facts").wait_for_selector("html.scripted")
    page.get_by_role("link", name="More facts").click()
    expect(page.locator(".graph-fact")).to_have_count(40)
    window.audit()


def test_an_entity_without_facts_shows_who_is_mentioned_with_it(home, client):
    entities = home.castle.graph.entities
    texts = ("Ada, Grace, Linus and Fix", "Ada and Grace", "Linus alone")
    for drawer in write_notes(home, *texts):
        for name in re.findall(r"[A-Z]\w+", drawer.content):
            entities.add_mention(drawer.id, name)
    entities.hide("Fix")
    assert [(other.entity.name, other.drawers) for other in entities.companions("Ada")] == [("Grace", 2), ("Linus", 1)]

    browser = client()
    page = browser.get("graph/entity/Ada").text
    assert "Mentioned together in 2 drawers" in page
    assert "<mark>Ada</mark> and Grace" in page
    assert "more than fits" not in page
    assert "This entity is hidden" in browser.get("graph/entity/Fix").text


def test_bad_addresses_are_explained_and_a_corrected_fact_says_why(home, client):
    facts = home.castle.graph.facts
    facts.invalidate(facts.add("Ada", "uses", "Vim").id, reason="She <switched>")
    browser = client()
    page = browser.get("graph/entity/Ada?hops=3")
    assert ">invalidated<" in page.text
    assert "She &lt;switched&gt;" in page.text
    for place, status, words in [
        ("graph/entity/Nobody", 404, "there is no entity"),
        ("graph/entity/Ada?hops=0", 400, "from 1 to 3"),
        ("graph/entity/Ada?hops=4", 400, "from 1 to 3"),
        ("graph/entity/Ada?hops=far", 400, "whole number"),
        ("graph/entity/Ada?mentions=junk", 400, "cursor"),
        ("graph?sort=size", 400, "mentions, name"),
        ("graph?name=%25%00", 200, "No entity matches"),
        ("graph/facts", 200, "No facts yet"),
        ("graph/facts?conflicts=1", 200, "No open conflicts"),
    ]:
        answer = browser.get(place)
        assert (answer.status_code, words in answer.text) == (status, True), place


def test_looking_extracts_nothing_and_read_only_may_not_ask_for_it(home, client):
    write_notes(home, "Ada Lovelace lives in Paris.")
    Script(home)
    browser = client("--mode", "read_only")
    page = browser.get("graph").text
    assert "1 drawer not yet read" in page
    assert "may send it off this machine" in page
    assert browser.post("graph/extract").status_code == 403
    assert home.castle.jobs.list() == []


@pytest.mark.slow
def test_the_page_says_if_extraction_is_off_or_the_backend_has_no_graph(home, client, monkeypatch):
    configure(home, provider="none")
    browser = client()
    assert "Extraction is turned off" in browser.get("graph").text
    assert "Remove that setting" in browser.post("graph/extract").text

    use_shelf(home, monkeypatch)
    write_notes(home, "Ada Lovelace lives in Paris.")
    browser = client()  # On this backend, signing in leads to `search`.
    assert "cannot keep entities and facts" in browser.get(browser.base_url.join("../graph")).text
