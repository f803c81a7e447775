"""Mine Aider's chat histories: Markdown files to which each session is appended."""

import io
import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime, tzinfo
from zoneinfo import ZoneInfo

import markup
import speech

from memcastle_sdk import HostError, Item, Run, files
from memcastle_sdk.conversations import Turn, instant
from memcastle_sdk.folders import NOT_WORTH_MINING
from memcastle_sdk.jsonstreams import Bad, Lines
from memcastle_sdk.sessions import History, SessionFile, SessionSource
from memcastle_sdk.values import fingerprint

_USUAL_NAME = ".aider.chat.history.md"
_HEADING = re.compile(r"^# aider chat started at (\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d)\s*?$", re.MULTILINE)
_SNIFFED_BYTES = 256
_ZONE_FILE = "/etc/localtime"


class Aider(SessionSource):
    """Files each exchange of an Aider session as a document."""

    name = "aider"
    kind = "an Aider chat history"
    # No `.gitignore` is honoured, since Aider has its own files ignored.
    sidecars = (*NOT_WORTH_MINING, "!.aider/", "!.worktrees/")

    def acquire(self, run: Run) -> Iterator[Item]:
        self._places = run.request.places
        self._zone = UTC if run.request.flag("utc") else _local_zone()
        return super().acquire(run)

    def is_candidate(self, path: str) -> bool:
        if path in self._places or _has_usual_name(path):  # Aider's variable may name a file of any name.
            return True
        return path.lower().endswith(".md") and _starts_with_heading(path)

    def recognises(self, file: SessionFile) -> bool:
        return _has_usual_name(file.path) or _HEADING.search(file.head.replace("\r", "\n")) is not None

    def read(self, file: SessionFile) -> Iterator[History]:
        folder = posixpath.dirname(file.path) if _has_usual_name(file.path) else ""
        seen: Counter[str] = Counter()
        for started, lines in _sessions(file):
            turns = speech.turns_of(markup.blocks(lines))
            if not turns:
                continue
            # There are no ids. This one is the same in a copy of the file, and as the session grows.
            id = fingerprint(f"{started} {' '.join(turns[0].text.split())}")[:16]
            seen[id] += 1
            if seen[id] > 1:
                id += f"-{seen[id]}"
            _number(turns, self._in_utc(started))
            yield History(id, turns, folder, revision=fingerprint("\n".join(lines)))

    def _in_utc(self, started: str | None) -> str | None:
        """Return the moment at which the clock showed a session's time."""
        if started is None:
            return None
        return instant(datetime.fromisoformat(started).replace(tzinfo=self._zone).isoformat())


def _local_zone() -> tzinfo:
    """Return this machine's time zone, which is UTC if it has none."""
    try:
        return ZoneInfo.from_file(io.BytesIO(files.read_bytes(_ZONE_FILE)))
    except (HostError, ValueError):
        return UTC


def _has_usual_name(path: str) -> bool:
    return posixpath.basename(path) == _USUAL_NAME


def _starts_with_heading(path: str) -> bool:
    try:
        start = next(files.read_pieces(path, piece_bytes=_SNIFFED_BYTES)).text
    except HostError:
        return False
    return _HEADING.match(start.lstrip().replace("\r", "\n")) is not None


def _sessions(file: SessionFile) -> Iterator[tuple[str | None, list[str]]]:
    """Yield the time in each session's heading, and its lines. If the file's start is cut off, the first has none."""
    started = None
    lines: list[str] = []
    for line in _lines(file):
        heading = _HEADING.match(line)
        if heading:
            yield started, lines
            started = instant(heading[1])
            lines = []
        else:
            lines.append(line)
    yield started, lines


def _lines(file: SessionFile) -> Iterator[str]:
    """Yield the lines of a file without their ends. In one without any line feed, carriage returns end them."""
    for number, (_, line, has_line_feed) in enumerate(Lines(file.path)):
        if isinstance(line, Bad):
            file.damaged(line.reason)
        elif number == 0 and not has_line_feed:
            yield from line.removesuffix("\r").split("\r")
        else:
            yield line.removesuffix("\r")


def _number(turns: list[Turn], started: str | None) -> None:
    """Give each turn a key by its place, and the only time that is known of it."""
    prompts = 0
    replies = 0
    for turn in turns:
        if turn.kind == "prompt":
            prompts += 1
            replies = 0
        elif turn.counted_text:
            replies += 1
        turn.key = f"{prompts}.{replies}" if replies else str(prompts)
        turn.time = started
