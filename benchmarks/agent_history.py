"""Years of Claude Code history, made of copies of recorded sessions that are not part of this repository.

Each copy has fresh ids, a project and a day of its own. Every message in it gains a few words, since the palace stores
equal texts only once, and real sessions do not repeat each other.
"""

import itertools
import json
import random
import re
import uuid
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path
from typing import Any

from benchmarks.corpus import SAMPLES, library_texts

FILES = 4_312
BYTES = 305_000_000
RECORDED = SAMPLES / "claude-code"

_PROJECTS = 40
_DAYS = 500
_LAST_DAY = date(2026, 9, 30)
_WORDS_HERE = "@words@"
_ADDED_WORDS = 4
_ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|\b(?:msg|req|toolu)_\w{20,}|\ba[0-9a-f]{16}\b")
_DAY = re.compile(r'(?<="timestamp":")\d{4}-\d\d-\d\d')
_PROJECT_FOLDER = re.compile(r"/Users/\w+/projects/[\w-]+|/path/to/Demo")


@dataclass(frozen=True)
class Recording:
    """One recorded session: the text of its transcript, and those of its subagents by file name."""

    main: str
    subagents: dict[str, str]

    @property
    def size(self) -> int:
        return len(self.main) + sum(map(len, self.subagents.values()))


def write_history(folder: Path, share: float = 1) -> Path:
    """Write that share of `FILES` transcripts of about `BYTES` in all, laid out as in `~/.claude/projects`."""
    if folder.exists():
        return folder
    rng = random.Random(1)
    words = sorted(set(re.findall(r"\b[a-z]{4,12}\b", "".join(itertools.islice(library_texts(), 300)))))
    *short, longest = sorted(map(_read_recording, RECORDED.rglob("[!a]*.jsonl")), key=lambda found: found.size)
    short_ones = itertools.cycle(short)
    files = 0
    size = 0
    while files < FILES * share:
        # The one long session comes as often as it takes to reach the size.
        is_behind = size + longest.size / 2 < files * BYTES / FILES
        recording = longest if is_behind else next(short_ones)
        for path, text in _copy(recording, rng, words).items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            size += (folder / path).write_bytes(text.encode())
            files += 1
    return folder


def _read_recording(path: Path) -> Recording:
    subagents = sorted(path.with_suffix("").glob("subagents/*.jsonl"))
    return Recording(_marked(path), {subagent.name: _marked(subagent) for subagent in subagents})


def _marked(path: Path) -> str:
    """Return a transcript with a mark for more words at the end of each message."""
    lines = []
    for line in path.read_bytes().splitlines():
        record = json.loads(line)
        _mark_speech(record.get("message", {}))
        lines.append(json.dumps(record, ensure_ascii=False, separators=(",", ":")) + "\n")
    return "".join(lines)


def _mark_speech(message: dict[str, Any]) -> None:
    content = message.get("content", [])
    if isinstance(content, str):
        places = [(message, "content")]
    else:
        places = [(block, "text") for block in content if block["type"] == "text"]
    for holder, key in places:
        if not holder[key].startswith(("<", "[")):  # Those are the agent's own markers.
            holder[key] += _WORDS_HERE


def _copy(recording: Recording, rng: random.Random, words: list[str]) -> dict[Path, str]:
    """Return the files of a new session that is like a recorded one."""
    project = f"/work/project{rng.randrange(_PROJECTS)}"
    day = (_LAST_DAY - timedelta(days=rng.randrange(_DAYS))).isoformat()
    new_ids: dict[str, str] = {}

    def new_id(found: re.Match[str]) -> str:
        if found[0] not in new_ids:
            new_ids[found[0]] = _id_like(found[0], rng)
        return new_ids[found[0]]

    def rewrite(text: str) -> str:
        text = _ID.sub(new_id, text)
        text = _DAY.sub(day, text)
        text = _PROJECT_FOLDER.sub(project, text)
        return re.sub(_WORDS_HERE, lambda _: " " + " ".join(rng.choices(words, k=_ADDED_WORDS)), text)

    main = rewrite(recording.main)
    session = Path(project.replace("/", "-"), re.findall(r'"sessionId":"([^"]+)"', main)[0])
    files = {session.with_suffix(".jsonl"): main}
    for name, text in recording.subagents.items():
        files[session / "subagents" / rewrite(name)] = rewrite(text)
    return files


def _id_like(old: str, rng: random.Random) -> str:
    if "-" in old:
        return str(uuid.UUID(int=rng.getrandbits(128), version=4))
    prefix = old[: old.find("_") + 1] or old[0]
    return (prefix + rng.randbytes(len(old)).hex())[: len(old)]
