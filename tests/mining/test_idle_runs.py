"""A run that finds nothing changed does not start its source, and still ends as one that does."""

import json
import os
import random
import shutil
import subprocess
import sys
import time
from contextlib import suppress

import pytest

from memcastle.model import limits
from memcastle.model.errors import Conflict, NotFound
from memcastle.palace.sql.runs import SqlRuns
from memcastle.services.mining import idle_runs
from support.backends import use_shelf
from support.home import Listener, fails, skips
from support.hooks import Agent
from support.prose import fake_key
from support.pruning import IN_2020, prune
from support.snapshots import snapshot
from support.transcripts import Claude

NOT_STARTED = "nothing has changed since the last run, so the source was not started"
FILES = {
    "a.md": "The valve sticks.",
    "docs/b.md": "Oil it.",
    "docs/c.md": "Or not.",
    "logo.png": b"\x89PNG",
    "blank": "",
}
DETERMINISTIC = '[capabilities]\ndeterministic = true\n[permissions.filesystem]\nread = ["locator"]\n'


class Place:
    """A folder that is mined again and again, with the options and flags that are in force."""

    def __init__(self, home, source, root):
        self.home, self.source, self.root = home, source, root
        self.options, self.flags = {}, {}
        self.was_started = True

    def mine(self, **flags):
        """Mine once the files have settled, and return all that the user can see of the run."""
        time.sleep(0.025)
        listener = Listener()
        castle = self.home.castle
        job = castle.mine(self.source, self.root, self.options, observer=listener, **self.flags | flags)
        self.was_started = NOT_STARTED not in listener.lines
        mined = [source.to_json() for source in castle.sources.mined()]
        for source in mined:
            source["last_job"] = source["last_job"] == job.id
            source["last_run_at"] = source["last_job"] and source["last_run_at"] > job.to_json()["created_at"]
        last_run = (castle.sources.show(self.source).last_run or {}) | {"at": None}
        said = [line for line in listener.lines if line != NOT_STARTED and not line.startswith("Compiling")]
        self.home.close()
        return {**job.result, "job": (job.status, job.kind, job.progress), "said": said, "status": (mined, last_run)}

    def settle(self):
        """Mine until a run is remembered."""
        for _ in range(3):
            self.mine()
            if self.records():
                return
        raise AssertionError("no run was remembered")

    def records(self):
        folder = self.home.castle.config.folders.cache / "idle-runs"
        return [path for path in folder.glob("[!.]*") if str(self.root).encode() in read_if_there(path)]

    def check(self):
        """Mine. If that took the short cut, a run that takes none must give the same, and have nothing to do."""
        outcome = self.mine()
        if self.was_started:
            return False
        before = list(self.home.castle.export(include_historical=True))
        for record in self.records():
            record.unlink()
        assert self.mine() == outcome and self.was_started
        assert without_runs(self.home.castle.export(include_historical=True)) == without_runs(before)
        return True


def read_if_there(path):
    try:
        return path.read_bytes()
    except FileNotFoundError:  # Tests that run side by side share the cache.
        return b""


def without_runs(export):
    _, *records = export
    return [{key: value for key, value in record.items() if not key.startswith("last_")} for record in records]


@pytest.fixture
def tree(home):
    root = home.write(FILES, "repository/project")
    (root.parent / ".git/info").mkdir(parents=True)
    return Place(home, "directory", root)


@pytest.fixture
def history(home):
    home.castle.sources.enable("claude")
    sessions = {f"{id}.jsonl": str(Claude(id).user(f"Ask {id}").assistant("Answer")) for id in ("s1", "s2")}
    return Place(home, "claude", home.write(sessions | {"other.jsonl": "{}\n"}, ".claude/projects/rocket").parent)


def test_an_unchanged_tree_is_reported_as_before_without_its_source(tree):
    tree.home.write({"paper.pdf": b"%PDF-1"}, tree.root)
    tree.settle()
    assert tree.check()
    outcome = tree.mine()
    assert (outcome["unchanged"], skips(outcome)) == (3, {"binary file": 2, "empty file": 1})
    assert "`documents` can read" in outcome["said"][0] and not tree.was_started
    for flags in ({"full": True}, {"dry_run": True}):
        tree.mine(**flags)
        assert tree.was_started


def test_the_command_loads_neither_a_sandbox_nor_pydantic_for_an_unchanged_history(history):
    history.settle()
    environ = history.home.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    status, _, said = history.home.run("mine", "claude", history.root, "-v", env=environ)
    imported = {line.rpartition("|")[2].strip() for line in said.splitlines()}
    assert status == 0 and NOT_STARTED in said
    assert imported & {"subprocess", "pydantic", "typer", "memcastle_sdk", "memcastle.mining.pages"} == set()


def test_a_disabled_source_is_refused_although_nothing_has_changed(history):
    history.settle()
    history.home.castle.sources.disable("claude")
    with fails("source::not_enabled"):
        history.mine()


def test_a_queued_job_takes_the_short_cut_too(tree):
    tree.settle()
    (record,) = tree.records()
    written_at = record.stat().st_mtime_ns
    castle = tree.home.castle
    job = castle.mine("directory", tree.root, detach=True)
    with castle.unattended().working():
        while castle.jobs.get(job.id).status != "completed":
            time.sleep(0.01)
    assert castle.jobs.get(job.id).result["unchanged"] == 3
    assert record.stat().st_mtime_ns == written_at


def test_it_waits_for_the_turn_and_finishes_an_erasure_as_any_run_does(tree, monkeypatch):
    castle = tree.home.castle
    note = castle.note("A thing to forget.").drawer
    tree.settle()
    castle = tree.home.castle
    monkeypatch.setattr(limits, "SCRUB_WAIT_SECS", 0)
    with snapshot(tree.home), fails("forget::unfinished"):
        castle.forgetting.forget(note.id)
    tree.mine()
    assert not tree.was_started and b"A thing to forget" not in tree.home.palace_bytes()

    answers = iter([False, False])
    take_turn = SqlRuns.take_turn
    monkeypatch.setattr(SqlRuns, "take_turn", lambda *arguments: next(answers, True) and take_turn(*arguments))
    assert "Another run is mining" in tree.mine()["said"][0] and tree.was_started


def test_a_warning_that_has_become_due_is_given_and_then_not_kept(history):
    history.options = {"tools": "true"}
    history.settle()
    history.home.castle.miners.set("agent", source="claude", locator=str(history.root))
    assert "lacks tools=true" in history.mine()["said"][0]
    history.home.castle.miners.remove("agent")
    assert history.mine()["said"] == []


def test_a_damaged_record_is_passed_over_and_old_ones_go(tree, monkeypatch, tmp_path):
    cache = tmp_path / "cache"
    (cache / "memcastle").mkdir(parents=True, mode=0o700)
    (cache / "memcastle/compiled").symlink_to(tree.home.castle.config.compiled_dir)
    tree.home.environ["XDG_CACHE_HOME"] = str(cache)
    tree.settle()
    (record,) = tree.records()
    for damaged in (record.read_bytes().replace(b'"unchanged": 3', b'"unchanged": 4'), b"\xff"):
        record.write_bytes(damaged)
        assert tree.mine()["unchanged"] == 3 and tree.was_started
    monkeypatch.setattr(idle_runs, "RECORDS_KEPT", 1)
    tree.options = {"since": "2000-01-01"}
    tree.mine()
    assert len(tree.records()) == 1 and not record.exists()


def test_a_forgotten_file_is_skipped_without_the_source_until_it_is_allowed_again(tree):
    tree.settle()
    (drawer,) = [drawer for drawer in tree.home.drawers() if "valve" in drawer["content"]]
    tree.home.castle.forgetting.forget(drawer["id"], document=True)
    assert skips(tree.mine())["forgotten"] == 1 and tree.was_started
    assert tree.check()
    assert b"valve" not in tree.records()[0].read_bytes()
    tree.home.castle.forgetting.undo(drawer["id"])
    assert tree.mine()["documents"] == 1


# Root may read anything, unless it gives that up.
AS_A_USER = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []


@pytest.mark.slow
@pytest.mark.skipif(AS_A_USER and not shutil.which("setpriv"), reason="root can read every file")
def test_what_may_not_be_read_is_skipped_without_the_source_until_it_may(tree):
    def mine():
        time.sleep(0.025)
        command = [*AS_A_USER, sys.executable, "-m", "memcastle", "mine", tree.root, "-v"]
        ended = subprocess.run(command, env=tree.home.environ, capture_output=True, text=True, check=True)
        result = json.loads(ended.stdout)["result"]
        return result["documents"], skips(result).get("unreadable", 0), NOT_STARTED in ended.stderr

    tree.home.write({"private/d.md": "Later."}, tree.root)
    for name in ("a.md", "private"):
        (tree.root / name).chmod(0)
    assert [mine(), mine(), mine()] == [(2, 2, False), (0, 2, False), (0, 2, True)]
    (tree.root / "private").chmod(0o700)
    assert [mine(), mine(), mine()] == [(1, 1, False), (0, 1, False), (0, 1, True)]
    (tree.root / "a.md").chmod(0o600)
    assert mine() == (1, 0, False)


def test_a_path_that_holds_a_secret_is_not_remembered(tree):
    tree.home.write({f"{fake_key('ghp_')}/logo.png": b"\x89PNG"}, tree.root)
    tree.mine()
    tree.mine()
    assert tree.records() == []


IDLE = """
def acquire(self, run):
    root = run.request.locator
    list(files.walk(root, ["docs/"]))
    {step}
    yield Unchanged()
"""


@pytest.mark.parametrize(
    ("step", "manifest", "is_remembered"),
    [
        ("files.read_text(root + '/a.md')", DETERMINISTIC, True),
        ("pass", DETERMINISTIC.replace("true", "false"), False),
        ("files.read_text(root + '/docs/b.md')", DETERMINISTIC, False),
        ("files.read_text(root + '/link')", DETERMINISTIC, False),
        ("list(files.read_texts([root + '/missing']))", DETERMINISTIC, False),
        ("yield Attempt('a'); yield Checkpoint(None)", DETERMINISTIC, False),
        ("yield Checkpoint((run.cursor or 0) + 1)", DETERMINISTIC, False),
        ("yield Raw('a', 'The same each time.')", DETERMINISTIC, False),
        ("yield Position('a', 'b')", DETERMINISTIC, False),
        ("log.info('said only with -v')", DETERMINISTIC, False),
    ],
    ids=["listed", "undeclared", "unlisted", "link", "failed", "attempt", "cursor", "document", "position", "log"],
)
def test_a_run_is_remembered_only_if_all_that_it_rests_on_can_be_checked(tree, step, manifest, is_remembered):
    (tree.root / "link").symlink_to("docs/b.md")
    tree.home.add_source(IDLE.format(step=step), manifest)
    tree.source = "tested"
    tree.mine()
    tree.mine()
    assert bool(tree.records()) == is_remembered


def test_a_deterministic_source_can_read_nothing_behind_the_hosts_back(tree):
    tree.home.add_source(IDLE.format(step="open(root + '/a.md')"), DETERMINISTIC)
    with fails("source::failed", "a.md"):
        tree.home.mine("tested", tree.root)


def test_new_code_under_the_same_version_is_run(tree):
    tree.source = "tested"
    tree.home.add_source(IDLE.format(step="pass"), DETERMINISTIC)
    tree.settle()
    tree.home.add_source(IDLE.format(step="yield Raw('new', 'text')"), DETERMINISTIC)
    assert tree.mine()["documents"] == 1


def changes_to_a_tree(place, choose):
    home = place.home

    def write(name, text):
        return lambda: home.write({name: text or f"Text {choose(range(100, 1000))}"}, place.root)

    def edit_and_keep_the_size_and_time():
        write("a.md", "")()
        os.utime(place.root / "a.md", (IN_2020, IN_2020))

    def toggle(name, text):
        def change():
            path = place.root / name
            path.unlink() if path.exists() else path.write_text(text)

        return change

    def move():
        old = place.root
        place.root = old.rename(old.with_name(old.name + "x"))
        home.castle.move(old, place.root, yes=True)

    return [
        write("docs/b.md", ""),
        write("new/deep/d.md", ""),
        write("blank", ""),
        edit_and_keep_the_size_and_time,
        toggle("e.md", "It comes and goes."),
        toggle(".gitignore", "c.md"),
        toggle("../.gitignore", "b.md"),
        toggle("../.git/info/exclude", "d.md"),
        toggle(".memcastle.toml", 'name = "renamed"'),
        lambda: home.mine(place.root / "docs", wing="taken"),
        lambda: place.options.update(exclude=choose(["docs/**", "*.png"])),
        move,
    ]


def changes_to_a_history(place, choose):
    home = place.home
    session = Claude("s1").user("Ask s1").assistant("Answer")

    def grow():
        home.write({"rocket/s1.jsonl": str(session.user(f"More {choose(range(1000))}").assistant("So"))}, place.root)

    def grow_and_run_the_hook():
        grow()
        Agent(home).mine(str(place.root / "rocket/s1.jsonl"))

    return [
        grow,
        grow_and_run_the_hook,
        lambda: home.write({"rocket/other.jsonl": str(Claude("s3").user("At last"))}, place.root),
        lambda: home.write({"new/fork.jsonl": str(session.fork("fork").user("Aside"))}, place.root),
        lambda: home.mine("claude", place.root / "rocket", {"tools": "true"}),
        lambda: place.options.update(activity=choose(["true", "false"])),
    ]


def changes_to_the_palace(place, choose):
    home = place.home
    backup = home.path / "backup"

    def forget_and_undo():
        target = choose(home.drawers())["id"]
        home.castle.forgetting.forget(target, document=True)
        place.check()
        home.castle.forgetting.undo(target)

    def prune_and_undo():
        prune(home, older_than="2026-04")
        place.check()
        home.castle.pruning.undo()

    def restore_the_last_backup():
        home.close()
        if home.palace.exists():
            newer = shutil.copytree(home.palace, home.path / "newer")
            if backup.exists():
                shutil.rmtree(home.palace)
                backup.rename(home.palace)
            newer.rename(backup)

    def import_into_an_empty_palace():
        export = list(home.castle.export(include_historical=True))
        home.close()
        shutil.rmtree(home.palace, ignore_errors=True)
        home.castle.import_(export)

    return [
        forget_and_undo,
        prune_and_undo,
        restore_the_last_backup,
        restore_the_last_backup,
        import_into_an_empty_palace,
        lambda: home.castle.wings.delete(choose(home.castle.wings.list()).name),
        lambda: home.castle.repair(apply=True, redact=True),
        lambda: home.castle.reconcile(place.source, place.root),
        lambda: home.set(chunk_chars=choose([1000, 1500])),
        lambda: place.flags.update(wing=choose(["east", "west"])),
        lambda: place.options.update(since=choose(["2000-01-01", "2001-01-01"])),
    ]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("origin", "backend"), [("tree", "sqlite"), ("history", "sqlite"), ("tree", "postgresql"), ("history", "shelf")]
)
def test_no_change_is_ever_hidden(request, home, monkeypatch, origin, backend):
    """Make each kind of change, in a seeded order, while a run is remembered. Other seeds are MEMCASTLE_TEST_FUZZ's."""
    if backend == "postgresql":
        request.getfixturevalue("team_url")
    elif backend == "shelf":
        use_shelf(home, monkeypatch)
    place = request.getfixturevalue(origin)
    rounds = int(os.environ.get("MEMCASTLE_TEST_FUZZ", "1"))
    seeded = random.Random(f"{origin} {backend} {rounds}")
    of_the_origin = changes_to_a_tree if origin == "tree" else changes_to_a_history
    changes = (of_the_origin(place, seeded.choice) + changes_to_the_palace(place, seeded.choice)) * rounds
    seeded.shuffle(changes)
    if backend != "sqlite":
        del changes[8 * rounds :]
    place.settle()
    for change in changes:
        # There may be nothing to change, and a backend of version 1 can neither prune nor move.
        with suppress(NotFound, Conflict) if backend == "shelf" else suppress(NotFound):
            change()
        if not place.check():
            place.mine()
    place.settle()
    assert place.check()
