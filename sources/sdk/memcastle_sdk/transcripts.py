"""A source of agent transcripts in JSON Lines, given only how to read one record.

A transcript grows at its end, so each file has a position: where its last exchange starts, and what
was known there. The next run reads on from it, unless the file has been rewritten.

A position is stored as a JSON object with these keys:

    place, facts   where the last exchange starts, and the reader's facts just before it
    stamp, size    the file's, when it was read
    end, check     how many bytes were read, and a hash of them
    floor          the `since` that left exchanges out, if one did
    documents      how many exchanges come before `place`
    open           1 if an exchange starts at `place`, or else 0
"""

import json
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, ClassVar

from memcastle_sdk import conversations, filed, files, log, places
from memcastle_sdk.conversations import Turn
from memcastle_sdk.errors import HostError
from memcastle_sdk.exchanges import Session, Wanted, only_new
from memcastle_sdk.files import Entry
from memcastle_sdk.folders import stamp
from memcastle_sdk.jsonstreams import Bad, Lines, Place, records
from memcastle_sdk.source import Source
from memcastle_sdk.values import (
    STILL_WORKING,
    Document,
    Filtered,
    Identity,
    Item,
    Position,
    Raw,
    Request,
    Run,
    Skip,
    Unchanged,
)

Record = dict[str, Any]
"""One line of a transcript, parsed."""

_SNIFFED_RECORDS = 100  # One of the first so many must show that the file is in the source's format.
_HASHED_BYTES = 1 << 20
_PROGRESS_BYTES = 4 << 20


class Reader(ABC):
    """Reads the records of one file. A transcript source subclasses it for its format.

    All that it must remember between records belongs in `facts`, as small JSON values and never as what was said.
    Keys without an underscore become the documents' metadata. `tools` says whether the user wants tool output.
    """

    def __init__(self, facts: dict[str, Any], skipped: Counter[str], tools: bool) -> None:
        self.facts = facts
        self.tools = tools
        self._skipped = skipped

    @staticmethod
    @abstractmethod
    def recognises(record: Record) -> bool:
        """Return whether only this format has such a record."""

    @abstractmethod
    def read(self, record: Record) -> Sequence[Turn]:
        """Return what was said in a record: at most one turn, and perhaps tool output before it."""

    def survey(self, lines: Lines, resumed: bool) -> bool:
        """Look through the lines that are about to be read, if the format needs that, and return whether to go on.

        `resumed` says that they start at a saved position. Return `False` then to start from the top instead.
        """
        return True

    def unknown(self, kind: object) -> Sequence[Turn]:
        """Count a record of an unknown type as skipped, and return no turns, for `read` to pass on."""
        self._skipped[f"unknown record type {str(kind)[:40]}"] += 1
        return ()


class TranscriptSource(Source):
    """A whole source of transcripts. A subclass needs only to set `name`, `kind` and `reader`."""

    name: ClassVar[str]
    """The source's name, which is also its collection, its wing and a tag of its documents."""
    kind: ClassVar[str]
    """What messages call one of its files, such as `a Codex rollout`."""
    reader: ClassVar[type[Reader]]
    sidecars: ClassVar[Sequence[str]] = ()
    """Patterns of files that lie among the transcripts but are not transcripts."""

    def identify(self, request: Request) -> Identity:
        return places.identify(request, self.name, "sessions", Wanted.of(request).account)

    def acquire(self, run: Run) -> Iterator[Item]:
        return only_new(self._read_files(run.request, Wanted.of(run.request)))

    def normalize(self, raw: Raw) -> Document:
        return conversations.normalize(raw)

    def _read_files(self, request: Request, wanted: Wanted) -> Iterator[Item]:
        entries = yield from places.listed(request, self.sidecars)
        saved = filed.positions([entry.path for entry in entries])
        self._bytes_done = 0
        self._bytes_total = sum(entry.size for entry in entries)
        for entry in entries:
            position = json.loads(saved.get(entry.path, "{}"))
            if position.get("floor", "") > wanted.since:
                position = {}  # An earlier run left out what this one wants.
            modified = conversations.instant(entry.modified / 1e6) or ""
            if modified < wanted.since:
                yield Filtered()
            elif position.get("stamp") == stamp(entry):
                yield Unchanged(position["documents"] + position["open"])
            else:
                try:
                    yield from self._read_file(request, wanted, entry, position)
                except HostError as error:
                    yield places.unreadable(request, entry.path, error)
            self._bytes_done += entry.size
            log.progress(self._bytes_done, self._bytes_total)

    def _read_file(self, request: Request, wanted: Wanted, entry: Entry, position: dict[str, Any]) -> Iterator[Item]:
        """Yield a file's exchanges, from its saved position on if that still holds, and then its new position."""
        if not _has_only_grown(entry, position):
            position = {}
            if not self._is_transcript(entry.path):
                if entry.size:
                    yield places.wrong_kind(request, entry.path, self.kind)
                else:
                    yield Skip(entry.path, "empty file")
                return
        session = Session(self.name, entry.path, wanted, dict(position.get("facts", {})))
        reader = self.reader(session.facts, session.skipped, wanted.tools)
        start = Place(*position.get("place", ()))
        if not reader.survey(Lines(entry.path, start), bool(position)):
            yield from self._read_file(request, wanted, entry, {})
            return

        documents = position.get("documents", 0)
        yield Unchanged(documents)
        is_open = False
        resume_place = start
        resume_facts = dict(session.facts)
        reported_end = 0
        lines = Lines(entry.path, start)
        for place, record in records(lines):
            facts_before = session.facts.copy()
            for turn in _turns(reader, record, session.skipped):
                if session.opens(turn):
                    yield from session.close()
                    if is_open:
                        documents += 1
                    is_open = True
                    resume_place = place
                    resume_facts = facts_before
                session.add(turn)
            if lines.end > reported_end + _PROGRESS_BYTES:
                reported_end = lines.end
                # A compressed file has more bytes to read than its size says.
                log.progress(self._bytes_done + min(lines.end, entry.size), self._bytes_total)
                yield STILL_WORKING
        yield from session.close()
        yield from session.skips()
        if not is_open:
            yield Skip(entry.path, "nothing was said")

        new_position = {
            "place": resume_place,
            "facts": resume_facts,
            "stamp": stamp(entry),
            "size": entry.size,
            "end": lines.end,
            "floor": wanted.since if session.held_back else position.get("floor", ""),
            "documents": documents,
            "open": int(is_open),
            "check": _hash_of_ends(entry.path, lines.end),
        }
        yield Position(entry.path, json.dumps(new_position))

    def _is_transcript(self, path: str) -> bool:
        first_records = islice(records(Lines(path)), _SNIFFED_RECORDS)
        return any(self.reader.recognises(record) for _, record in first_records if not isinstance(record, Bad))


def _turns(reader: Reader, record: Record | Bad, skipped: Counter[str]) -> list[Turn]:
    """Return those turns of a record that have text. A record that cannot be read is counted in `skipped`."""
    if isinstance(record, Bad):
        skipped[record.reason] += 1
        return []
    try:
        return [turn for turn in reader.read(record) if turn.text]
    except (AttributeError, KeyError, TypeError, ValueError):
        skipped["malformed record"] += 1
        return []


def _has_only_grown(entry: Entry, position: dict[str, Any]) -> bool:
    """Return whether a file is longer than when its position was saved, and still starts with what was read."""
    if not position or entry.size <= position["size"]:
        return False
    saved_hash: str = position["check"]
    return _hash_of_ends(entry.path, position["end"]) == saved_hash


def _hash_of_ends(path: str, end: int) -> str:
    """Hash the start and the end of a file's first `end` bytes. All of a huge file would take too long."""
    length = min(end, _HASHED_BYTES)
    offsets = sorted({0, end - length})
    return "".join(files.sha256(path, offset=offset, length=length)[:16] for offset in offsets)
