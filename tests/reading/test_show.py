"""Reading a thread: what a reference names, and the turns that come back."""

import json
import shlex
import tracemalloc

import pytest

from support.backends import use_shelf
from support.home import fails
from support.transcripts import Claude, Codex, Pi, mine, opencode

SESSION = "3f2b8c1e-7a4d-4e0b-9c55-0d1e2f3a4b5c"
CODE = "".join(f"def step_{number}():\n    return {number} * VALVE_PRESSURE\n\n\n" for number in range(300))


def talk(exchanges, session=SESSION, **fields):
    transcript = Claude(session, **fields)
    for number in range(exchanges):
        transcript.user(f"question number {number}").assistant(f"answer{number}\n\n### Summary\nDone.")
    return transcript


def said(view):
    return [(turn.speaker, turn.text.split("\n")[0]) for turn in view.turns]


def hit_of(view):
    return "".join(turn.text for turn in view.turns if turn.is_hit)


def test_a_session_is_read_whole_or_around_a_hit(home, either_backend):
    mine(home, "claude", {"a.jsonl": talk(5), "b.jsonl": talk(1, "other")})
    castle = home.castle
    hit = castle.search("answer3")[0].drawer
    whole = castle.threads.read(hit.short_id)
    assert [speaker for speaker, _ in said(whole)] == ["user", "assistant"] * 5
    assert [turn.at.second for turn in whole.turns] == list(range(10))
    assert hit_of(whole) == "question number 3\n\nanswer3\n\n### Summary\nDone.\n\n"
    thread = whole.thread
    assert (thread.id, thread.subject, thread.project, thread.documents) == (SESSION, "question number 0", "rocket", 5)
    assert whole.resume == f"claude --resume {SESSION}"

    for around, first, left_out in ((0, 3, (3, 1)), (2, 1, (1, 0)), (10**30, 0, (0, 0))):
        part = castle.threads.read(hit.id, around=around)
        assert said(part) == said(whole)[2 * first : 10 - 2 * part.later]
        assert (part.earlier, part.later) == left_out
    with fails("input::invalid", "negative"):
        castle.threads.read(hit.id, around=-1)

    for reference in (
        SESSION.upper(),
        SESSION[:8],
        "a.jsonl",
        "~/claude/a.jsonl",
        f"file://{home.path}/claude/a.jsonl",
    ):
        view = castle.threads.read(reference)
        assert (said(view), view.has_hit, hit_of(view)) == (said(whole), False, ""), reference
    assert said(castle.threads.read(SESSION, around=1)) == said(whole)[:4]


def test_an_issue_is_found_by_its_number_or_any_of_its_addresses(home, github):
    rocket = github.repository()
    issue = rocket.issue("The valve leaks", "It drips.", labels=["bug"])
    comment = rocket.comment(issue, "Change the seal.")
    rocket.comment(issue, "That helped.")
    rocket.edit(issue, state="closed")
    github.repository("acme/sprocket").issue("A tooth is missing")
    home.mine("github", "acme")
    threads = home.castle.threads
    url = rocket.show(issue)["html_url"]
    for reference in ("acme/rocket#1", "Rocket#1", url, f"{url}/?x=1", url.replace("issues/1", "pull/1/files")):
        view = threads.read(reference)
        assert [text for _, text in said(view)] == ["# The valve leaks", "Change the seal.", "That helped."], reference
    assert (view.thread.state, view.thread.labels, view.resume) == ("closed", ["bug"], None)
    assert {turn.speaker for turn in view.turns} == {issue["user"]["login"], comment["user"]["login"]}
    assert hit_of(threads.read(rocket.show(comment)["html_url"])) == "Change the seal."

    for reference in ("#1", "1"):
        with fails("input::ambiguous") as caught:
            threads.read(reference)
        assert "The valve leaks" in caught.value.help and "A tooth is missing" in caught.value.help
    with fails("palace::thread_not_found") as caught:
        threads.read("acme/rockit#1")
    assert caught.value.help.splitlines()[1].split()[0] == view.thread.short_id


def test_a_file_is_read_by_its_path_and_line(home, monkeypatch):
    folder = home.write({"src/engine.py": CODE, "engine.py": "top = 1", "src/100%_é.py": "odd = 1"})
    home.mine(folder)
    threads = home.castle.threads
    whole = threads.read("src/engine.py")
    assert "".join(turn.text for turn in whole.turns) == CODE
    assert whole.thread.bytes == len(CODE) and whole.thread.drawers > 2
    part = threads.read("SRC/engine.py:601:5", around=0)
    (turn,) = part.turns
    assert turn.is_hit and turn.text.split("\n")[601 - turn.line] == "def step_150():"
    assert part.earlier + 1 + part.later == whole.thread.drawers
    with fails("input::invalid", "no line 5000"):
        threads.read("src/engine.py:5000")
    assert threads.read("100%_é.py").thread.subject == "src/100%_é.py"

    with fails("input::ambiguous"):
        threads.read("engine.py")
    monkeypatch.chdir(folder)
    assert said(threads.read("engine.py")) == [(None, "top = 1")]
    short_id = whole.thread.short_id
    for near in ("src/engin.py", "src/", short_id[:-1], short_id[:3] + "g" + short_id[4:]):
        with fails("palace::thread_not_found") as caught:
            threads.read(near)
        assert f"{short_id}  src/engine.py" in caught.value.help, near
    for nonsense in ("a flaky timer", "http://[", "\ud800", "../" * 1000, "/", "x://"):
        with fails("palace::thread_not_found"):
            threads.read(nonsense)
    with fails("input::invalid", "empty"):
        threads.read(" ")


def test_history_is_shown_only_when_asked_for_and_what_is_forgotten_never(home):
    transcript = talk(1)
    fork = transcript.tip
    transcript.user("try the timer").assistant("Tried.")
    transcript.tip = fork
    transcript.user("try the queue").assistant("Tried.")
    mine(home, "claude", {"a.jsonl": transcript})
    castle = home.castle
    assert ("user", "try the timer") not in said(castle.threads.read(SESSION))
    rewound = castle.search("timer", include_historical=True)[0].drawer
    turns = list(castle.threads.read(rewound.short_id).turns)
    assert [turn.valid_to is not None for turn in turns] == [False, False, True, True, False, False]

    castle.forgetting.forget(turns[0].drawer)
    assert "question number" not in json.dumps(castle.threads.read(SESSION).to_json())
    castle.forgetting.forget(SESSION)
    with fails("palace::thread_not_found"):
        castle.threads.read(SESSION)


def test_each_agent_has_its_command_and_no_transcript_can_add_to_it(home):
    folder = home.write({}, "it's $(here)")
    backslash = home.write({}, "back\\slash")
    sessions = {"quoted": folder, "unquotable": backslash, "--dangerous": folder, "a;b": folder}
    mine(home, "claude", {f"{id}.jsonl": talk(1, id, cwd=str(cwd)) for id, cwd in sessions.items()})
    mine(home, "codex", {"a.jsonl": Codex().user("hello").assistant("Hello.")})
    mine(home, "pi", {"a b.jsonl": Pi().message("user", content="hello")})
    mine(home, "opencode", {"a.json": opencode({1: ("user", "hello")})})
    threads = home.castle.threads
    commands = {entry.id: threads.read(entry.drawer).resume for entry in threads.timeline()}
    assert {id: command and shlex.split(command) for id, command in commands.items()} == {
        "quoted": ["cd", str(folder), "&&", "claude", "--resume", "quoted"],
        "unquotable": ["claude", "--resume", "unquotable"],
        "--dangerous": None,
        "a;b": None,
        "session-1": ["codex", "resume", "session-1"],
        "s1": ["pi", "--session", f"{home.path}/pi/a b.jsonl"],
        "ses_1": ["opencode", "--session", "ses_1"],
    }


@pytest.mark.slow
def test_a_long_thread_is_never_held_in_memory(home):
    transcript = Claude()
    replies = [f"reply {number} " + "goes on and on. " * 400 for number in range(520)]
    for reply in replies:
        transcript.user("more").assistant(reply)
    mine(home, "claude", {"a.jsonl": transcript})
    castle = home.castle
    found_by = castle.threads.timeline()[0].drawer
    view = castle.threads.read(found_by)
    tracemalloc.start()
    try:
        sent = sum(map(len, view.json_pieces(json.dumps)))
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 0.75 * sent
    joined = []
    for turn in view.turns:
        if not joined:  # The rest still comes, though the drawer by which it was found is gone.
            castle.forgetting.forget(found_by)
        joined.append(joined.pop() + turn.text if turn.continues else turn.text)
    assert [text.strip() for text in joined[1::2]] == [reply.strip() for reply in replies]


@pytest.mark.parametrize("has_the_part", [True, False], ids=["sqlite", "version 1"])
def test_a_note_is_a_thread_on_any_backend(home, monkeypatch, has_the_part):
    if not has_the_part:
        use_shelf(home, monkeypatch)
    castle = home.castle
    note = castle.drawers.create("work/log/valve", "### user\nThe valve is copper.").drawer
    view = castle.threads.read(note.id, around=1)
    assert (view.thread.subject, [turn.text for turn in view.turns]) == ("valve", [note.content])
    if has_the_part:
        assert castle.threads.read("work/log/valve").thread == view.thread
        return
    for act in (castle.threads.timeline, lambda: castle.threads.read("acme/rocket#1")):
        with fails("store::unsupported"):
            act()
