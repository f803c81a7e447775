"""What is kept of an agent's work and of the decisions inside its tool calls, and the thread that it is filed in."""

import json

from support.home import skips
from support.transcripts import Claude, Codex, Pi, documents, mine, opencode, opencode_call, spoken

REFUSED = "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\n"
QUESTIONS = [{"id": "seal", "question": "Which seal?", "options": [{"label": "Cork", "description": "cheap"}]}]
ASKED = ["Which seal?", "- Cork: cheap"]


def test_calls_failures_and_branches_are_short_lines_unless_they_are_turned_off(home):
    session = Claude(gitBranch="main").user("Fix the valve")
    for path in ("a.py", "b.py", "a.py"):
        session.call("Read", file_path=f"/work/rocket/{path}")
    session.call("Bash", command="make").call("Bash", "Exit code 2\n\none\ntwo\nthree\nfour", True, command="make test")
    session.fields["gitBranch"] = "fix"
    session.call("Write", file_path="/work/rocket/c.py", content="unseen").user("Thanks")
    mine(home, "claude", {"a.jsonl": session})
    assert spoken(home) == [
        [
            "### user",
            "Fix the valve",
            "[branch: main]",
            "### assistant",
            "[tool: Read] /work/rocket/a.py, /work/rocket/b.py",
            "[tool: Bash] make ; make test",
            "[failed] Exit code 2 \\n one \\n two \\n three …",
            "[branch: fix]",
            "[tool: Write] /work/rocket/c.py",
        ],
        ["### user", "Thanks"],
    ]
    first, second = (document["activity"] for document in documents(home))
    values = {value for _, value in first}
    assert {"a.py", "b.py", "c.py", "make", "make test", "Exit code 2 \\n one \\n two \\n three …", "fix"} <= values
    assert second == [["branch", "fix"]]

    mine(home, "claude", {}, activity="false")
    assert spoken(home) == [["### user", "Fix the valve"], ["### user", "Thanks"]]
    assert not any(document["activity"] for document in documents(home))


def test_claudes_plans_answers_refusals_and_interrupted_replies_are_speech(home):
    session = Claude().user("Plan it")
    details = {"answers": {"Which seal?": "Rubber"}, "annotations": {"Which seal?": {"notes": "it lasts"}}}
    session.call("AskUserQuestion", details=details, questions=QUESTIONS)
    session.call("AskUserQuestion", 'User has answered your questions: "Size?"="3", or so". You can now continue.')
    session.call("ExitPlanMode", REFUSED + "not on Fridays\n\nNote: The user's next message may", True, plan="Weld it")
    session.call("ExitPlanMode", "User has approved your plan.\n\n## Approved Plan:\nGlue it", plan="Glue it")
    session.call("ExitPlanMode", "User has approved your plan.\n\n## Approved Plan:\nTape it")
    session.call("Bash", REFUSED + "only a file's text", command="cat log")
    session.assistant("The cause is", model="<synthetic>").assistant("No response requested.", model="<synthetic>")
    mine(home, "claude", {"a.jsonl": session})
    assert spoken(home) == [
        [
            *("### user", "Plan it"),
            *("### assistant", "[tool: AskUserQuestion]", *ASKED),
            *("### user", "Rubber", "it lasts"),
            *("### assistant", "[tool: AskUserQuestion]"),
            *("### user", '3", or so'),
            *("### assistant", "[tool: ExitPlanMode]", "Weld it", "[failed] refused by the user"),
            *("### user", "not on Fridays"),
            *("### assistant", "[tool: ExitPlanMode]", "Glue it", "[tool: ExitPlanMode]", "Tape it"),
            *("[tool: Bash] cat log", "The cause is"),
        ]
    ]


def test_every_shape_of_a_codex_call_gives_its_command_its_files_and_its_failure(home):
    patch = "*** Begin Patch\n*** Update File: {}\n@@\n-unseen\n*** End Patch"
    session = Codex(git={"branch": "main", "repository_url": "https://ann:pw@git.example/ann/booster.git"}).user("Go")
    session.call("shell", json.dumps({"output": "oops", "metadata": {"exit_code": 1}}), command=["sh", "-lc", "make"])
    session.call("exec_command", "Wall time: 1\nProcess exited with code 0\nOutput:\nExit code: 9", cmd="ls")
    session.call("shell_command", "Exit code: 3\nWall time: 1\nOutput:\nno pump", command="pump")
    session.call("apply_patch", input=patch.format("a.py"))
    session.call("shell", command=["apply_patch", patch.format("b.py")], workdir="/work/rocket/sub")
    script = f'tools.exec_command({{cmd: "echo \\"hi\\""}}); tools.apply_patch({json.dumps(patch.format("c.py"))})'
    session.call("exec", input=script).call("write_stdin", chars="unseen")
    session.call("update_plan", explanation="First this", plan=[{"step": "Drain", "status": "pending"}])
    session.call("request_user_input", json.dumps({"answers": {"seal": {"answers": ["Rubber"]}}}), questions=QUESTIONS)
    secret = [{"question": "PIN?", "isSecret": True}]
    session.call("request_user_input", json.dumps({"answers": {"pin": {"answers": ["unseen"]}}}), questions=secret)
    session.user("<user_shell_command>\n<command>\npwd\n</command>\n<result>unseen</result>\n</user_shell_command>")
    assert skips(mine(home, "codex", {"a.jsonl": session})) == {"answer that was asked for as a secret": 1}
    assert spoken(home) == [
        [
            *("### user", "Go", "[branch: main]", "### assistant"),
            *("[tool: shell] make", "[failed] Exit code 1 \\n oops", "[tool: exec_command] ls"),
            *("[tool: shell_command] pump", "[failed] Exit code 3 \\n no pump"),
            *("[tool: apply_patch] a.py, b.py", '[tool: exec] echo "hi"', "[tool: apply_patch] c.py"),
            *("[tool: write_stdin]", "[tool: update_plan]", "First this", "- Drain"),
            *("[tool: request_user_input]", *ASKED, "### user", "Rubber"),
            *("### assistant", "[tool: request_user_input]", "PIN?", "### user", "[tool: shell] pwd"),
        ]
    ]
    (document,) = documents(home)
    assert document["project"] == "booster"
    assert {value for kind, value in document["activity"] if kind == "edited"} == {"a.py", "sub/b.py", "c.py"}


def test_pi_keeps_the_work_and_a_skills_command_but_not_its_text(home):
    skill = '<skill name="lint" location="/skills/lint.md">\nunseen\n</skill>\n\nthe pump'
    session = Pi().message("user", content=skill).call("edit", "No match", True, path="pump.py")
    session.call("question", "Rubber", **QUESTIONS[0]).message("bashExecution", command="make", exitCode=2, output="no")
    session.entry("usage", tokens=7).entry("context_edit", text="unseen").entry("session_info", name="Pump work")
    session.message("user", content="<skill> is a tag")
    assert not mine(home, "pi", {"a.jsonl": session})["skipped"]
    assert spoken(home) == [
        [
            *("### user", "/skill:lint the pump", "### assistant", "[tool: edit] pump.py", "[failed] No match"),
            *("[tool: question]", *ASKED, "### user", "Rubber", "[tool: bash] make", "[failed] Exit code 2 \\n no"),
        ],
        ["### user", "<skill> is a tag"],
    ]
    assert documents(home)[-1]["thread_title"] == "Pump work"


def test_opencode_keeps_the_work_the_answers_and_the_refusals(home):
    refusal = "The user rejected permission to use this specific tool call with the following feedback: use cork"
    parts = [
        opencode_call("bash", {"command": "make"}, output="no", metadata={"exit": 2}),
        "So I ask.",
        opencode_call("question", {"questions": QUESTIONS}, metadata={"answers": [["Rubber"]]}),
        opencode_call("edit", {"filePath": "/work/rocket/a.py"}, status="error", error=refusal),
    ]
    mine(home, "opencode", {"a.json": opencode({1: ["user", "Go"], 2: ["assistant", *parts]}, title="Seals")})
    assert spoken(home) == [
        [
            *("### user", "Go", "### assistant", "[tool: bash] make", "[failed] Exit code 2 \\n no", "So I ask."),
            *("[tool: question]", *ASKED, "### user", "Rubber", "### assistant", "[tool: edit] /work/rocket/a.py"),
            *("[failed] refused by the user", "### user", "use cork"),
        ]
    ]
    assert [(document["thread"], document["thread_title"]) for document in documents(home)] == [("ses_1", "Seals")]


def test_a_session_is_one_ordered_thread_whose_title_may_come_late(home):
    session = Claude().user("one", timestamp="2026-03-01T12:00:00Z").user("two, by a clock that went back")
    subagent = Claude(isSidechain=True, uuid="agent-1", agentId="a").user("three", timestamp="2026-03-01T13:00:00Z")
    mine(home, "claude", {"a.jsonl": session, "a/subagents/agent-a.jsonl": subagent})
    filed = documents(home)
    assert [document["title"][:3] for document in filed] == ["one", "two", "thr"]
    assert {(document["thread"], document["thread_title"]) for document in filed} == {("s1", None)}

    session.raw(type="custom-title", customTitle="Mine").raw(type="ai-title", aiTitle="The agent's")
    assert mine(home, "claude", {"a.jsonl": session})["created"] == 0
    assert documents(home)[1]["thread_title"] == "Mine"
    for prompt in ("four", "five"):
        mine(home, "claude", {"a.jsonl": session.user(prompt)})
    assert [document["thread_title"] for document in documents(home)] == [None, "Mine", "Mine", "Mine", None]
    assert home.mine("claude", home.path / "claude", full=True)["documents"] == 0


def test_an_unknown_record_is_counted_only_if_it_holds_speech(home):
    session = Claude().user("Go")
    session.raw(type="api-request-blob", text="a copy of a prompt").raw(type="meter", sessionId="s1", tokens={"in": 7})
    session.raw(type="dictation", content=[{"text": "Stop"}]).raw(type="memo", said="we should use cork")
    assert skips(mine(home, "claude", {"a.jsonl": session})) == {
        "unknown record type dictation": 1,
        "unknown record type memo": 1,
    }


def test_only_what_was_typed_is_a_codex_prompt(home):
    session = Codex().user("<recommended_plugins>unseen</recommended_plugins>\n<hook_prompt a=1>unseen</hook_prompt>")
    session.user("# AGENTS.md instructions for /work\n\n<INSTRUCTIONS>unseen</INSTRUCTIONS>", "Go").assistant("Gone")
    typed = ["# AGENTS.md instructions are stale", "<environment_context> is what?", "<image> tags need alt text"]
    for text in typed:
        session.user(text)
    session.user("unseen", "<goal_context>typed</goal_context>", labels=["skills.body", "user.text"])
    session.user("<new_thing>unseen</new_thing>").assistant("Going on")
    session.user("<my_task>weld</my_task>").event("user_message", message="<my_task>weld</my_task>")
    session.add("token_usage_record", tokens=7)
    review = Codex("session-2", source={"subagent": {"other": "guardian"}}).user("unseen").assistant("unseen")
    result = mine(home, "codex", {"a.jsonl": session, "b.jsonl": review})
    assert skips(result) == {"unknown envelope new_thing": 1, "approval review of another session": 1}
    titles = ["Go", *typed, "<goal_context>typed</goal_context>", "Going on", "<my_task>weld</my_task>"]
    assert [document["title"] for document in documents(home)] == titles
    assert "unseen" not in "".join(home.texts(historical=True))
