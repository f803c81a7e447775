"""The suite notices a document that vanishes, and a thread, an activity or a workspace that is malformed."""

import json

import pytest

from memcastle.config.load import load_config
from memcastle_conformance import check_source
from support.home import source_files

READS = '[permissions.filesystem]\nread = ["locator"]\n'
SYNC = """
def acquire(self, run):
    return folders.sync(run, run.request.locator)
"""


@pytest.fixture
def check(home):
    def check(methods, steps=(), **flags):
        case = {"name": "one", "locator": "in", "steps": list(steps)}
        files = {"fixtures/one/case.json": json.dumps(case), "fixtures/one/in/a": "kept", "fixtures/one/in/b": "other"}
        folder = home.write(files | source_files(manifest=READS, methods=methods))
        return check_source(folder, config=load_config(environ=home.environ), **flags).by_check()

    return check


@pytest.mark.parametrize(
    ("answer", "status"),
    [('Document(" \\n")', "failed"), ('Document("\\x1b[0m")', "failed"), ('Skip(raw.id, "dull")', "passed")],
)
def test_a_document_with_text_needs_a_drawer_or_a_skip(check, answer, status):
    normalize = f'def normalize(self, raw):\n    return {answer} if raw.body == "other" else Document(raw.body)'
    outcome = check(SYNC + normalize)["no-loss"]
    assert outcome.status == status
    assert outcome.detail.endswith("a skip: b") == (status == "failed")


@pytest.mark.parametrize(
    ("items", "status"),
    [
        ('Raw("two", "", {"title": "All in the title"})', "failed"),
        ('Raw("two", "", {"title": "All in the title"}), Skip("two", "no body")', "passed"),
        ('Raw("two", "", {"occurred_at": "2026-03-01T09:00:00Z"})', "passed"),
    ],
)
def test_words_in_the_metadata_are_text_too(check, items, status):
    assert check(f'def acquire(self, run):\n    return [Raw("one", "text"), {items}]')["no-loss"].status == status


def test_emptying_a_filed_document_is_no_loss(check):
    steps = [{"description": "empty it", "write": {"in/b": ""}}]
    assert check(SYNC + "def normalize(self, raw):\n    return Document(raw.body)", steps)["no-loss"].status == "passed"


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ('thread=Thread("", "A title")', "thread.id"),
        ('thread=Thread("t", place=1.5)', "thread.place"),
        ('activity=Activity(commands="ls")', "activity.commands"),
    ],
)
def test_a_malformed_field_is_named(check, fields, named):
    outcome = check(f"def normalize(self, raw):\n    return Document(raw.body, {fields})")["threads"]
    assert outcome.status == "failed"
    assert f"one has a wrong `{named}`" in outcome.detail


WELL_FORMED = """
def normalize(self, raw):
    return Document(
        raw.body,
        thread=Thread("s1", "Fixing the pump", 3),
        activity=Activity(edited=["/gone/rocket/pump.py"], commands=["make"]),
        workspace=Workspace("/gone/rocket", "https://git.example/acme/rocket.git"),
    )
"""


def test_update_writes_them_into_the_case(home, check):
    assert check(WELL_FORMED, update=True)["threads"].status == "passed"
    (document,) = json.loads((home.path / "project/fixtures/one/case.json").read_text())["documents"]
    assert document["thread"] == {"id": "s1", "title": "Fixing the pump", "place": 3}
    assert document["activity"] == {"edited": ["/gone/rocket/pump.py"], "commands": ["make"]}


def test_source_run_shows_them_as_the_host_would_file_them(home):
    methods = WELL_FORMED + 'def acquire(self, run):\n    return [Raw("one", "text"), Raw("blank", " ")]'
    shown = home.json("source", "run", home.write(source_files(methods=methods)), "--json")
    (document,) = shown["documents"]
    assert document["thread"] == {"id": "s1", "title": "Fixing the pump", "place": 3}
    assert document["activity"] == [["edited", "pump.py"], ["command", "make"]]
    assert (document["workspace"]["folder"], document["project"]) == ("/gone/rocket", "rocket")
    assert [(skip["item"], skip["reason"]) for skip in shown["skipped"]] == [("blank", "no text")]
