"""What a command says of a source, a miner or an empty answer is true."""

import json

import pytest

from memcastle import Observer
from support.clients import ok
from support.registry import agree


@pytest.fixture
def installed(home, publisher):
    """`demo` 1.1.0, from a registry that has 1.0.0 too."""
    publisher.publish("1.0.0")
    publisher.publish("1.1.0")
    home.castle.registries.add(str(publisher.site), [publisher.key])
    home.castle.packages.install("demo", consent=agree, enable=True)


def who_says_withdrawn(home):
    """Return the commands that mention a withdrawal, in their answer or beside it."""
    commands = [("source", "show", "demo"), ("doctor",), ("mine", "demo")]
    outputs = {words[0]: "".join(home.run(*words)[1:]) for words in commands}
    return [name for name, output in outputs.items() if "withdrawn" in output or '"yanked": true' in output]


def test_a_yanked_version_is_not_up_to_date_and_every_command_says_so(home, publisher, installed):
    assert who_says_withdrawn(home) == []
    publisher.renew(yank=["demo@1.1.0"])
    status, shown = home.terminal("source", "update")
    assert status == 0 and "withdrawn" in shown and "up to date" not in shown
    assert who_says_withdrawn(home) == ["source", "doctor", "mine"]
    assert "withdrawn this version" in home.terminal("source", "show", "demo")[1]

    assert home.json("source", "install", "demo", "--yes")["source"]["version"] == "1.0.0"
    assert who_says_withdrawn(home) == []
    assert home.json("source", "update")[0]["status"] == "current"


def test_any_look_at_a_registry_learns_of_a_withdrawal(home, publisher, installed, daemon):
    publisher.renew(yank=["demo@1.1.0", "demo@1.0.0"])
    home.json("source", "search")
    assert home.json("source", "show", "demo")["yanked"] is True
    assert ok(daemon().api.get("/source-packages/demo"))["yanked"] is True


def test_a_miner_counts_the_same_run_that_was_made_before_it_was_saved(home):
    folder = home.write({"a.md": "the valve", "b.txt": "the pump"})
    castle = home.castle
    job = castle.mine("directory", folder)
    castle.keep_fresh("directory", folder, watch=True)
    castle.miners.set("other", source="directory", locator=str(folder), options={"include": "*.md"})
    same, other = castle.miners.list()
    assert (same.last_run_at, same.documents) == (job.completed_at, 2)
    assert (other.last_run_at, other.documents) == (None, 0)
    (problem,) = castle.status().problems
    assert "last completed" in problem.summary


@pytest.mark.parametrize("command", ["mine", "reconcile"])
def test_a_source_is_said_to_be_off_before_its_files_are_looked_for(home, command):
    assert "enable claude" in home.error(command, "claude")["help"]
    home.json("source", "enable", "claude")
    assert "found nothing" in home.error(command, "claude")["error"]


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["--project", "exmaple"], "there is no project 'exmaple'. Did you mean `example`?"),
        (["--wing", "exmaple"], "there is no wing 'exmaple'. Did you mean `example`?"),
        (["--room", "nowhere"], "there is no room 'nowhere'."),
        (["--source", "directroy"], "with the source 'directroy'. Did you mean `directory`?"),
        (["--tag", "tood"], "no drawer has the tag 'tood'."),
        (["--where", "state=opne"], "no drawer has the metadata 'state=opne'."),
    ],
    ids=lambda value: value[0] if isinstance(value, list) else "",
)
def test_a_filter_that_nothing_passes_is_named(home, flags, expected):
    home.mine(home.write({"a.md": "the valve"}, "example"))
    status, answer, said = home.run("search", "valve", *flags)
    assert (status, json.loads(answer)) == (0, [])
    assert expected in said


def test_a_filter_that_exists_is_not_blamed_and_every_caller_hears_of_one_that_does_not(home, either_backend):
    home.mine(home.write({"a.md": "the valve"}, "example"))
    castle = home.castle
    assert castle.search("pump", project="Example", source="directory", wing="example").notices == []
    assert "no project 'exmaple'" in castle.search("valve", project="exmaple").notices[0]
    assert "no project 'exmaple'" in home.run("wake-up", "--project", "exmaple")[2]
    assert castle.wake_up(project="example").notices == []


class ProgressMessages(Observer):
    def __init__(self):
        self.messages = []

    def progress(self, progress):
        self.messages.append(progress.message)


def test_progress_says_that_documents_were_filed_only_if_they_were(home):
    folder = home.write({"a.txt": "apples", "b.txt": "pears"}, "fruit")
    previewed, compared, mined = ProgressMessages(), ProgressMessages(), ProgressMessages()
    home.castle.mine("directory", folder, dry_run=True, observer=previewed)
    home.castle.reconcile("directory", folder, observer=compared)
    home.castle.mine("directory", folder, observer=mined)
    assert "2 documents would be filed" in previewed.messages
    assert "comparing" in compared.messages
    assert not any("documents filed" in message for message in previewed.messages + compared.messages)
    assert "2 documents filed" in mined.messages
