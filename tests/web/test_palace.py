"""The walk through wings, rooms and drawers."""

import re

import pytest
from playwright.sync_api import expect

from support.bulk import add_notes
from support.web import HOSTILE
from support.web_forms import pages_from

WING = """<img src=x onerror="alert(3)">&'?#%"""


@pytest.mark.slow
def test_the_walk_leads_from_the_wings_to_a_thread_and_back(home, tab):
    ours = tab()
    page = ours.go("palace")
    expect(page.get_by_text("The palace is empty")).to_be_visible()
    home.castle.wings.create(WING, HOSTILE)
    for number in range(55):
        home.castle.drawers.create(f"{WING}/..", f"Drawer {number}. {HOSTILE}")
    expect(page.locator("#listed")).to_contain_text("1 room · 55 drawers")
    ours.audit()
    page.get_by_role("link", name=WING).click()
    expect(page.get_by_text("A wing with 55 drawers in 1 room.")).to_be_visible()
    ours.audit()
    page.get_by_role("link", name="..", exact=True).click()
    page.get_by_role("link", name="Show more").click()
    expect(page.locator("#listed li")).to_have_count(55)
    ours.audit()
    page.get_by_role("link", name="Drawer 0.").click()
    expect(page.locator("#messages")).to_contain_text(f"Drawer 0. {HOSTILE}")
    page.go_back()
    page.get_by_role("navigation", name="Breadcrumbs").get_by_role("link", name=WING).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(WING)


def test_every_level_is_paged_to_its_end(home, client):
    castle = home.castle
    notes = [f"note {number}" for number in range(120)]
    add_notes(home, notes)
    names = [f"place {number:02}" for number in range(65)]
    for name in names:
        castle.wings.create(name)
        castle.rooms.create(f"bulk/{name}")
    ours = client()

    def titles(place):
        return [title for page in pages_from(ours, place) for title in re.findall(r"data-item>([^<]*)<", page)]

    assert titles("palace") == ["bulk", *names]
    assert titles("palace?wing=bulk") == ["notes", *names]
    assert sorted(titles("palace?wing=bulk&room=notes")) == sorted(notes)
    assert "This wing has no rooms" in ours.get("palace?wing=place 00").text
    assert "This room is empty" in ours.get("palace?wing=bulk&room=place 00").text
    assert "Did you mean <code>bulk</code>?" in ours.get("palace?wing=bulc").text
    assert ours.get("palace?wing=bulk&room=none").status_code == 404
    assert ours.get("palace?cursor=odd").status_code == 400
