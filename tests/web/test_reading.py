"""Threads that are costly to render, are cut into stretches or change, and keeping one's place."""

import pytest
from playwright.sync_api import expect

from memcastle.web.blocks import Speech, Style
from memcastle.web.renderer import Renderer
from support.transcripts import Claude

pytestmark = pytest.mark.slow

# Without a limit, the first keeps Pygments busy for minutes, and the second the Markdown parser for seconds.
COSTLY = ["```csharp\n" + "a\n" * 100_000 + "```", "![" * 100_000]


def test_a_message_that_takes_too_long_to_render_is_shown_as_text_and_the_next_is_rendered(home, client):
    talk = Claude().user("Look at the wombat").assistant(COSTLY[0] + "\n<b>end</b>").user("And **this**?")
    home.write({"s1.jsonl": str(talk.assistant(COSTLY[1]))}, ".claude/projects/rocket")
    home.castle.sources.enable("claude")
    home.mine("claude")
    page = client().get(f"thread/{home.castle.search('wombat')[0].drawer.id}").text
    assert '<div class="verbatim">```csharp\na\n' in page and "&lt;b&gt;end" in page
    assert "<strong>this</strong>" in page


def test_a_renderer_that_has_died_is_started_again(home):
    view = home.castle.threads.read(home.castle.memories.remember("A **note**", everywhere=True).id)
    renderer = Renderer()
    for _ in range(2):
        [[block]] = renderer.blocks_of([Speech(list(view.turns))], Style(view.thread, as_source=False))
        assert "<strong>note</strong>" in block.html
        renderer._child.kill()
        renderer._child.communicate()


def test_a_stretch_that_starts_inside_a_block_of_code_shows_it_as_code(home, client):
    code = "".join(f"# comment {number} on the valve\nvalve_{number} = {number}\n" for number in range(3_000))
    home.mine(home.write({"guide.md": f"# Guide\n\n```python\n{code}```\n\nThe **wombat** sleeps.\n"}))
    hit = home.castle.search("wombat")[0]
    ours = client()
    page = ours.get(f"thread/{hit.drawer.id}", params={"line": hit.line}).text
    assert "earlier" in page and "<h2>comment" not in page and '<span class="t-c1"># comment 2999' in page
    assert '<div id="hit"><p>The <strong>wombat</strong>' in page
    assert "```python" not in ours.get(f"thread/{hit.drawer.id}?source=1").text


def test_an_open_thread_says_that_it_has_grown_and_goes_once_it_is_forgotten(home, github, tab):
    repository = github.repository()
    issue = repository.issue("The pump stalls", "At night.")
    home.mine("github", "acme/rocket")
    ours = tab()
    page = ours.go(f"thread/{home.castle.search('night')[0].drawer.id}")
    expect(page.locator("#connection")).to_have_text("Live")
    expect(page.locator("#changed")).to_be_empty()

    repository.comment(issue, "Cavitation.")
    home.mine("github", "acme/rocket")
    page.get_by_role("link", name="Show it as it is now").wait_for()
    ours.audit()
    page.get_by_role("link", name="Show it as it is now").click()
    expect(page.get_by_text("Cavitation.")).to_be_visible()
    expect(page.locator("#changed")).to_be_empty()

    ours.expects_failed_requests = True
    home.castle.forgetting.forget("acme/rocket#1")
    expect(page.get_by_role("heading", level=1)).to_have_text("Not found")


def test_an_open_search_drops_what_is_forgotten_and_the_focus_stays_near(home, tab):
    memory = home.castle.memories.remember("The wombat knows the password.", everywhere=True)
    ours = tab()
    page = ours.go("search?q=wombat")
    expect(page.locator("#preview")).to_contain_text("password")
    page.locator(".hit").focus()
    home.castle.forgetting.forget(memory.id)
    expect(page.get_by_text("Nothing matches")).to_be_visible()
    expect(page.locator("#preview")).to_be_hidden()
    expect(page.locator("#results")).to_be_focused()


def test_a_database_that_goes_away_leaves_the_page_and_its_session(home, postgres, team_url, tab):
    name = team_url.rpartition("/")[2].partition("?")[0]
    home.castle.note("Still here.")
    ours = tab()
    page = ours.page
    expect(page.locator("#connection")).to_have_text("Live")
    ours.expects_failed_requests = True
    postgres.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
    try:
        postgres.execute(f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '{name}'")
        expect(page.locator("#connection")).to_have_text("Offline", timeout=60_000)
        expect(page.locator(".row-title")).to_have_text(["Still here."])
    finally:
        postgres.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
    home.json("note", "Back again.")
    expect(page.locator(".row-title")).to_have_text(["Back again.", "Still here."])


def test_back_and_a_form_keep_the_added_pages_and_the_focus(home, tab):
    for number in range(45):
        home.castle.memories.remember(f"Wombat {number} lives in burrow {number * 7919}", everywhere=True)
    ours = tab()
    page = ours.go("search?q=wombat")
    for hits in (20, 30):
        page.get_by_role("link", name="More hits").click()
        expect(page.locator(".hit")).to_have_count(hits)
    page.locator(".hit").nth(25).press("Enter")
    pin = page.get_by_role("button", name="Pin", exact=True)
    pin.wait_for()
    page.wait_for_selector("html.scripted")
    pin.press("Enter")
    expect(page.get_by_role("button", name="Unpin")).to_be_focused()

    page.go_back()
    expect(page.locator(".hit").nth(25)).to_be_focused()
    expect(page.locator(".hit").nth(25)).to_be_in_viewport()
    expect(ours.go("search?q=wombat").locator(".hit")).to_have_count(10)
