"""Mine a palace like that of a long and busy use: conversations, chats, files and notes of many projects and days."""

import json
import os
import random
import shutil
import uuid
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from pathlib import Path

from benchmarks.corpus import write_corpus
from benchmarks.reading import write_session
from benchmarks.transcripts import passages
from memcastle import Castle

LONG_SESSION = "the-long-one"
LONG_TURNS = 5_000
END = datetime(2026, 9, 1, tzinfo=UTC)
"""When the last conversation began."""

# These give a little over 100,000 drawers.
_SPAN = timedelta(days=500)
_PROJECTS = 40
_SESSIONS = 3_600
_CHATS = 1_500
_TREES = 10
_FILES_PER_TREE = 600
_MEGABYTES_PER_TREE = 7
_NOTES = 5  # They are the newest of all, so more would push the long conversation off the home page.

Passages = Callable[[int], str]


def fill(castle: Castle, scratch: Path, share: float = 1) -> None:
    """Mine the same palace every time, or a `share` of it over the same days. Notes are dated now."""
    rng = random.Random(1)
    some = passages(rng)
    inputs = scratch / "web-inputs"
    inputs.mkdir()
    castle.migrate()

    castle.sources.enable("claude")
    castle.mine("claude", _write_sessions(inputs / "sessions", round(_SESSIONS * share), some, rng))
    castle.sources.enable("chatgpt")
    castle.mine("chatgpt", _write_chats(inputs / "conversations.json", round(_CHATS * share), some, rng))
    for tree in _write_trees(inputs / "files", share, rng):
        castle.mine("directory", tree)
    for number in range(_NOTES):
        castle.note(f"Note {number}. {some(200)}", wing="notes", folder=inputs)
    shutil.rmtree(inputs)


def _some_time(rng: random.Random) -> datetime:
    return END - _SPAN * rng.random()


def _write_sessions(folder: Path, sessions: int, some: Passages, rng: random.Random) -> Path:
    """Write Claude Code transcripts of uneven length. A few projects have most of them."""
    folder.mkdir()
    weights = [1 / rank for rank in range(1, _PROJECTS + 1)]
    for project in rng.choices(range(_PROJECTS), weights, k=sessions):
        path = folder / f"{uuid.UUID(int=rng.getrandbits(128))}.jsonl"
        exchanges = 1 + int(rng.expovariate(1 / 20))
        write_session(path, f"/work/project_{project}", _some_time(rng), exchanges, some, rng)
    write_session(folder / f"{LONG_SESSION}.jsonl", "/work/marathon", END, LONG_TURNS // 2, some, rng)
    return folder


def _write_chats(path: Path, chats: int, some: Passages, rng: random.Random) -> Path:
    """Write a ChatGPT export, whose chats are in no project."""
    conversations = []
    for chat in range(chats):
        began = _some_time(rng).timestamp()
        messages = 2 * rng.randint(1, 12)
        mapping = {}
        for number in range(messages):
            role, length = ("assistant", 900) if number % 2 else ("user", 200)
            content = {"content_type": "text", "parts": [f"So. {some(length)}"]}
            message = {"author": {"role": role}, "create_time": began + 60 * number, "content": content}
            mapping[f"{chat}-{number}"] = {"parent": f"{chat}-{number - 1}" if number else None, "message": message}
        last = f"{chat}-{messages - 1}"
        conversations.append({"id": f"chat-{chat}", "title": f"Chat {chat}", "current_node": last, "mapping": mapping})
    path.write_text(json.dumps(conversations))
    return path


def _write_trees(folder: Path, share: float, rng: random.Random) -> list[Path]:
    """Write folders of code, each named for one of the projects, whose files were changed on any day."""
    corpus = write_corpus(folder / "all", round(_TREES * _FILES_PER_TREE * share), _TREES * _MEGABYTES_PER_TREE * share)
    trees = [folder / f"project_{number}" for number in range(_TREES)]
    for number, file in enumerate(sorted(corpus.rglob("*.py"))):
        moved = trees[number % _TREES] / file.relative_to(corpus)
        os.renames(file, moved)
        changed = _some_time(rng).timestamp()
        os.utime(moved, (changed, changed))
    return trees
