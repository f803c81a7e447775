"""The pages that show what `forget` would erase, and what it has left."""

import pytest
from playwright.sync_api import expect

from support.prose import paragraphs
from support.snapshots import snapshot
from support.transcripts import Claude
from support.web import HOSTILE
from support.web_forms import commands_in, given_fields, refusal, send


def mine_talk(home, talk, name="s1"):
    home.castle.sources.enable("claude")
    home.write({f"{name}.jsonl": str(talk)}, ".claude/projects/rocket")
    home.mine("claude")


def previewed(client, drawer_id, scope="drawer"):
    return given_fields(client.get("forget", params={"drawer": drawer_id, "scope": scope}))


@pytest.mark.slow
def test_a_thread_is_forgotten_once_all_of_it_has_been_seen(home, tab):
    talk = Claude().user(f"Why does the turbopump stall? {HOSTILE}").assistant(paragraphs(1, 60))
    talk.user("And the valve?").assistant("It leaks.")
    mine_talk(home, talk)
    drawer = home.castle.search("turbopump")[-1].drawer
    copy = home.castle.drawers.create("wing/room", drawer.content).drawer
    ours = tab()
    ours.expects_failed_requests = True
    page = ours.go(f"thread/{drawer.id}")
    page.get_by_role("link", name="Forget").click()
    expect(page.locator(".forget-scopes strong")).to_have_text(
        ["Only this drawer", "Its whole exchange", "Its whole thread"]
    )
    expect(page.locator("#staying")).to_contain_text("The rest of its thread, which has 2 exchanges.")
    ours.audit()
    page.get_by_role("link", name="Its whole thread").click()
    expect(page.locator("#going")).to_contain_text("of 2 documents")
    expect(page.locator("#staying")).to_contain_text("Holds some of the same text")

    mine_talk(home, talk.user("One more thing.").assistant("Yes?"))
    before = home.texts()
    page.get_by_role("button", name="Erase").click()
    expect(page.locator(".form-error")).to_contain_text("of 3 documents since you looked")
    assert home.texts() == before

    page.reload()
    page.get_by_role("button", name="of 3 documents for good").click()
    expect(page.get_by_role("heading", name="Forgotten")).to_be_visible()
    expect(page.locator("#staying")).to_contain_text(copy.short_id)
    ours.audit()
    assert home.texts(historical=True) == [copy.content]

    page.get_by_role("link", name="Review").click()
    page.get_by_role("button", name="Erase 1 drawer for good").click()
    expect(page.get_by_text("Erased 1 drawer.")).to_be_visible()
    assert home.texts(historical=True) == []


def test_a_note_is_forgotten_only_by_a_form_that_has_seen_all_its_versions(home, client):
    memories = home.castle.memories
    memory = memories.remember("First.")
    memories.remember("Another.")
    ours = client()
    stale = previewed(ours, memory.short_id)
    memories.supersede(memory.id, "Second.")
    fresh = previewed(ours, memory.id)
    assert refusal(ours, "forget", **stale) == "forget::grown"
    assert refusal(ours, "forget", drawer=memory.id, scope="drawer") == "forget::grown"
    assert refusal(ours, "forget", **fresh | {"scope": "thread"}) == "input::invalid"
    assert refusal(ours, "forget", **fresh | {"drawer": str(home.path)}) == "palace::path_invalid"
    assert ours.get("forget").status_code == 400
    send(ours, "mode", read_only="1")
    assert refusal(ours, "forget", **fresh) == refusal(ours, "forgotten") == "mode::forbidden"
    assert len(home.texts(historical=True)) == 3

    send(ours, "mode", read_only="0")
    assert "Erased 2 drawers." in send(ours, "forget", **fresh).text
    assert home.texts(historical=True) == ["Another."]
    assert refusal(ours, "forget", **fresh) == "palace::drawer_not_found"
    assert ours.get(f"forget?drawer={memory.id}").status_code == 404


@pytest.mark.slow
def test_each_scope_erases_what_it_says(home, either_backend, github, client):
    repository = github.repository()
    issue = repository.issue("The pump stalls", "At night.")
    repository.comment(issue, "Cavitation.")
    repository.issue("Another issue", "It stays.")
    home.mine("github", "acme/rocket")
    left = [text for text in home.texts() if "At night." not in text and "Cavitation." not in text]
    home.mine(home.write({"long.txt": paragraphs(1, 60)}))
    first, second, *rest = [drawer for drawer in home.castle.drawers.list() if drawer.source.kind == "file"]
    ours = client()

    assert "The rest of its" in send(ours, "forget", **previewed(ours, first.id)).text
    assert first.content not in home.texts()
    page = send(ours, "forget", **previewed(ours, second.id, "document"))
    assert f"Erased {len(rest) + 1} drawers of 1 document." in page.text
    assert "The rest of its" not in page.text
    comment = home.castle.memories.supersede(home.castle.search("cavitation")[0].drawer.id, "It was the valve.")
    assert "Erased 3 drawers of 2 documents." in send(ours, "forget", **previewed(ours, comment.id, "thread")).text
    assert home.texts(historical=True) == left
    assert any("It stays." in text for text in left)


@pytest.mark.slow
def test_a_fact_that_keeps_a_forgotten_name_is_told_of(home, client):
    castle = home.castle
    memory = castle.memories.remember("Ada Lovelace moved to Berlin.")
    castle.extract()
    fact = castle.graph.facts.add("Ada Lovelace", "works_on", "Engine")
    ours = client()
    command = f"memcastle fact forget {fact.short_id}"
    assert command in commands_in(ours.get(f"forget?drawer={memory.id}"))
    assert command in commands_in(send(ours, "forget", **previewed(ours, memory.id)))


@pytest.mark.slow
def test_an_erasure_that_a_reader_holds_up_is_finished_from_the_page(home, tab):
    drawer = home.castle.drawers.create("wing/room", "A secret.").drawer
    page = tab().go(f"forget?drawer={drawer.id}")
    finish = page.get_by_role("button", name="Finish erasing it")
    with snapshot(home):
        page.get_by_role("button", name="Erase").click()
        expect(finish).to_be_visible(timeout=90_000)  # It first waits for the reader.
    assert [finding for finding in home.castle.doctor() if finding.check == "erasure"]
    finish.click()
    expect(page.locator("#toast")).to_have_text("No erasure is left unfinished.")
    expect(finish).to_have_count(0)
    assert not [finding for finding in home.castle.doctor() if finding.check == "erasure"]
