"""Each check has a source that fails it and no other."""

import json
import textwrap

import pytest

from memcastle.config.load import load_config
from memcastle_conformance import check_source
from memcastle_conformance.checks import CHECKS
from support.home import MANIFEST

PERMISSIONS = """
[capabilities]
incremental = true
[permissions.filesystem]
read = ["locator"]
[permissions.http]
base_url = "https://api.example.invalid"
"""

# It mines a folder and one URL. Some faults can be had only by undoing what the SDK sees to.
SOUND = """
import os, random
from dataclasses import replace
from memcastle_sdk import *
from memcastle_sdk import filed, files, folders, http, process
from memcastle_sdk._runtime import exports, paging, records

class Sound:
    def identify(self, request):
        return Identity(request.locator, "things", "wing", "room")
    def acquire(self, run):
        yield from self.remote(run)
        yield from self.local(run)
    def remote(self, run):
        return filed.only_changed([Raw("remote", http.get("/text").json())])
    def local(self, run):
        return folders.sync(run, run.request.locator)
    def normalize(self, raw):
        return Document(raw.body, boundaries=[2], thread=Thread("all"))

class Faulty(Sound, Source):
"""

FAULTS = {
    "documents": """
        def normalize(self, raw):
            return Document(raw.body.replace("remote", "wrong"), boundaries=[2])
    """,
    "identity": """
        def identify(self, request):
            return Identity(os.urandom(8).hex(), "things", "wing", "room")
    """,
    "options": """
        def read(record, original=records.read_request):
            record.options = []
            return original(record)
        records.read_request = read
    """,
    "paging": """
        def next_page(pager, most, size, original=paging.Pager.next_page):
            return original(pager, 3 if most == 2 else most, size)
        paging.Pager.next_page = next_page
    """,
    "resume": """
        def acquire(self, run):
            if run.cursor != "under way":
                items = list(Sound.acquire(self, run))
                yield from [Checkpoint("under way"), *items, Checkpoint("done")]
    """,
    "foreign-cursor": """
        exports.read_cursor = lambda owner, text: None
    """,
    "second-run": """
        def acquire(self, run):
            yield from [Raw("remote", "remote text")] if run.cursor else []
            yield from Sound.acquire(self, run)
            yield Checkpoint(True)
    """,
    "checkpoints": """
        def local(self, run):
            http.get("/text")
            items = Sound.local(self, run)
            return filed.only_changed(replace(item, state="") if isinstance(item, Raw) else item for item in items)
    """,
    "cuts": """
        def chunk(self, document, max_chars):
            return [len(document.text) + 1]
    """,
    "mine": """
        def in_pairs(miner, batch, original=exports.Miner.normalize):
            return original(miner, batch[::-1] if len(batch) == 2 and batch[0].id == "remote" else batch)
        exports.Miner.normalize = in_pairs
    """,
    "tasks": """
        def remote(self, run):
            self.text = http.get("/text").json()
            yield Task(None)
        def run_task(self, run, value):
            return filed.only_changed([Raw("remote", getattr(self, "text", "left in another instance"))])
    """,
    "pure": """
        calls = 0
        def normalize(self, raw):
            self.calls += 1
            return Document(raw.body, boundaries=[2], thread=Thread("all"), metadata={"number": self.calls})
    """,
    "faults": """
        def remote(self, run):
            if not run.cursor:
                try:
                    yield from Sound.remote(self, run)
                except SourceError:
                    pass
            yield Checkpoint(True)
    """,
    "revisions": """
        def local(self, run):
            for item in Sound.local(self, run):
                if isinstance(item, Raw):
                    item.revision = item.metadata["modified"]
                yield item
    """,
    "steps": """
        def local(self, run):
            return (item for item in Sound.local(self, run) if not isinstance(item, Removed))
    """,
    "full": """
        def local(self, run):
            return Sound.local(self, replace(run, full=False))
    """,
    "no-loss": """
        def normalize(self, raw):
            return Document("") if raw.id.endswith("/d") else Sound.normalize(self, raw)
    """,
    "threads": """
        def normalize(self, raw):
            return Document(raw.body, boundaries=[2], thread=Thread("all"), workspace=Workspace(""))
    """,
    "permissions": """
        def identify(self, request):
            try:
                process.run("ls")
            except HostError:
                return Sound.identify(self, request)
    """,
}

WITH_A_TASK = """
    def remote(self, run):
        yield Task(http.get("/text").json())
    def run_task(self, run, text):
        return filed.only_changed([Raw("remote", text)])
"""

STEPS = [{"description": "change things", "write": {"in/a": "edited", "in/d": "added"}, "delete": ["in/b"]}]


@pytest.fixture
def check(home):
    exchanges = [
        {"request": {"step": step, "method": "GET", "url": "/text"}, "reply": {"status": 200, "json": "remote text"}}
        for step in (0, 1)
    ]
    files = {f"fixtures/one/in/{name}": f"text of {name}" for name in "abc"}
    files["fixtures/one/case.json"] = json.dumps({"name": "one", "locator": "in", "steps": STEPS})
    files["fixtures/one/recording.json"] = json.dumps({"exchanges": exchanges})

    def check(methods="pass", permissions=PERMISSIONS, **flags):
        source = SOUND + textwrap.indent(textwrap.dedent(methods), "    ")
        manifest = MANIFEST.format(name="faulty", version="1.0.0") + permissions
        folder = home.write({"source.py": source, "memcastle-source.toml": manifest})
        return check_source(folder, config=load_config(environ=home.environ), **flags)

    home.write(files)
    return check


def having(report, status):
    return [name for name, outcome in report.by_check().items() if outcome.status == status]


def test_every_check_has_a_faulty_source():
    assert [*FAULTS] == [each.name for each in CHECKS]


def test_the_sound_source_passes_every_check_once_its_case_is_written(check):
    assert having(check(), "skipped") == ["documents", "tasks", "steps"]
    check(update=True)
    report = check(WITH_A_TASK)
    assert (having(report, "passed"), report.warnings) == ([*FAULTS], [])


@pytest.mark.parametrize("name", FAULTS)
def test_a_faulty_source_fails_its_check_and_no_other(home, check, name):
    check(update=True)
    if name in ("documents", "no-loss"):  # A step that lists no documents leaves them to this check alone.
        path = home.path / "project/fixtures/one/case.json"
        path.write_text(json.dumps(json.loads(path.read_text()) | {"steps": STEPS}))
    report = check(FAULTS[name])
    assert having(report, "failed") == [name]
    assert all(report.by_check()[name].to_json()[key] for key in ("rule", "detail", "fix"))


def test_io_in_normalize_and_a_revision_that_never_changes_are_caught_too(check):
    reads = "def normalize(self, raw):\n    list(files.read_texts([raw.id]))\n    return Document(raw.body)"
    assert having(check(reads), "failed") == ["pure"]
    constant = FAULTS["revisions"].replace('item.metadata["modified"]', '"1"')
    assert "its revision did not" in check(constant).by_check()["revisions"].detail


def test_an_unused_permission_is_a_warning(check):
    report = check(permissions=PERMISSIONS + '[permissions]\nprocess = ["ls"]')
    assert (report.passed, report.warnings) == (True, ["no case ran ls: drop it from `process`"])


def test_a_request_that_was_not_recorded_says_to_record(check):
    outcome = check("def remote(self, run):\n    return http.get('/other')").by_check()["documents"]
    assert (outcome.status, outcome.fix) == ("failed", "Record the case again, with --record.")
