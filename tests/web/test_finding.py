"""Home, search, threads and the timeline, in a browser."""

import re

import pytest
from playwright.sync_api import expect

from support.backends import use_shelf
from support.transcripts import Claude
from support.web import HOSTILE

TRANSCRIPTS = ".claude/projects/rocket"

STRANGERS = f"""
def acquire(self, run):
    for number in range(45):
        yield Raw(str(number), {HOSTILE!r} + f" wombat {{number}} ![x](http://127.0.0.1:9/x) [y](javascript:x)")
def normalize(self, raw):
    return Document(raw.body, title={HOSTILE!r} + raw.id, tags=[{HOSTILE!r}], uri="javascript:alert(4)",
                    metadata={{"author": {HOSTILE!r}, "state": {HOSTILE!r}}})
"""


def mine_conversation(home, exchanges=3, padding=""):
    talk = Claude().user("Why does the turbopump stall at night?")
    talk.call("Bash", command="pytest tests/pump", result="boom", is_error=True).call(
        "Read", file_path="/work/rocket/a.py"
    )
    talk.assistant("It is **cavitation**.\n\n```python\ndef prime(): pass\n```")
    for number in range(1, exchanges):
        talk.user(f"Question number {number} about valves").assistant(f"Answer q{number}x. {padding}")
    home.write({"s1.jsonl": str(talk)}, TRANSCRIPTS)
    home.castle.sources.enable("claude")
    home.mine("claude")


def test_a_hit_is_found_from_the_keyboard_and_read_in_its_thread(home, tab):
    mine_conversation(home)
    home.mine(home.write({"pump.py": "import os\n\ndef turbopump():\n    return 1\n"}))
    ours = tab()
    page = ours.page
    page.keyboard.type("turbopump")
    page.keyboard.press("Enter")
    expect(page.locator(".found")).to_have_count(2)

    page.get_by_role("searchbox").fill("cavit")
    expect(page.locator(".hit mark")).to_have_text(["cavitation"])
    expect(page.locator("#preview #hit")).to_have_text("It is cavitation.")
    page.keyboard.press("ArrowDown")
    expect(page.locator(".hit")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("Why does the turbopump stall at night?")
    expect(page.locator("#hit strong")).to_have_text("cavitation")
    expect(page.locator("pre .t-k").first).to_have_text("def")
    expect(page.get_by_text("Bash: pytest tests/pump")).to_be_hidden()
    page.locator(".steps summary", has_text="1 failed").click()
    expect(page.get_by_text("Bash: pytest tests/pump")).to_be_visible()
    assert page.evaluate("[...CSS.highlights.get('match')].map(String)") == ["cavitation"]

    page.go_back()
    expect(page.get_by_role("searchbox")).to_have_value("cavit")
    expect(page.locator(".hit mark")).to_have_text(["cavitation"])
    page.go_back()
    expect(page.locator(".found")).to_have_count(2)


@pytest.mark.slow
def test_filters_narrow_a_search_and_each_has_an_address(home, tab, either_backend):
    mine_conversation(home)
    home.mine(
        home.write({"pump.py": "import os\n\ndef turbopump():\n    return 1\n", "a.md": "---\na: 1\n---\n# Gasket\n"})
    )
    home.castle.drawers.create("shop/bench", "A turbopump for the bench", tags=["spare"])
    ours = tab()
    ours.audit()
    page = ours.go("search")
    ours.audit()
    page.keyboard.type("turbopump")
    expect(page.locator(".found")).to_have_count(3)
    expect(page.locator("#preview")).to_be_visible()
    ours.audit()
    for label, value, title in (
        ("Project", "rocket", "Why does"),
        ("Source", "directory", "pump.py"),
        ("Tag", "spare", "bench"),
    ):
        page.get_by_label(label).select_option(value)
        expect(page.locator(".found h2")).to_have_text([re.compile(title)])
        page.reload()
        expect(page.locator(".found h2")).to_have_text([re.compile(title)])
        page.go_back()
        expect(page.locator(".found")).to_have_count(3)

    ours.expects_failed_requests = True
    page.get_by_label("Before").fill("3/4/2026")
    page.keyboard.press("Tab")
    expect(page.locator("#results [role=alert]")).to_contain_text("day-first or month-first")
    page.get_by_label("Before").fill("April 2026")
    page.keyboard.press("Enter")
    expect(page.locator(".found h2")).to_have_text([re.compile("Why does")])
    page.get_by_text("More", exact=True).click()
    page.get_by_label("Command").fill("nothing ran this")
    page.keyboard.press("Enter")
    page.get_by_role("link", name="Search without filters").click()

    page.locator(".found", has_text="pump.py").locator(".hit").click()
    expect(page.locator("#hit")).to_have_attribute("data-number", "3")
    ours.audit()
    page.keyboard.press("/")
    page.keyboard.type("gasket\n")
    page.locator(".hit").click()
    expect(page.locator(".prose h2")).to_have_text("Gasket")
    page.get_by_role("link", name="Show the source").click()
    expect(page.locator(".listing > div")).to_have_text(["---", "a: 1", "---", "# Gasket"])


@pytest.mark.slow
def test_a_long_thread_opens_at_its_hit_and_can_be_read_to_both_ends(home, tab):
    mine_conversation(home, exchanges=80, padding="Some more words. " * 100)
    ours = tab(permissions=["clipboard-read", "clipboard-write"])
    page = ours.go("search?q=q40x")
    page.locator(".hit").first.click()
    expect(page.locator("#hit")).to_contain_text("Answer q40x")
    expect(page.locator("#hit")).to_be_in_viewport()
    expect(page.get_by_text("cavitation")).to_have_count(0)
    ours.audit()
    page.get_by_role("link", name="37 earlier exchanges").click()
    expect(page.get_by_role("link", name="25 earlier exchanges")).to_be_attached()
    page.get_by_role("button", name="Load all of it").click()
    expect(page.locator(".message.asks .prose")).to_have_text(
        [
            "Why does the turbopump stall at night?",
            *(f"Question number {number} about valves" for number in range(1, 80)),
        ]
    )
    page.get_by_role("link", name="To the end").click()
    expect(page.get_by_text("Answer q79x")).to_be_in_viewport()
    page.get_by_role("button", name="Copy").click()
    expect(page.locator("#toast")).to_have_text("Copied.")
    assert "claude --resume s1" in page.evaluate("navigator.clipboard.readText()")
    page.get_by_role("link", name="From the start").click()
    expect(page.get_by_text("cavitation")).to_be_visible()
    page.get_by_text("Answer q11x").scroll_into_view_if_needed()
    expect(page.get_by_text("Answer q20x")).to_be_attached()


@pytest.mark.slow
def test_a_strangers_html_stays_text_on_every_page_and_lists_go_on(home, tab):
    home.add_source(STRANGERS)
    home.mine("tested")
    home.castle.drawers.note("wing", "room", f"wombat {HOSTILE}", project=HOSTILE.replace("/", ""))
    ours = tab()
    page = ours.page
    expect(page.locator(".row-title").nth(1)).to_contain_text(HOSTILE)
    ours.audit()
    page.locator(".chart a").last.click()
    expect(page.locator(".row")).to_have_count(30)
    page.get_by_role("link", name="Earlier threads").click()
    expect(page.locator(".row")).to_have_count(46)
    expect(page.locator("#days > section")).to_have_count(1)
    ours.audit()
    page.get_by_label("Tag").select_option(index=1)
    expect(page.locator(".row")).to_have_count(30)
    page.get_by_role("link", name="Projects").click()
    ours.audit()
    page.locator(".tile", has_text="<script>").get_by_role("link", name="Search").click()
    page.get_by_role("searchbox").fill("wombat")
    expect(page.locator(".hit")).to_have_count(1)

    ours.go("search").keyboard.type(f"wombat {HOSTILE}")
    page.keyboard.press("Enter")
    expect(page.locator(".hit").first).to_be_focused()
    for _ in range(10):
        page.keyboard.press("j")
    expect(page.locator(".hit")).to_have_count(20)
    expect(page.locator(".hit").nth(10)).to_be_focused()
    expect(page.locator("#preview")).to_contain_text(HOSTILE)
    ours.audit()
    page.locator(".found", has_text="tested").locator(".hit").first.click()
    expect(page.locator(".prose")).to_contain_text(HOSTILE)
    expect(page.locator("main img, main script, a[href^=javascript]")).to_have_count(0)
    ours.audit()


@pytest.mark.slow
def test_an_empty_palace_leads_to_a_first_mine(home, tab):
    home.write({"s1.jsonl": str(Claude().user("Why does the turbopump stall?").assistant("Cavitation."))}, TRANSCRIPTS)
    ours = tab()
    for place in ("search?q=anything", "timeline", "projects", ""):
        page = ours.go(place)
        expect(page.locator(".empty, #welcome")).to_be_visible()
        ours.audit()
    expect(page.locator("#welcome")).to_contain_text(f"Read {home.path}/.claude/projects")
    page.get_by_role("button", name="Allow and mine claude").click()
    page.wait_for_url(re.compile("/jobs/"))
    expect(ours.go().locator(".row-title")).to_have_text("Why does the turbopump stall?")


@pytest.mark.slow
def test_pages_follow_other_processes_and_show_a_lost_connection(home, ui, tab):
    server = ui()
    ours = tab(server.link)
    page = ours.page
    expect(page.locator("#connection")).to_have_text("Live")
    home.json("note", "The first note")
    expect(page.locator(".row-title")).to_have_text(["The first note"])
    page.get_by_role("searchbox").fill("half typed")
    home.json("note", "The second note")
    expect(page.locator(".row-title")).to_have_text(["The second note", "The first note"])
    expect(page.get_by_role("searchbox")).to_have_value("half typed")

    ours.go("memories").locator("textarea").first.fill("A thought that must not be lost")
    ours.expects_failed_requests = True
    server.stop()
    expect(page.get_by_text("The connection is lost.")).to_be_visible()
    page.keyboard.press("Control+Enter")
    expect(page.locator(".form-error")).to_contain_text("does not answer")

    again = ui(port=server.url.rpartition(":")[2])
    expect(page.get_by_text("This browser is no longer signed in.")).to_be_visible()
    ours.context.new_page().goto(again.link)
    page.reload()
    expect(page.locator("textarea").first).to_have_value("A thought that must not be lost")


@pytest.mark.slow
def test_the_menu_on_a_phone_changes_the_theme_and_the_mode(home, tab):
    ours = tab(viewport={"width": 390, "height": 800})
    page = ours.go("timeline")

    def choose(role, name):
        page.get_by_role("button", name="Menu").click()
        with page.expect_event("load"):
            page.get_by_role(role, name=name).click()

    def background():
        return page.evaluate("getComputedStyle(document.body).backgroundColor")

    light = background()
    choose("button", "Dark theme")
    assert background() != light and page.url.endswith("/timeline")
    choose("button", "System theme")
    assert background() == light
    choose("switch", "Read-only")
    expect(page.get_by_text("these pages change nothing")).to_be_visible()
    choose("switch", "Read-only")
    expect(page.get_by_text("these pages change nothing")).to_have_count(0)
    choose("link", "Search")
    expect(page.get_by_role("searchbox")).to_be_focused()
    ours.expects_failed_requests = True
    expect(ours.go("thread/0000000").get_by_role("heading", level=1)).to_have_text("Not found")
    ours.audit()


def test_bad_addresses_get_helpful_pages(home, client):
    home.write({"memcastle-source.toml": "[source"}, "../bundled/broken")
    ours = client()
    assert "Your palace is empty" in ours.get("").text
    assert ours.post("first-mine", data={"source": "github"}).status_code == 404
    assert home.castle.sources.show("github").state != "enabled"
    note = home.castle.note("A note about herons", folder=home.path).drawer
    for place, status, words in (
        (f"thread/{note.short_id}", 200, "A note about herons"),
        (f"thread/{note.id}?start=99&at=9999&line=5", 200, "earlier part"),
        ("thread/0000000", 404, "may have been forgotten"),
        (f"thread/{note.id}?start=-1", 400, "must be a whole number"),
        ("nowhere", 404, "no such page"),
        ("search?q=herons&cursor=x", 400, 'value="herons"'),
        ("search?q=herons&since=whenever", 400, 'value="whenever"'),
        ("search?q=%00%ff", 200, "Search"),
        ("timeline?project=none", 200, "No thread matches"),
    ):
        answer = ours.get(place)
        assert (answer.status_code, words in answer.text) == (status, True), place


@pytest.mark.slow
def test_a_backend_of_the_first_version_can_be_searched(home, monkeypatch, client):
    use_shelf(home, monkeypatch)
    home.may_fork = False
    home.json("note", "A note about herons")
    ours = client()
    assert ours.base_url.path.endswith("/search/")
    assert "<mark>herons</mark>" in ours.get(ours.base_url.join("../search?q=herons")).text
