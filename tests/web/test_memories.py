"""The pages on which memories are written, corrected, pinned and linked, and the digest and the diaries are read."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from playwright.sync_api import expect

from support.backends import use_shelf
from support.prose import paragraphs
from support.web import HOSTILE
from support.web_forms import given_fields, pages_from, refusal, send

HOSTILE_NAME = """<img src=x onerror="alert(3)">&'?#%"""


def only_memory(home):
    (memory,) = home.castle.memories.list()
    return memory


def listed(client, place):
    return [name for page in pages_from(client, place) for name in re.findall(r"<p>(memory \d+)</p>", page)]


def correction(client, memory, **changes):
    """The fields of a memory's form, as a browser would send them after these changes."""
    return given_fields(client.get(f"memories/{memory.id}")) | {"text": memory.drawer.content} | changes


def test_a_memory_is_written_pinned_and_corrected(home, tab):
    page = tab().go("memories")
    expect(page.get_by_text("Nothing is remembered yet")).to_be_visible()
    composer = page.get_by_role("form", name="Write a memory")
    composer.get_by_label("Text").fill(f"We keep jobs in **SQLite**.\n{HOSTILE}")
    composer.get_by_label("Project").fill("rocket")
    composer.get_by_text("Description, name and importance").click()
    composer.get_by_label("Description").fill(HOSTILE)
    composer.get_by_label("Name").fill(HOSTILE_NAME)
    composer.get_by_label("Importance").select_option("High")
    composer.get_by_label("Type").fill("Decision")
    composer.get_by_role("button", name="Remember").click()
    expect(page.locator("#toast")).to_have_text("Remembered in rocket.")
    expect(page.locator(".memory .prose strong")).to_have_text("SQLite")
    expect(composer.get_by_label("Text")).to_be_empty()

    page.get_by_role("button", name="Pin", exact=True).click()
    expect(page.get_by_role("heading", name="Pinned")).to_be_visible()
    page.get_by_role("link", name="Correct").click()
    page.get_by_label("Why the text changes").fill("Two machines share them.")
    page.locator("textarea").fill("We keep jobs in PostgreSQL.")
    page.get_by_role("button", name="Save").click()
    expect(page.locator(".thread-actions")).to_contain_text(HOSTILE)

    memory = only_memory(home)
    assert (memory.drawer.content, memory.drawer.name) == ("We keep jobs in PostgreSQL.", HOSTILE_NAME)
    assert (memory.type, memory.importance, memory.description) == ("decision", 0.75, HOSTILE)
    assert (memory.author, memory.pinned_by, memory.described_by) == ("the user", "user", "user")
    first = home.castle.memories.get(memory.drawer.supersedes)
    assert (first.ended_by, first.reason) == ("user", "Two machines share them.")


@pytest.mark.slow
def test_a_memory_is_linked_retracted_restored_and_found_by_filters(home, tab):
    memories = home.castle.memories
    memory = memories.remember(HOSTILE, name=HOSTILE_NAME, description=HOSTILE, project=HOSTILE_NAME, type="decision")
    other = memories.remember("The turbopump stalls at night.", agent=HOSTILE_NAME, pinned=True)
    memories.remember("Something else.")
    ours = tab()
    page = ours.go(f"thread/{memory.id}")
    page.get_by_role("link", name="Link", exact=True).click()
    expect(page.locator("#candidates li")).to_have_count(2)
    page.get_by_label("Find the other drawer").press_sequentially("turbop")
    expect(page.locator("#candidates li")).to_have_count(1)
    page.get_by_label("Kind of link").select_option("Contradicts")
    page.get_by_role("button", name="Link", exact=True).click()
    expect(page.locator("#links")).to_contain_text("Contradicts")
    ours.audit()
    assert [(edge.kind, edge.end) for edge in memories.links(memory.id).edges] == [("contradicts", other.id)]
    page.get_by_role("button", name="Unlink").click()
    expect(page.locator("#links")).to_have_count(0)
    assert not memories.links(memory.id).edges

    page.get_by_role("link", name="Correct").click()
    expect(page.locator("textarea")).to_have_value(HOSTILE)
    ours.audit()
    page.get_by_label("Why it is retracted").fill(HOSTILE)
    page.get_by_role("button", name="Retract").click()
    expect(page.locator(".memory-ending").first).to_contain_text(f"by the user: {HOSTILE}")
    ours.audit()

    ours.go("memories")
    expect(page.locator("#memories .memory")).to_have_count(2)
    expect(page.locator("#memories .memory").first).to_contain_text(f"By the agent {HOSTILE_NAME}")
    page.get_by_label("State").select_option("retracted")
    expect(page.locator("#memories .memory")).to_have_count(1)
    ours.audit()
    page.get_by_role("link", name="Restore").click()
    page.get_by_role("button", name="Restore this text").click()
    expect(page.locator("#toast")).to_contain_text("Restored")
    ours.audit()
    assert memories.get(HOSTILE_NAME).state == "current"

    ours.go("memories").get_by_role("button", name="Unpin").click()
    expect(page.locator("#toast")).to_have_text("Unpinned.")
    assert not memories.get(other.id).pinned

    ours.go(f"thread/{other.id}")
    page.get_by_role("switch", name="Read-only").click()
    expect(page.get_by_role("button", name="Pin", exact=True)).to_be_disabled()


@pytest.mark.slow
@pytest.mark.parametrize("reloads", [False, True])
def test_a_correction_from_a_stale_page_is_kept_until_its_writer_has_chosen(home, tab, reloads):
    memories = home.castle.memories
    memory = memories.remember("Jobs are in SQLite.")
    ours = tab()
    ours.expects_failed_requests = True
    page = ours.go(f"memories/{memory.id}")
    page.wait_for_selector("html.scripted")
    expect(page.locator("#meanwhile")).to_be_hidden()
    page.locator("textarea").fill("Jobs are in PostgreSQL.")
    memories.supersede(memory.id, "Jobs are in Redis.", agent="codex")
    expect(page.locator("#meanwhile")).to_be_visible()
    if reloads:
        page.reload()
        page.wait_for_selector("html.scripted")

    page.get_by_label("Description").press("Enter")
    expect(page.locator(".form-error")).to_contain_text("has changed since you opened it")
    expect(page.locator("textarea")).to_have_value("Jobs are in PostgreSQL.")
    expect(page.locator("#meanwhile")).to_contain_text("Jobs are in Redis.")
    assert home.texts() == ["Jobs are in Redis."]
    ours.audit()

    page.get_by_role("button", name="Replace it with mine").click()
    expect(page.locator("#toast")).to_contain_text("Corrected")
    assert home.texts() == ["Jobs are in PostgreSQL."]
    assert len(home.texts(historical=True)) == 3

    ours.go(f"memories/{only_memory(home).id}").wait_for_selector("html.scripted")
    page.locator("textarea").fill("A second thought.")
    memories.set(only_memory(home).id, type="fact")
    page.get_by_role("link", name="Discard mine").click()
    expect(page.get_by_label("Type")).to_have_value("fact")
    expect(page.locator("textarea")).to_have_value("Jobs are in PostgreSQL.")
    expect(page.locator("#meanwhile")).to_be_hidden()


@pytest.mark.slow
def test_the_digest_and_the_diaries_are_read_without_knowing_any_name(home, tab):
    castle = home.castle
    ours = tab()
    page = ours.go("digest")
    expect(page.get_by_text("Nothing to tell yet")).to_be_visible()
    ours.go("diary")
    expect(page.get_by_text("No agent keeps a diary yet")).to_be_visible()

    home.mine(home.write({"a.txt": "What a stranger wrote."}, "rocket"))
    castle.memories.set(castle.search("stranger")[0].drawer.id, pinned=True)
    decision = castle.memories.remember(f"Run `make`. {HOSTILE}", type="decision", project="rocket")
    castle.memories.link(decision.id, castle.memories.remember("Never run it.").id, "contradicts")
    castle.graph.facts.add("Ada", "located_in", HOSTILE_NAME, project="rocket")
    ours.go("digest")
    page.get_by_label("Project").select_option("rocket")
    expect(page.locator("#digest")).to_contain_text("1 by other people, not quoted")
    expect(page.locator("#digest")).to_contain_text(f"Ada located_in {HOSTILE_NAME}")
    expect(page.locator("#digest code").first).to_have_text("make")
    expect(page.locator("#digest")).not_to_contain_text("What a stranger wrote.")
    page.get_by_label("Quote everyone").check()
    expect(page.locator("#digest")).to_contain_text("What a stranger wrote.")
    ours.audit()
    page.get_by_role("link", name=decision.short_id).first.click()
    expect(page.locator("#messages")).to_contain_text(HOSTILE)

    for number in range(25):
        castle.diary.write(HOSTILE, HOSTILE_NAME, f"Day {number}. {HOSTILE}")
    castle.diary.write("claude", "rocket", "I changed the pump.")
    ours.go("diary")
    expect(page.locator("#entries")).to_contain_text("I changed the pump.")
    page.locator("#diaries a").last.click()
    page.get_by_role("link", name="Earlier entries").click()
    expect(page.locator("#entries article")).to_have_count(25)
    page.get_by_text("Write an entry").click()
    page.locator("textarea").fill("Look at the valve next.")
    ours.audit()
    page.get_by_role("button", name="Add the entry").click()
    expect(page.locator("#entries article").first).to_contain_text("Written by the user")
    assert castle.diary.read(HOSTILE, HOSTILE_NAME)[0].content == "Look at the valve next."


def test_a_note_is_the_users_and_belongs_to_no_folder_of_the_server(home, client):
    home.write({".git/HEAD": "ref: refs/heads/main\n"}, ".")
    home.environ["MEMCASTLE_WING"] = "the-servers"
    ours = client()
    assert "Remembered for every project." in send(ours, "memories", text="One\r\ntwo", project=" ", pinned="on").text
    assert "You had saved that" in send(ours, "memories", text="One\r\ntwo").text
    memory = only_memory(home)
    drawer = memory.drawer
    assert (drawer.content, drawer.project, drawer.wing_name, drawer.source.uri) == ("One\ntwo", None, "general", None)
    assert (memory.author, memory.pinned_by) == ("the user", "user")


def test_bad_input_and_the_read_only_mode_change_nothing(home, client):
    memory = home.castle.memories.remember("Kept.", name="kept")
    other = home.castle.memories.remember("Other.")
    home.castle.memories.link(memory.id, other.id)
    before = home.drawers(historical=True)
    ours = client()
    place = f"memories/{memory.id}"
    assert refusal(ours, "memories", text=" \n") == "input::invalid"
    assert refusal(ours, "memories", text="New.", name="KEPT") == "memory::name_taken"
    for bad in ({"text": " "}, {"type": "1st?"}, {"importance": "2"}, {"description": "x" * 2000}):
        assert refusal(ours, place, **correction(ours, memory, text="New.") | bad) == "input::invalid"
    assert refusal(ours, f"{place}/links", other=memory.id, kind="related-to") == "input::invalid"
    assert refusal(ours, f"{place}/links", other=other.id, kind="likes") == "input::invalid"
    assert refusal(ours, "memories/0000000/pin", pinned="1") == "memory::not_found"
    assert refusal(ours, "diary", agent="", wing="w", text="Text.") == "input::invalid"
    for address in ("memories/0000000", "memories/0000000/links"):
        assert ours.get(address).status_code == 404
    for address in ("memories?state=odd", "memories?cursor=odd", "memories?type=1st%3F"):
        assert ours.get(address).status_code == 400

    send(ours, "mode", read_only="1")
    fields = correction(ours, memory, text="New.", pinned="1", other=other.id, kind="related-to", agent="a", wing="w")
    for action in ("", "/pin", "/retract", "/restore", "/links", "/unlink"):
        assert refusal(ours, place + action, **fields) == "mode::forbidden"
    assert refusal(ours, "memories", **fields) == refusal(ours, "diary", **fields) == "mode::forbidden"
    assert home.drawers(historical=True) == before
    assert len(home.castle.memories.links(memory.id).edges) == 1


def test_whatever_changed_meanwhile_is_overwritten_only_on_purpose(home, client):
    memories = home.castle.memories
    memory = memories.remember("First.")
    ours = client()
    place = f"memories/{memory.id}"
    stale = correction(ours, memory, text="Mine.")
    for change in (lambda: memories.set(memory.id, description="Theirs"), lambda: memories.retract(memory.id)):
        seen_before = correction(ours, memory)["seen"]
        change()
        assert refusal(ours, place, **stale | {"over": seen_before}) == "memory::changed"
    assert refusal(ours, f"{place}/restore", seen=stale["seen"]) == "memory::changed"
    assert "Mine." in ours.post(place, data=stale).text  # Without scripts, the error's page has what was typed.
    assert home.texts() == []

    send(ours, place, **stale | {"over": correction(ours, memory)["seen"]})
    assert home.texts() == ["Mine."]


@pytest.mark.slow
def test_a_form_that_comes_back_as_it_was_makes_no_version_and_takes_no_credit(home, client):
    memories = home.castle.memories
    ours = client()

    @settings(max_examples=20)
    @given(st.text("ab <&\r\n\té").filter(str.strip), st.floats(0, 1))
    def check(text, importance):
        memory = memories.remember(text)
        memory = memories.set(memory.id, description="An agent's words", importance=importance, agent="codex")
        as_a_browser_sends_it = re.sub(r"\r\n|\r|\n", "\r\n", text)
        fields = correction(ours, memory, text=as_a_browser_sends_it, importance=str(importance))
        send(ours, f"memories/{memory.id}", **fields)
        assert memories.get(memory.id) == memory

    check()


@pytest.mark.slow
def test_the_list_has_each_memory_once_and_the_pinned_first(home, either_backend, client):
    memories = home.castle.memories
    made = [memories.remember(f"memory {number}", pinned=number % 3 == 0) for number in range(110)]
    memories.retract(made[0].id)
    memories.remember("memory 200", project="rocket", type="decision")
    memories.remember("memory 201", project="garden", type="decision")
    pinned = [f"memory {number}" for number in range(108, 0, -3)]
    others = [f"memory {number}" for number in (201, 200, *range(109, 0, -1)) if number % 3 or number == 201]
    ours = client()
    assert listed(ours, "memories") == pinned + others
    assert listed(ours, "memories?state=any") == [*pinned, *others, "memory 0"]
    assert listed(ours, "memories?state=pinned") == pinned
    assert listed(ours, "memories?state=Retracted") == ["memory 0"]
    assert listed(ours, "memories?type=decision&project=Rocket") == ["memory 200"]
    assert "No memory matches" in ours.get("memories?state=superseded").text


@pytest.mark.slow
def test_mined_passages_are_pinned_linked_and_corrected_one_by_one(home, either_backend, client):
    home.mine(home.write({"long.txt": paragraphs(1, 60)}))
    memories = home.castle.memories
    first, second, third, *_ = home.castle.drawers.list()
    ours = client()
    assert "your agents are not told it" in send(ours, f"memories/{first.id}/pin", pinned="1").text
    send(ours, f"memories/{first.id}/links", other=second.id, kind="builds-on")
    page = send(ours, f"memories/{first.id}/links", other=third.id, kind="child-of")
    assert page.text.count(">Unlink<") == 2
    assert "Is the parent of" in ours.get(f"memories/{third.id}/links").text
    assert f'value="{third.id}"' in ours.get(f"memories/{second.id}/links?q={third.short_id}").text
    send(ours, f"memories/{third.id}/unlink", other=first.id, kind="child-of")
    assert [edge.end for edge in memories.links(first.id).edges] == [second.id]

    send(ours, f"memories/{first.id}", **correction(ours, memories.get(first.id), text="Put right."))
    memory = only_memory(home)
    assert (memory.drawer.content, memory.author, memory.pinned) == ("Put right.", "the user", True)


@pytest.mark.slow
def test_a_backend_of_version_1_says_what_it_lacks(home, client, monkeypatch):
    use_shelf(home, monkeypatch)
    home.may_fork = False
    drawer = home.castle.drawers.create("wing/room", "A note.").drawer
    ours = client()
    ours.base_url = ours.base_url.join("..")  # Without a summary, signing in ends at the search page.
    for place in ("memories", f"memories/{drawer.id}", "digest", "diary"):
        assert "Upgrade the backend" in ours.get(place).text
    assert "A note." in ours.get("palace?wing=wing&room=room").text
    send(ours, "forget", **given_fields(ours.get(f"forget?drawer={drawer.id}")))
    assert home.texts() == []
