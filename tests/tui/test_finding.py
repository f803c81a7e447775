"""The search, the timeline, and the thread beside them."""

import asyncio
import threading

import pytest
from textual.worker import WorkerCancelled

from memcastle import Castle
from memcastle.tui.calls import in_thread
from memcastle.tui.widgets.picker import Picker
from support import transcripts
from support.transcripts import Claude
from support.tui import tui

pytestmark = pytest.mark.anyio
slow = pytest.mark.slow


def underlined(screen):
    return {segment.text for segment in screen.segments if segment.style and segment.style.underline}


def mine_session(home, session):
    transcripts.mine(home, "claude", {"session.jsonl": session})


def long_session(exchanges):
    session = Claude()
    for number in range(1, exchanges + 1):
        session.user(f"Question {number}.").assistant(f"Answer {number}." + " Zeppelin!" * (number == exchanges // 2))
    return session


async def test_hits_come_as_a_word_is_typed_and_the_thread_opens_at_the_hit(home):
    code = "".join(f"step_{number} = {number}\n" for number in range(1, 300)) + "launch_window = 42\n"
    home.mine(home.write({"rocket.py": code, "other.md": "Nothing of interest."}))
    async with tui(home) as screen:
        await screen.sees("The newest threads", "other.md")
        await screen.press("l", "a", "u", "n")
        await screen.sees("1 hit")
        await screen.until(lambda: "300 launch_window = 42" in screen.pane)
        assert "other.md" not in screen.text
        assert any(text.startswith("launch") for text in underlined(screen))

        await screen.press("enter", "g")
        await screen.sees("1 step_1 = 1")


async def test_keys_that_arrive_together_act_in_the_order_of_typing(home):
    home.castle.note("The valve sticks.", wing="work")
    async with tui(home) as screen:
        await screen.press_at_once(*"alx", "backspace", *"ve", "home", "v")
        await screen.sees("/ valve ", "1 hit")

        await screen.press("escape", "w")
        await screen.sees("Only this wing")
        await screen.press_at_once(*"home", "ctrl+u", *"work", "enter")
        await screen.sees("wing work")


@slow
@pytest.mark.usefixtures("either_backend")
async def test_what_another_process_files_or_forgets_shows_without_a_key(home):
    home.castle.note("The first note.")
    async with tui(home) as screen:
        await screen.paste("gyroscope")
        await screen.sees("Nothing matches.")
        written = home.json("note", "The gyroscope drifts.")
        await screen.until(lambda: "The gyroscope drifts." in screen.pane)
        home.json("forget", written["id"], "--yes")
        await screen.loses("drifts")


@slow
async def test_digits_and_letters_are_text_in_the_box_and_keys_outside_it(home):
    async with tui(home) as screen:
        await screen.press(*"3q?/rp")
        await screen.sees("/ 3q?/rp")
        await screen.press("escape", "3")
        await screen.sees("There are no jobs.")
        await screen.press("tab", "tab")
        await screen.sees("Repair, as a dry run")
        await screen.press("question_mark")
        await screen.sees("Everywhere", "Unfold or fold")
        await screen.press("escape", "slash", "x")
        await screen.sees("/ x ")
        await screen.press("escape", "q")
        await screen.until(lambda: screen.app.return_code == 0)


@slow
async def test_a_slow_answer_neither_holds_up_the_keys_nor_replaces_a_newer_one(home, monkeypatch):
    home.castle.note("About the tortoise.")
    home.castle.note("About the hare.")
    asked, released, answered = threading.Event(), threading.Event(), threading.Event()
    search = Castle.search

    def held_search(castle, query, **keywords):
        hits = search(castle, query, **keywords)
        if query == "tortoise":
            asked.set()
            released.wait(60)
            answered.set()
        return hits

    monkeypatch.setattr(Castle, "search", held_search)
    async with tui(home) as screen:
        await screen.paste("tortoise")
        await screen.until(asked.is_set)
        await screen.press("ctrl+u")
        await screen.paste("hare")
        await screen.sees("1 hit")
        released.set()
        await screen.until(answered.is_set)
        await asyncio.sleep(0.3)
        assert "About the hare." in screen.chosen
        assert "tortoise" not in screen.text


@slow
async def test_hits_are_grouped_by_thread_and_narrowed_by_project_wing_and_ranking(home):
    mine_session(
        home, Claude().user("Which valve?").assistant("The red valve.").user("And then?").assistant("Valve two.")
    )
    home.mine(home.write({"pump.txt": "The pump has a valve."}, "pumps"), wing="plumbing")
    async with tui(home) as screen:
        await screen.paste("valve")
        await screen.sees("3 hits")
        listed = [line.partition("│")[0] for line in screen.text.splitlines()]
        assert sum("rocket · claude" in line for line in listed) == 1

        await screen.press("escape", "w")
        await screen.answer("plumbing")
        await screen.sees("wing plumbing · 1 hit")
        await screen.press("w")
        await screen.answer("")
        await screen.sees("3 hits")
        await screen.press("p")
        await screen.answer("rocket")
        await screen.sees("project rocket · 2 hits")
        await screen.press("g", "o")
        await screen.sees("ranking lexical · newest first · 2 hits")
        await screen.press("g", "g")
        await screen.sees("ranking semantic", "search::semantic_unavailable")
        await screen.press("g", "g")
        await screen.sees("2 hits")


@slow
async def test_more_hits_come_as_the_list_is_gone_through(home):
    home.mine(home.write({f"{number}.txt": f"Bolt number {number}." for number in range(50)}))
    async with tui(home) as screen:
        await screen.paste("bolt")
        await screen.sees("20 hits so far")
        await screen.press("escape", "end")
        await screen.sees("40 hits so far")
        await screen.press("end")
        await screen.sees("50 hits ·")


@slow
async def test_markdown_is_rendered_and_tools_are_folded_until_a_key_or_the_hit_unfolds_them(home):
    session = Claude().user("Fix the <nozzle> tag").assistant("It is **badly** worn:\n\n```python\nwear = 3\n```")
    session.call("Bash", command="ls").call("Read", file_path="/work/rocket/a.py")
    mine_session(home, session.call("Bash", command="make calibrate").assistant("Done."))
    async with tui(home) as screen:
        await screen.sees("It is badly worn:", "│ wear = 3", "▸ 3 tool calls: Bash ×2, Read")
        await screen.until(lambda: screen.pane.count("Fix the <nozzle> tag") == 2)  # The subject, and what was said.
        await screen.press("enter", "z")
        await screen.sees("• Read: a.py", "• Bash: make calibrate")
        await screen.press("z", "v")
        await screen.sees("It is **badly** worn:", "▸ 3 tool calls")
        await screen.press("slash")
        await screen.paste("calibrate")
        await screen.until(lambda: "• Bash: make calibrate" in screen.pane)


@slow
async def test_a_thread_of_5000_turns_opens_at_its_hit_and_is_read_to_both_ends(home):
    mine_session(home, long_session(2_500))
    async with tui(home) as screen:
        await screen.paste("zeppelin")
        await screen.press("enter")  # Before the hits have come.
        await screen.until(lambda: "Answer 1250. Zeppelin!" in screen.pane and "of 2,500" in screen.pane)
        await screen.offers("Start, end")
        await screen.press("G")
        await screen.sees("Answer 2500.", "To resume it: ")
        await screen.press("g")
        await screen.sees("Answer 1.", "exchange 1 of 2,500")
        assert len(screen.app.view.reader.window.lines) < 2_000


@slow
@pytest.mark.parametrize(("start", "key"), [("g", "space"), ("G", "b")])
async def test_paging_through_a_thread_shows_every_exchange(home, start, key):
    mine_session(home, long_session(200))
    unseen = {f"Answer {number}." for number in range(1, 201)}
    async with tui(home, size=(140, 80)) as screen:
        await screen.sees("Answer 1.")
        await screen.press("enter", start)
        await screen.sees("Answer 200." if start == "G" else "Answer 1.")
        for _ in range(60):
            unseen -= {answer for answer in unseen if answer in screen.pane}
            if not unseen:
                break
            await screen.press(key)
    assert not unseen


async def test_enter_behind_the_query_opens_the_hit_although_the_list_is_told_late_of_its_focus(home, monkeypatch):
    async def late(self):
        await asyncio.sleep(1)

    monkeypatch.setattr(Picker, "on_focus", late, raising=False)
    mine_session(home, long_session(30))
    async with tui(home) as screen:
        await screen.press_at_once(*"zeppelin", "enter")
        await screen.offers("Start, end")


async def test_an_answer_that_comes_after_the_user_has_quit_is_dropped(home, monkeypatch):
    answers = []

    async def ask(*, quits):
        if quits:
            screen.app.exit()
        answers.append(await in_thread(str, quits))

    async with tui(home) as screen:
        await screen.app.run_worker(ask(quits=False)).wait()
        monkeypatch.setattr(screen.app.workers, "cancel_all", lambda: None)  # As for one that starts only afterwards.
        with pytest.raises(WorkerCancelled):
            await screen.app.run_worker(ask(quits=True)).wait()
    assert answers == ["False"]


@slow
async def test_a_thread_that_grows_keeps_the_readers_place(home):
    mine_session(home, long_session(30))
    async with tui(home) as screen:
        await screen.paste("zeppelin")
        await screen.press("enter")
        await screen.offers("Start, end")
        await screen.press("space")
        await screen.loses("┃ Answer 15.")
        before = screen.pane.splitlines()[8:-1]
        mine_session(home, long_session(30).user("One more?").assistant("The last."))
        await screen.sees("of 31")
        assert [line[:60] for line in screen.pane.splitlines()[8:-1]] == [line[:60] for line in before]
        await screen.press("G")
        await screen.sees("The last.")


@slow
@pytest.mark.usefixtures("either_backend")
async def test_the_timeline_goes_by_day_to_any_length(home):
    sessions = {}
    for number in range(90):
        day = f"2025-{number // 28 + 1:02}-{number % 28 + 1:02}"
        sessions[f"{number}.jsonl"] = Claude(f"s{number}").user(f"Topic {number}.", timestamp=f"{day}T12:00:00Z")
    transcripts.mine(home, "claude", sessions)
    async with tui(home, view="2") as screen:
        await screen.sees("Sunday 2025-04-06", "Topic 89.")
        for _ in range(20):
            await screen.press("end")
            if "Topic 0." in screen.chosen:
                break
        await screen.until(lambda: "Topic 0." in screen.pane)
        assert "Wednesday 2025-01-01" in screen.text

        home.castle.note("Something new.")
        await screen.until(lambda: sum(row.value is not None for row in screen.app.view.picker.rows) >= 91)
        assert "Topic 0." in screen.chosen

        await screen.press("d")
        await screen.answer("the other day")
        await screen.sees("[memcastle::input::invalid]", "│ the other day")
        await screen.answer("2025-02-01")
        await screen.until(lambda: "Topic 27." in screen.chosen)


@slow
@pytest.mark.parametrize("size", [(80, 24), (50, 16), (30, 10)])
async def test_a_small_terminal_shows_the_list_and_then_the_thread(home, size):
    home.mine(home.write({"notes.md": "# Fuel\n\n" + "Some words.\n\n" * 200 + "The kerosene is cold."}))
    async with tui(home, size=size) as screen:
        await screen.paste("kerosene")
        await screen.sees("1 hit")
        await screen.press("enter")
        await screen.loses("▌")
        await screen.sees("The kerosene is cold.")
        await screen.press("escape")
        await screen.sees("▌ notes.md")
        for digit, shown in zip("2345", ["notes.md", "completed", "doctor", "Audit"], strict=True):
            await screen.press(digit)
            await screen.until(lambda shown=shown: shown in screen.chosen)


@slow
async def test_an_empty_palace_leads_to_a_first_mine(home, monkeypatch):
    monkeypatch.chdir(home.write({"plan.md": "Go to the moon."}))
    home.write({"rocket/session.jsonl": str(Claude().user("Where to?").assistant("To Mars."))}, ".claude/projects")
    async with tui(home) as screen:
        await screen.sees("The palace is empty.", "Your claude history", "This folder")
        await screen.press("enter")
        await screen.sees("New run")
        await screen.press("enter")
        await screen.sees("claude is not enabled. Enable it?", "It may:")
        await screen.press("y")
        await screen.job_is("completed")
        await screen.press("1")
        await screen.sees("To Mars.")


@slow
async def test_a_palace_that_cannot_be_reached_is_shown_and_recovers(home):
    home.castle.note("Still here.")
    home.close()
    (file,) = home.palace.glob("*.db")
    whole = file.read_bytes()
    file.write_bytes(b"This is no database. " * 1_000)
    async with tui(home) as screen:
        await screen.sees("✗ unreachable", "Trying again")
        file.write_bytes(whole)
        await screen.sees("● live", "Still here.")
        await screen.loses("Trying again")


@slow
async def test_a_database_that_goes_away_is_shown_and_holds_up_no_key(home, postgres, team_url):
    name = team_url.rpartition("/")[2].partition("?")[0]
    home.castle.note("Still here.")
    async with tui(home) as screen:
        await screen.sees("● live", "Still here.")
        postgres.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
        postgres.execute(f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '{name}'")
        await screen.loses("● live")
        await screen.press("f1")
        await screen.sees("Everywhere")
        await screen.press("escape")
        postgres.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
        home.castle.note("Back again.")
        await screen.sees("● live", "Back again.")
