"""Threads and activity are stored for any source, and a forgotten thread stays forgotten."""

import json

import pytest

from support.home import fails, skips

SESSION = "3f2b8c1e-7a4d-4e0b-9c55-0d1e2f3a4b5c"
TOKEN = "ghp_" + "aB3dE5gH7jK9mN1pQ3sT5vX7zA9cE1gI3kM5"
SOURCE = """
def acquire(self, run):
    import json
    for id, fields in json.loads(run.request.options["documents"]).items():
        yield Raw(id, fields.pop("text", id), fields)
def normalize(self, raw):
    from memcastle_sdk import Activity, Link, Thread
    fields = dict(raw.metadata, links=[Link(*link) for link in raw.metadata.get("links", [])])
    for key, kind in (("thread", Thread), ("activity", Activity)):
        if key in fields:
            fields[key] = kind(**fields[key])
    return Document(raw.body, **fields)
"""


@pytest.fixture
def file(home):
    home.add_source(SOURCE, '[options.documents]\ndescription = "What to file"')
    return lambda **documents: home.mine("tested", None, {"documents": json.dumps(documents)})


def documents(home):
    return {line["id"]: line for line in home.castle.export(include_historical=True) if line["type"] == "document"}


def exchange(session=SESSION, path="/logs/one.jsonl", **more):
    return {"kind": "transcript", "uri": path, "thread": {"id": session, "title": "Mend the zeppelin"}, **more}


def comment(number):
    url = f"https://git.example/acme/rocket/issues/{number}#comment"
    return {"uri": url, "title": "On: the zeppelin sinks", "links": [["child-of", f"issue{number}"]]}


def issue(number):
    return {"uri": f"https://git.example/acme/rocket/issues/{number}"}


def test_a_source_that_names_no_thread_gets_one_by_session_or_parent(home, file):
    said = {"kind": "transcript", "metadata": {"session_id": "s"}, "occurred_at": "1970-01-01T00:00:02Z"}
    file(said=said, reply=comment(1), alone={"metadata": {"session_id": "s"}})
    places = {id: (line["thread"], line["place"]) for id, line in documents(home).items()}
    assert places == {"said": ("s", 2000), "reply": ("issue1", 0), "alone": ("alone", 0)}


@pytest.mark.parametrize("thread", [{"id": 7}, {"id": "x" * 2001}, {"id": "a", "place": -1}, {"id": "a", "place": 0.5}])
def test_a_bad_thread_costs_only_its_document(home, file, thread):
    assert skips(file(bad={"thread": thread}, good={})) == {"invalid document": 1}
    assert home.texts() == ["good"]


def test_a_markdown_export_has_each_thread_in_order_if_asked(home, file):
    late, early = (comment(1) | {"occurred_at": f"2026-0{month}-01T00:00:00Z"} for month in (2, 1))
    file(a=late, b=early, issue1=issue(1) | {"title": "Sinking"}, issue2=issue(2))
    assert home.json("export", "--format", "markdown", "documents")["files"] == 4
    assert home.json("export", "--format", "markdown", "threads", "--by-thread")["files"] == 2
    heading = "## On: the zeppelin sinks"
    text = (home.path / "threads/tests/things/Sinking.md").read_text()
    assert text.endswith(f"---\n\nissue1\n\n{heading}\n\nb\n\n{heading}\n\na")


def test_a_document_without_text_is_counted(file):
    assert skips(file(blank={"text": " "})) == {"no text": 1}


def test_activity_and_titles_are_redacted_now_or_by_a_repair(home, file):
    secret = {"thread": {"id": "s", "title": f"Use {TOKEN}"}, "activity": {"commands": [f"gh --token {TOKEN}", "ls"]}}
    file(now=secret)
    home.set(redact="false")
    file(later=secret)
    assert TOKEN not in json.dumps(documents(home)["now"])
    assert TOKEN in documents(home)["later"]["activity"][0][1]
    home.castle.repair(apply=True, redact=True)
    assert documents(home)["later"]["activity"] == documents(home)["now"]["activity"]
    assert TOKEN not in json.dumps(documents(home))


@pytest.mark.usefixtures("either_backend")
@pytest.mark.parametrize("target", [SESSION.upper(), "/logs/one.jsonl"])
def test_a_forgotten_session_stays_forgotten_when_it_goes_on_even_in_a_copy(home, file, target):
    other = exchange("other", "/logs/two.jsonl", text="other")
    file(first=exchange(activity={"commands": ["inflate --blimp"]}), other=other)
    assert home.json("forget", target, "--yes")["documents"] == 1
    assert "blimp" not in json.dumps(documents(home))
    assert skips(file(second=exchange(), third=exchange(path="/copy.jsonl"))) == {"forgotten": 2}
    assert home.texts() == ["other"]
    home.json("forget", target, "--undo")
    file(first=exchange(), second=exchange())
    assert home.texts() == ["first", "other", "second"]


def test_an_import_does_not_continue_a_forgotten_session(home, file, tmp_path):
    file(first=exchange(), second=exchange(), other=exchange("other", "/logs/two.jsonl"))
    elsewhere = list(home.castle.export())
    home.environ["MEMCASTLE_PALACE_PATH"] = str(tmp_path / "palace")
    file(first=exchange())
    home.castle.forgetting.forget(SESSION)
    assert any("forgotten here" in warning for warning in home.castle.import_(elsewhere).warnings)
    assert home.texts() == ["other"]


@pytest.mark.usefixtures("either_backend")
@pytest.mark.parametrize("target", [SESSION, "/logs"])
def test_a_session_whose_text_is_gone_can_still_be_closed(home, file, target):
    file(first=exchange())
    home.castle.forgetting.forget(home.drawers()[0]["id"])
    home.castle.forgetting.forget(target)
    assert skips(file(second=exchange())) == {"forgotten": 1}
    with fails("forget::not_found"):
        home.castle.forgetting.forget(target)


def test_a_forgotten_folder_takes_no_new_transcript_but_a_forgotten_source_does(home, file):
    file(a=exchange("a", "/logs/private/a.jsonl"), b=exchange("b", "/logs/b.jsonl"))
    home.castle.forgetting.forget("/logs/private")
    home.castle.forgetting.forget("tested")
    new = {"c": exchange("c", "/logs/private/c.jsonl"), "d": exchange("d", "/logs/private-not/d.jsonl")}
    file(**new, b2=exchange("b", "/logs/b.jsonl"))
    assert home.texts() == ["d"]


def test_a_session_goes_on_after_its_only_drawer_is_forgotten_but_without_its_title(home, file):
    file(first=exchange())
    home.castle.forgetting.forget(home.drawers()[0]["id"])
    file(second=exchange())
    assert home.texts() == ["second"]
    assert "zeppelin" not in json.dumps(documents(home))


@pytest.mark.parametrize("target", ["Acme/Rocket#1", "https://git.example/acme/rocket/issues/1"])
def test_an_issue_is_forgotten_with_its_later_comments(home, file, target):
    file(issue1=issue(1), reply=comment(1), issue12=issue(12))
    assert home.castle.forgetting.forget(target).documents == 2
    file(later=comment(1), elsewhere=comment(12))
    assert home.texts() == ["elsewhere", "issue12"]


def test_forgetting_a_comment_leaves_its_thread_open(home, file):
    file(issue1=issue(1), reply=comment(1))
    home.castle.forgetting.forget(comment(1)["uri"])
    file(later=comment(1))
    assert home.texts() == ["issue1", "later"]


@pytest.mark.usefixtures("either_backend")
def test_the_title_of_a_partly_forgotten_issue_is_left_nowhere(home, github):
    home.set(chunk_chars=200)
    repository = github.repository("acme/rocket")
    long_issue = repository.issue("The zeppelin sinks", "\n\n".join(f"Step {n} of the repair. " * 6 for n in range(4)))
    repository.comment(long_issue, "Patch it.")
    home.mine("github", "acme/rocket")
    home.castle.forgetting.forget(next(drawer["id"] for drawer in home.drawers() if "zeppelin" in drawer["content"]))
    for _ in range(2):
        assert "zeppelin" not in json.dumps(list(home.castle.export(include_historical=True)))
        home.mine("github", "acme/rocket", full=True)
    assert "Patch it." in home.texts()


def test_comments_keep_no_quotation_of_a_forgotten_opening(home, file):
    file(issue1=issue(1) | {"text": "the zeppelin sinks"}, reply=comment(1))
    home.castle.forgetting.forget(next(drawer["id"] for drawer in home.drawers() if "sinks" in drawer["content"]))
    file(later=comment(1))
    assert (home.texts(), list(home.castle.search("zeppelin"))) == (["later", "reply"], [])
    assert "zeppelin" not in json.dumps(documents(home))


@pytest.mark.usefixtures("either_backend")
def test_a_project_is_forgotten_with_its_notes_but_only_when_it_is_called_one(home, file):
    file(first=exchange(project="Kiln"), kept={"project": "loom"}, apart={"project": "kiln", "uri": "/apart"})
    home.castle.forgetting.forget("/apart")
    home.castle.note("A note.", folder=home.write({}, "kiln"))
    (home.path / "kiln").rmdir()
    assert "--project" in home.error("forget", "kiln", "--yes")["help"]
    assert home.json("forget", "--project", "kiln", "--yes")["drawers"] == 2
    file(first=exchange(project="renamed"), second=exchange(project="renamed"))
    assert home.texts(historical=True) == ["kept"]
    assert home.json("forget", "--project", "KILN", "--undo")["documents"] == 1
    with fails("forget::not_found"):
        home.castle.forgetting.forget("nothing", project=True)
