"""Turns that the user took back are history, however the transcript's growth falls between runs."""

import random

from support.transcripts import Claude, Codex, documents, mine, opencode

LONG = "x" * 24_001  # It fills an exchange, and is quickly filed, since it passes for base64.


def current(home):
    drawers = sorted(home.drawers(), key=lambda drawer: drawer["valid_from"])
    return [drawer["content"].splitlines()[1] for drawer in drawers]


def test_a_rewind_in_claude_retires_what_an_earlier_run_filed(home):
    session = Claude().user("keep").assistant("ok")
    checkpoint = session.tip
    session.user("glue").assistant("ok")
    session.add("attachment", None, attachment={"type": "queued_command", "prompt": "and tape"}).user("more glue")
    mine(home, "claude", {"a.jsonl": session})
    session.tip = checkpoint
    mine(home, "claude", {"a.jsonl": session.user("note", isMeta=True).user("weld")})
    assert current(home) == ["keep", "weld"]
    assert len(home.texts(historical=True)) == 5


def test_only_a_typed_prompt_rewinds_claude(home):
    session = Claude().user("one").assistant("calls two tools")
    shared_parent = session.tip
    session.call("Read").user("two").assistant("ok")
    tip = session.tip
    session.tip = shared_parent
    session.user("<local-command-stdout>done</local-command-stdout>")
    session.user([{"type": "tool_result", "content": "late"}], parentUuid=shared_parent)
    session.user("task", isSidechain=True, parentUuid=None)
    session.add("system", None, parentUuid=None, logicalParentUuid=tip).user("three")
    session.user("four", parentUuid="a record that was lost")
    first_undone = Claude("s2").user("typo").assistant("eh?").user("fixed", parentUuid=None)
    mine(home, "claude", {"a.jsonl": session, "b.jsonl": first_undone})
    assert sorted(current(home)) == ["fixed", "four", "one", "task", "three", "two"]


def test_a_rollback_in_codex_counts_only_the_users_own_turns(home):
    session = Codex().user("keep").user("glue").user("<goal_context>go on</goal_context>").assistant("gluing")
    mine(home, "codex", {"a.jsonl": session.user("tape")})
    mine(home, "codex", {"a.jsonl": session.event("thread_rolled_back", num_turns=2)})
    assert current(home) == ["keep"]
    mine(home, "codex", {"a.jsonl": session.user("weld")})
    assert current(home) == ["keep", "weld"]


def test_an_undo_in_opencode_retires_its_turns_and_an_older_export_retires_nothing(home):
    keep, glue, tape, weld = ({number: ["user", text]} for number, text in enumerate(["keep", "glue", "tape", "weld"]))
    mine(home, "opencode", {"a.json": opencode(keep | glue | tape, revert={"messageID": "msg_002"})})
    assert current(home) == ["keep", "glue"]
    mine(home, "opencode", {"a.json": opencode(keep | weld)})
    mine(home, "opencode", {"older.json": opencode(keep)})
    assert current(home) == ["keep", "weld"]


def random_claude(rng, name):
    session = Claude(name)
    tips = []
    for number in range(14):
        session.fields["gitBranch"] = rng.choice(["main", "main", "fix"])
        match rng.randrange(7):
            case 0 | 1:
                tips.append(session.tip)
                session.user(f"prompt {number}")
            case 2 if tips:
                session.tip = rng.choice(tips)
                session.user(f"again {number}")
            case 3:
                session.assistant(f"cut short {number}", model="<synthetic>")
            case 4:
                session.raw(type="ai-title", aiTitle=f"title {number}")
            case 5:  # A failure and the next prompt in one record.
                failure = {"type": "tool_result", "content": f"error {number}", "is_error": True}
                session.user([failure, {"type": "text", "text": f"then {number}"}])
            case _:
                session.assistant(rng.choice(["short", LONG]))
    return session


def random_codex(rng, name):
    session = Codex(name, git={"branch": "main"})
    for number in range(14):
        match rng.randrange(7):
            case 0:
                session.user(f"prompt {number}")
            case 1:
                session.user(f"# AGENTS.md needs {number}")
            case 2:
                session.user("<goal_context>go on</goal_context>")
            case 3:
                session.event("thread_rolled_back", num_turns=rng.randint(1, 2))
            case 4:
                session.call("shell", "Exit code: 1\nOutput:\nno", command=f"make {number}")
            case _:
                session.assistant(rng.choice(["short", LONG]))
    return session


def test_mining_a_session_as_it_grows_ends_as_mining_it_once_does(home):
    rng = random.Random(3)

    def filed():
        fields = ("id", "title", "thread", "place", "activity")
        return sorted(str([document[field] for field in fields]) for document in documents(home)) + home.texts()

    sessions = {
        source: [str(make(rng, f"{source}-{number}")).splitlines(keepends=True) for number in range(12)]
        for source, make in (("claude", random_claude), ("codex", random_codex))
    }
    for quarters in (1, 2, 3, 4):
        for source, files in sessions.items():
            parts = ("".join(lines[: len(lines) * quarters // 4]) for lines in files)
            mine(home, source, {f"{number}.jsonl": text for number, text in enumerate(parts)})
    grown = filed()
    home.environ["MEMCASTLE_PALACE_PATH"] = str(home.path / "another")
    for source in sessions:
        mine(home, source, {})
    assert filed() == grown
