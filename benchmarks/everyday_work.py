"""The reads and small writes whose cost should not grow with a palace of `large_palace`, each by its name."""

import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.large_palace import (
    BUSY_PROJECT,
    FILE,
    ISSUE,
    RARE_COMMAND,
    RARE_FILE,
    RARE_WORD,
    SESSION,
    SMALL_PROJECT,
)
from memcastle import Castle
from memcastle.model.queries import Filter
from memcastle.search.prompt_recall import recall

COMMON_WORDS = "return self value"
LONG_QUERY = """
    why does the function return none when the file name is not a string and the default value of the class object
    raises an error if we import the module path list type data line code method test
"""
_PROMPT = f"Why does the {RARE_WORD} encoder raise an error when the buffer of the socket stream is closed?"
_FILES = 20

Call = Callable[[Castle], object]


class Work(NamedTuple):
    """One piece of work, as a call and as a command."""

    call: Call
    command: Callable[[], list[object]] | None = None
    """Returns the words of the command that does the same. Only the work that has a target has one."""


def mine_small_tree(castle: Castle, folder: Path) -> None:
    """Write and mine the folder that `everyday_work` needs."""
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(_FILES):
        (folder / f"page{number}.md").write_text(f"Page {number} of the handbook.\n")
    castle.mine("directory", folder)


def everyday_work(castle: Castle, folder: Path) -> dict[str, Work]:
    """Return the work for one palace, in which `mine_small_tree` has mined the folder."""
    short_id = castle.threads.read(SESSION).thread.short_id

    def mine_one_changed_file(castle: Castle) -> object:
        (folder / "page0.md").write_text(f"Edited {uuid.uuid4().hex}.\n")
        return castle.mine("directory", folder).result["documents"]

    return {
        "note": _note(folder),
        "show, by a short id": _show(short_id),
        "show, by a session's id": _show(SESSION),
        "show, by a path": _show(FILE),
        "show, by a file's name": _show(Path(FILE).name),
        "show, by a URL": _show(ISSUE),
        "show, by an issue's number": _show(f"{BUSY_PROJECT}#1"),
        "wake-up": _wake_up(),
        "wake-up, of a busy project": _wake_up(project=BUSY_PROJECT),
        "wake-up, of a small project": _wake_up(project=SMALL_PROJECT),
        "timeline": _timeline(),
        "timeline, of a busy project": _timeline(project=BUSY_PROJECT),
        "timeline, of a small project": _timeline(project=SMALL_PROJECT),
        "timeline --since": _timeline(happened_since="2026-03"),
        "timeline --source": _timeline(source="github"),
        "timeline --tag": _timeline(tags=["issue"]),
        "timeline --wing": _timeline(wing=BUSY_PROJECT),
        "timeline --wing, a small one": _timeline(wing=folder.name),
        "timeline --file, a common one": _timeline(file="src/module_7.py"),
        "timeline --file, a rare one": _timeline(file=RARE_FILE),
        "timeline --command, a common one": _timeline(command="pytest"),
        "timeline --command, a rare one": _timeline(command=RARE_COMMAND),
        "reconcile of 20 files": _reconcile(folder),
        "search for a rare word": _search(RARE_WORD),
        "search for a rare word, misspelt": _search("zepplin"),
        "search in a small project": _search(COMMON_WORDS, project=SMALL_PROJECT),
        "search in a small project, 28 words": _search(LONG_QUERY, project=SMALL_PROJECT),
        "mine of one changed file": Work(mine_one_changed_file),
        "digest, of a busy project": Work(lambda castle: castle.digest(BUSY_PROJECT)),
        "digest, of a small project": Work(lambda castle: castle.digest(SMALL_PROJECT)),
        "recall for a prompt, in a small project": _recall(SMALL_PROJECT),
        "status": Work(lambda castle: castle.status().store),
    }


def _note(folder: Path) -> Work:
    def new_text() -> str:
        return f"Moor it at {uuid.uuid4().hex}."

    return Work(
        lambda castle: castle.note(new_text(), wing="notes", folder=folder).created,
        lambda: ["note", new_text(), "--wing", "notes"],
    )


def _show(reference: str) -> Work:
    return Work(lambda castle: list(castle.threads.read(reference).turns), lambda: ["show", reference])


def _wake_up(**filters: Any) -> Work:
    return Work(lambda castle: castle.wake_up(**filters), lambda: ["wake-up", *_as_flags(filters)])


def _timeline(**filters: Any) -> Work:
    return Work(lambda castle: castle.threads.timeline(**filters), lambda: ["timeline", *_as_flags(filters)])


def _reconcile(folder: Path) -> Work:
    return Work(lambda castle: castle.reconcile("directory", folder), lambda: ["reconcile", folder])


def _search(query: str, **filters: Any) -> Work:
    return Work(lambda castle: castle.search(query, **filters), lambda: ["search", query, *_as_flags(filters)])


def _recall(project: str) -> Work:
    """Return what the prompt hook asks of the palace."""
    pools = [
        Filter(project=project),
        Filter(project=project, source_kind="transcript"),
        Filter(project=project, memories=True),
    ]
    return Work(lambda castle: recall(castle._context.palace, _PROMPT, pools, lambda _: True))


def _as_flags(filters: dict[str, Any]) -> list[str]:
    """Return the flags that mean what these keyword arguments do."""
    flags = []
    for name, value in filters.items():
        if name == "tags":
            flags += [f"--tag={tag}" for tag in value]
        else:
            flags.append(f"--{name.removeprefix('happened_')}={value}")
    return flags
