"""A thread's history, links, duplicates and origin."""

import pytest
from playwright.sync_api import expect

from memcastle.wording.origins import link_title, metadata_rows
from support import transcripts
from support.web import HOSTILE

TABS = ("history", "links", "duplicates", "origin")


def open_tab(page, name):
    page.get_by_role("navigation", name="Views of this thread").get_by_role("link", name=name).click()
    expect(page.locator(".tabs [aria-current]")).to_have_text(name)


def section(page, title):
    return page.locator("section", has=page.get_by_role("heading", name=title, exact=True))


@pytest.mark.slow
def test_an_issue_with_an_edited_comment_through_all_its_tabs(home, github, tab):
    rocket = github.repository()
    issue = rocket.issue(HOSTILE, "It drips. See #99.", labels=[HOSTILE])
    comment = rocket.comment(issue, f"I think it is the outer seal.\n{HOSTILE}")
    rocket.comment(rocket.pull("Replace the seal", "Fixes #1"), f"I think it is the inner seal.\n{HOSTILE}")
    home.mine("github", "acme/rocket")
    rocket.edit(comment, body=f"I think it is the inner seal.\n{HOSTILE}")
    home.mine("github", "acme/rocket")
    window = tab()
    page = window.go(f"thread/{home.castle.threads.read('acme/rocket#1').thread.drawer}")

    open_tab(page, "History")
    expect(page.locator(".thread-revision")).to_contain_text("by @octocat on github")
    expect(page.locator(".diff del")).to_have_text("outer")
    expect(page.locator(".diff ins")).to_have_text("inner")
    expect(page.locator(".diff-line.same")).to_have_text(HOSTILE)
    window.audit()

    page.get_by_role("link", name="New text").click()
    open_tab(page, "Links")
    expect(section(page, "Belongs to")).to_contain_text("It drips")
    expect(section(page, "Replaces")).to_contain_text("outer seal")
    expect(section(page, "Is closed by")).to_contain_text("Replace the seal")
    expect(section(page, "Mentions")).to_contain_text("It is not in the palace")
    window.audit()

    open_tab(page, "Duplicates")
    expect(page.locator(".thread-duplicate")).to_contain_text("the same text")
    window.audit()
    page.get_by_role("link", name="Previous").click()
    expect(page.get_by_text("It has no duplicates")).to_be_visible()

    open_tab(page, "Origin")
    expect(page.get_by_text("post 1 of 2")).to_be_visible()
    expect(section(page, "Where it came from")).to_contain_text("/acme/rocket/issues/1")
    window.audit()
    section(page, "How it is filed").get_by_role("link", name="label:").click()
    expect(page.locator("#days .row")).to_have_count(1)


@pytest.mark.slow
def test_a_file_s_changes_are_folded_and_paged_and_a_near_copy_shows_how_it_differs(home, tab):
    home.set(chunk_chars=400)
    lines = [f"Line {number} says that the valve number {number * 37} is in order.\n" for number in range(60)]
    for number in range(12):
        lines[number * 5] = lines[number * 5].replace("in order", "leaking")
        home.mine(home.write({"plan.txt": "".join(lines)}))
    castle = home.castle
    last = max(home.drawers(), key=lambda drawer: drawer["source"]["origin"]["chunk"])
    castle.drawers.create("work/log", last["content"].replace("valve", "valves", 1))
    window = tab()
    page = window.go(f"thread/{last['id']}/history")
    page.wait_for_selector("html.scripted")

    newest = page.locator(".thread-revision").first
    expect(newest.locator(".added")).to_have_text("Line 55 says that the valve number 2035 is leaking.")
    folded = newest.locator("details").first
    expect(folded.locator(".diff-line").first).to_be_hidden()
    folded.locator("summary").click()
    expect(folded.locator(".diff-line").first).to_be_visible()
    page.get_by_role("link", name="Earlier changes").click()
    expect(page.locator(".thread-revision")).to_have_count(11)
    window.audit()

    open_tab(page, "Duplicates")
    page.locator(".thread-duplicate").first.get_by_text("How it differs").click()
    expect(page.locator(".diff ins:visible")).to_have_text("valves")
    window.audit()


def test_a_corrected_note_in_each_tab_and_an_unknown_id(home, client):
    castle = home.castle
    old = castle.drawers.create("work/log", "Deploy on Friday", tags=["<b>"]).drawer
    other = castle.drawers.create("work/log", "Weekends are free").drawer
    browser = client("--mode", "read_only")
    for name, words in zip(
        TABS, ("has not changed", "no links", "no duplicates", "Written in the palace"), strict=True
    ):
        assert words in browser.get(f"thread/{old.id}/{name}").text
        assert browser.get(f"thread/0123456/{name}").status_code == 404

    new = castle.memories.supersede(old.id, "Deploy on Monday", reason=HOSTILE)
    castle.memories.link(new.id, other.id, "builds-on")
    for id in (old.id, new.id):
        history = browser.get(f"thread/{id}/history").text
        assert "Corrected by the user" in history
        assert "<del>Friday</del>" in history and "<ins>Monday</ins>" in history
        assert "&lt;script&gt;alert(1)" in history and "<script>alert" not in history
    assert "Is built on by" in browser.get(f"thread/{other.id}/links").text
    origin = browser.get(f"thread/{old.id}/origin").text
    assert "timeline?tag=%3Cb%3E" in origin and f'thread/{new.id}">a newer version' in origin
    assert browser.get(f"thread/{old.id}/history?cursor=junk").status_code == 400
    assert browser.get(f"thread/{old.id}/duplicates?start=-1").status_code == 400


@pytest.mark.slow
def test_the_origin_of_a_session_has_its_job_and_the_activity_of_all_its_exchanges(home, client):
    session = transcripts.Claude()
    session.user("Why does the valve leak?")
    session.assistant("I do not know yet.")
    session.user("Then test it.")
    session.call("Bash", command="pytest <valve>")
    session.assistant("It passes.")
    transcripts.mine(home, "claude", {"s1.jsonl": session})
    castle = home.castle
    (job,) = castle.jobs.list(kind="mine")
    page = client().get(f"thread/{castle.threads.read('s1').thread.drawer}/origin").text
    assert "exchange 1 of 2" in page
    assert "<li>pytest &lt;valve&gt;</li>" in page
    assert f"jobs/{job.id}" in page


def test_metadata_and_unknown_kinds_of_link_are_put_in_words():
    metadata = {"draft": False, "none": None, "labels": ["a", 1], "by": {"name": "Ada"}, "refs": [{"to": "x"}, []]}
    assert dict(metadata_rows(metadata)) == {"draft": "no", "labels": "a, 1", "by.name": "Ada", "refs.1.to": "x"}
    assert link_title("depends-on", is_outgoing=True) == "Depends on"
    assert link_title("depends-on", is_outgoing=False) == "Is linked to as “depends on” by"
