"""A source of agent transcripts in JSON Lines, given only how to read one record.

A transcript grows at its end, so each file has a position: where its last exchange starts, and what
was known there. The next run reads on from it, unless the file has been rewritten.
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

_SNIFFED_RECORDS = 100
_CHECKED_BYTES = 1 << 20
_PROGRESS_BYTES = 4 << 20


class Reader(ABC):
    """Reads one file. All that it must remember between records belongs in `facts`, as small JSON
    values and never as what was said. Keys without an underscore become the documents' metadata."""

    def __init__(self, facts: dict[str, Any], skipped: Counter[str], tools: bool) -> None:
        self.facts, self.tools, self._skipped = facts, tools, skipped

    @staticmethod
    @abstractmethod
    def recognises(record: Record) -> bool:
        """Whether only this format has such a record."""

    @abstractmethod
    def read(self, record: Record) -> Sequence[Turn]:
        """What was said in a record: at most one turn, and perhaps tool output before it."""

    def survey(self, lines: Lines, resumed: bool) -> bool:
        """May look through what is about to be read. `False` asks to start from the top instead."""
        return True

    def unknown(self, kind: object) -> Sequence[Turn]:
        self._skipped[f"unknown record type {str(kind)[:40]}"] += 1
        return ()


class TranscriptSource(Source):
    name: ClassVar[str]
    kind: ClassVar[str]
    """Such as `a Codex rollout`."""
    reader: ClassVar[type[Reader]]
    sidecars: ClassVar[Sequence[str]] = ()
    """Patterns of files that lie among the transcripts, and are none."""

    def identify(self, request: Request) -> Identity:
        return places.identify(request, self.name, "sessions", Wanted.of(request).account)

    def acquire(self, run: Run) -> Iterator[Item]:
        return only_new(self._files(run.request, Wanted.of(run.request)))

    def normalize(self, raw: Raw) -> Document:
        return conversations.normalize(raw)

    def _files(self, request: Request, wanted: Wanted) -> Iterator[Item]:
        entries = yield from places.listed(request, self.sidecars)
        saved = filed.positions([entry.path for entry in entries])
        self._done, self._total = 0, sum(entry.size for entry in entries)
        for entry in entries:
            position = json.loads(saved.get(entry.path, "{}"))
            if position.get("floor", "") > wanted.since:
                position = {}  # An earlier run left out what this one wants.
            if (conversations.instant(entry.modified / 1e6) or "") < wanted.since:
                yield Filtered()
            elif position.get("stamp") == stamp(entry):
                yield Unchanged(position["documents"] + position["open"])
            else:
                try:
                    yield from self._file(request, wanted, entry, position)
                except HostError as error:
                    yield places.unreadable(request, entry.path, error)
            self._done += entry.size
            log.progress(self._done, self._total)

    def _file(self, request: Request, wanted: Wanted, entry: Entry, position: dict[str, Any]) -> Iterator[Item]:
        if not _has_only_grown(entry, position):
            position = {}
            first = islice(records(Lines(entry.path)), _SNIFFED_RECORDS)
            if not any(self.reader.recognises(each) for _, each in first if not isinstance(each, Bad)):
                yield (
                    places.wrong_kind(request, entry.path, self.kind) if entry.size else Skip(entry.path, "empty file")
                )
                return
        session = Session(self.name, entry.path, wanted, dict(position.get("facts", {})))
        reader = self.reader(session.facts, session.skipped, wanted.tools)
        start = Place(*position.get("place", ()))
        if not reader.survey(Lines(entry.path, start), bool(position)):
            yield from self._file(request, wanted, entry, {})
            return

        documents, is_open, shown = position.get("documents", 0), False, 0
        yield Unchanged(documents)
        resume = {"place": start, "facts": dict(session.facts)}
        for place, record in records(lines := Lines(entry.path, start)):
            before = session.facts.copy()
            for turn in _turns(reader, record, session.skipped):
                if session.opens(turn):
                    yield from session.close()
                    documents = documents + is_open
                    is_open = True
                    resume = {"place": place, "facts": before}
                session.add(turn)
            if lines.end > shown + _PROGRESS_BYTES:
                log.progress(self._done + min(shown := lines.end, entry.size), self._total)
                yield STILL_WORKING
        yield from session.close()
        yield from session.skips()
        if not is_open:
            yield Skip(entry.path, "nothing was said")
        floor = wanted.since if session.held_back else position.get("floor", "")
        state = resume | {"stamp": stamp(entry), "size": entry.size, "end": lines.end, "floor": floor}
        state |= {"documents": documents, "open": int(is_open), "check": _check(entry.path, lines.end)}
        yield Position(entry.path, json.dumps(state))


def _turns(reader: Reader, record: Record | Bad, skipped: Counter[str]) -> list[Turn]:
    try:
        if not isinstance(record, Bad):
            return [turn for turn in reader.read(record) if turn.text]
    except (AttributeError, KeyError, TypeError, ValueError):
        record = Bad("malformed record")
    skipped[record.reason] += 1
    return []


def _has_only_grown(entry: Entry, position: dict[str, Any]) -> bool:
    return bool(position) and entry.size > position["size"] and _check(entry.path, position["end"]) == position["check"]


def _check(path: str, end: int) -> str:
    """A hash of the start and of the end of what was read. All of a huge file would take too long."""
    length = min(end, _CHECKED_BYTES)
    return "".join(files.sha256(path, None, offset, length)[:16] for offset in sorted({0, end - length}))
