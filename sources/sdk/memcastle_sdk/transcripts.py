"""A source of agent transcripts in JSON Lines, given only how to read one record.

A transcript grows at its end, so each file has a position: where its last exchange starts, and what
was known there. The next run reads on from it, unless the file has been rewritten.

A position is stored as a JSON object with these keys:

    place, facts   where the last exchange starts, and the reader's facts just before it
    stamp, size    the file's, when it was read
    end, check     how many bytes were read, and a hash of them
    floor          the `since` that left exchanges out, if one did
    documents      how many exchanges come before `place`
    open           how many come after it
    title          where the record starts that names the session, if one does
"""

import json
import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Generator, Iterator, Sequence
from itertools import islice
from typing import Any, ClassVar, NamedTuple

from memcastle_sdk import conversations, filed, files, log, places
from memcastle_sdk._forks import Forks
from memcastle_sdk.conversations import Turn
from memcastle_sdk.errors import HostError
from memcastle_sdk.exchanges import Session, Wanted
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
    Removed,
    Request,
    Run,
    Skip,
    Task,
    Unchanged,
)

Record = dict[str, Any]
"""One line of a transcript, parsed."""

MALFORMED_ERRORS = (AttributeError, KeyError, TypeError, ValueError)
"""What a reader raises when it meets a value of a shape that it does not expect."""

_SNIFFED_RECORDS = 100  # One of the first so many must show that the file is in the source's format.
_HASHED_BYTES = 1 << 20
_HASH_CHARS = 16
_BATCH_BYTES = 8 << 20
_FILE_COST_BYTES = 8 << 10  # Opening a file takes about as long as reading so much.
_PROGRESS_BYTES = 4 << 20
_HELD_CHARS = 2 << 20  # So much of a file's text waits, in case a rewind follows. Any more is filed and then retired.
_SPEECH_KEYS = frozenset("text content message prompt question answer answers reply response feedback plan".split())
_PROSE = re.compile(r"\w \w+ \w+ \w|[\u3040-\u9fff]{8}")  # Four words, or a sentence in Japanese or Chinese.


class Reader(ABC):
    """Reads the records of one file. A transcript source subclasses it for its format.

    All that it must remember between records belongs in `facts`, as small JSON values and never as what was said.
    Keys without an underscore become the documents' metadata. `tools` says whether the user wants tool output.
    """

    title: str | None = None
    """The agent's own name for the session. Set it from one record alone, and never from a prompt."""
    is_left_out = False
    """Set it if the whole file is passed over on purpose, and `skip` has said why."""
    keep: ClassVar[str | None] = None
    """The keys that it reads in most records, from `files.keeping`. The host may drop the others, to save time.

    Call `whole` for a record of which more is needed. Nothing is dropped if the user wants tool output.
    """
    _lines: Lines | None = None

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
        """Return what was said in a record: at most one turn that counts, and any others. See `Turn.outline`."""

    def whole(self, record: Record) -> Record:
        """Return the record that is being read, with the keys too that `keep` leaves out."""
        return self._lines.whole(record) if self._lines else record

    def survey(self, lines: Lines, resumed: bool) -> bool:
        """Look through the lines that are about to be read, if the format needs that, and return whether to go on.

        `resumed` says that they start at a saved position. Return `False` then to start from the top instead.
        """
        return True

    def withdrawn(self) -> frozenset[str] | None:
        """Return the keys of the prompts that the user took back. It is called when all the records have been read.

        A reader that was resumed returns `None` if a rewind reaches further back, and the file is read from the top.
        """
        return frozenset()

    def skip(self, reason: str, count: int = 1) -> None:
        """Count something that is passed over."""
        self._skipped[reason] += count

    def unknown(self, kind: object, record: Record | None = None) -> Sequence[Turn]:
        """Count a record of an unknown type as skipped, and return no turns, for `read` to pass on.

        If the record itself is given, it counts only if it seems to hold speech. Any other is bookkeeping.
        """
        if record is None or holds_speech(record):
            self.skip(f"unknown record type {str(kind)[:40]}")
        return ()


_Changed = tuple[Entry, dict[str, Any]]
"""A file that must be read, and its saved position, which may be empty."""


class _Batch(NamedTuple):
    """Files that are read together. The bytes count those of all the files to be read, for the progress bar."""

    changed: list[_Changed]
    bytes_before: int
    bytes_total: int


class TranscriptSource(Source):
    """A whole source of transcripts. A subclass needs only to set `name`, `kind` and `reader`."""

    name: ClassVar[str]
    """The source's name, which is also its collection, its wing and a tag of its documents."""
    kind: ClassVar[str]
    """What messages call one of its files, such as `a Codex rollout`."""
    reader: ClassVar[type[Reader]]
    sidecars: ClassVar[Sequence[str]] = ()
    """Patterns of files that lie among the transcripts but are not transcripts."""
    is_parallel: ClassVar[bool] = False
    """Set it to have many files read in tasks, on several cores. Its readers must then share nothing between files."""

    def identify(self, request: Request) -> Identity:
        return places.identify(request, self.name, "sessions", Wanted.of(request).account)

    def acquire(self, run: Run) -> Iterator[Item]:
        request = run.request
        entries = yield from places.listed(request, self.sidecars)
        saved = filed.positions([entry.path for entry in entries])
        forks = Forks()
        is_one_session = request.locator not in (None, run.identity.locator)  # As an agent's hook asks for.
        if not saved and not is_one_session:
            forks.recall()
        changed = yield from _changed_files(entries, saved, Wanted.of(request))
        batches = _in_batches(changed, run.task_bytes or _BATCH_BYTES)
        if self.is_parallel and run.task_bytes and len(batches) > 1:
            for batch in batches:
                yield Task([batch, forks.endings])
        else:
            yield from forks.only_new(item for batch in batches for item in self._read_batch(request, batch))

    def run_task(self, run: Run, value: Any) -> Iterator[Item]:
        (listed, bytes_before, bytes_total), endings = value
        changed = [(Entry(*entry), position) for entry, position in listed]
        return Forks(endings).only_new(self._read_batch(run.request, _Batch(changed, bytes_before, bytes_total)))

    def normalize(self, raw: Raw) -> Document:
        return conversations.normalize(raw)

    def _read_batch(self, request: Request, batch: _Batch) -> Iterator[Item]:
        """Yield the items of some files, but only when all are read: a lookup makes a task wait for its turn."""
        held = yield from _hold_back(_documents_first(self._read_files(request, batch)))
        yield from held

    def _read_files(self, request: Request, batch: _Batch) -> Iterator[Item]:
        wanted = Wanted.of(request)
        self._bytes_done = batch.bytes_before
        self._bytes_total = batch.bytes_total
        reported = batch.bytes_before
        for entry, position in batch.changed:
            try:
                yield from self._read_file(request, wanted, entry, position)
            except HostError as error:
                yield places.unreadable(request, entry.path, error)
            self._bytes_done += entry.size
            if self._bytes_done > reported + _PROGRESS_BYTES:
                reported = self._bytes_done
                self._report_progress(0)
            yield STILL_WORKING
        self._report_progress(0)

    def _read_file(self, request: Request, wanted: Wanted, entry: Entry, position: dict[str, Any]) -> Iterator[Item]:
        """Yield a file's exchanges, from its saved position on if that still holds, and then its new position."""
        keep = None if wanted.tools else self.reader.keep
        from_top = Lines(entry.path, keep=keep)
        if not _has_only_grown(entry, position):
            position = {}
            if not self._is_transcript(from_top):
                if entry.size:
                    yield places.wrong_kind(request, entry.path, self.kind)
                else:
                    yield Skip(entry.path, "empty file")
                return
        # A rewind shows only after the turns that it takes back. Most files have none, and are read once.
        withdrawn: frozenset[str] = frozenset()
        while True:
            session = Session(self.name, entry.path, wanted, dict(position.get("facts", {})), withdrawn=withdrawn)
            reader = self.reader(session.facts, session.skipped, wanted.tools)
            lines = Lines(entry.path, Place(*position["place"]), keep) if position else from_top
            if reader.survey(lines, bool(position)):
                reading = _Pass(entry, position, session, reader)
                held = yield from _hold_back(reading.items(lines, self._report_progress))
                found = reader.withdrawn()
                if found == withdrawn:
                    yield from held
                    return
                withdrawn = found or frozenset()
            position = {}

    def _report_progress(self, bytes_of_file: int) -> None:
        log.progress(self._bytes_done + bytes_of_file, self._bytes_total)

    def _is_transcript(self, lines: Lines) -> bool:
        first_records = islice(records(lines), _SNIFFED_RECORDS)
        return any(self.reader.recognises(record) for _, record in first_records if not isinstance(record, Bad))


class _Pass:
    """One reading of a file, from a saved position or, if that is empty, from the top."""

    def __init__(self, entry: Entry, position: dict[str, Any], session: Session, reader: Reader) -> None:
        self._entry = entry
        self._saved = position
        self._session = session
        self._reader = reader
        self._start = Place(*position.get("place", ()))
        self._documents: int = position.get("documents", 0)
        self._title_place = position.get("title")
        self._has_removed = False
        # The part of the new position that says where the next run starts.
        self._resume: dict[str, Any] = {
            "place": self._start,
            "facts": dict(session.facts),
            "documents": self._documents,
        }

    def items(self, lines: Lines, report_progress: Callable[[int], None]) -> Iterator[Item]:
        """Yield the exchanges in these lines, the skips and then the new position."""
        yield Unchanged(self._documents)
        self._recall_title()
        yield from self._read(lines, report_progress)
        yield from self._close()
        yield from self._session.skips()
        if not self._documents and not self._reader.is_left_out:
            yield Skip(self._entry.path, "nothing was said")
        # Removals wait for the end of the run. If it never gets there, the next must find them again.
        if not self._has_removed:
            yield Position(self._entry.path, json.dumps(self._new_position(lines)))

    def _read(self, lines: Lines, report_progress: Callable[[int], None]) -> Iterator[Item]:
        """Give the session every turn, and yield each exchange but the last."""
        session = self._session
        reader = self._reader
        reader._lines = lines
        has_opened = False
        is_from_top = self._start == Place()
        reported_end = 0
        for place, record in records(lines):
            facts_before = session.facts.copy()
            for turn in _turns(reader, record, session.skipped):
                if session.opens(turn):
                    yield from self._close()
                    if has_opened:
                        self._resume = {"place": place, "facts": facts_before, "documents": self._documents}
                    has_opened = True
                # The record that a position points to may begin with the end of the exchange before.
                if has_opened or is_from_top:
                    session.add(turn)
            if reader.title is not session.title:  # Even for the same words, only the latest record is sure to count.
                session.title = reader.title
                self._title_place = place
            if lines.end > reported_end + _PROGRESS_BYTES:
                reported_end = lines.end
                report_progress(min(lines.end, self._entry.size))  # A compressed file has more bytes than its size.
                yield STILL_WORKING

    def _close(self) -> Iterator[Item]:
        for item in self._session.close():
            if isinstance(item, Removed):
                self._has_removed = True
            else:
                self._documents += 1
            yield item

    def _recall_title(self) -> None:
        """Read the record again that gave the session its title, since a position may not hold the text itself."""
        if not self._title_place:
            return
        reader = type(self._reader)(dict(self._session.facts), Counter(), self._reader.tools)
        for _, record in islice(records(Lines(self._entry.path, Place(*self._title_place))), 1):
            _turns(reader, record, Counter())
        self._reader.title = reader.title
        self._session.title = reader.title

    def _new_position(self, lines: Lines) -> dict[str, Any]:
        return self._resume | {
            "open": self._documents - self._resume["documents"],
            "title": self._title_place,
            "stamp": stamp(self._entry),
            "size": self._entry.size,
            "end": lines.end,
            "check": _hash_of_read(self._entry.path, lines),
            "floor": self._session.wanted.since if self._session.held_back else self._saved.get("floor", ""),
        }


def _changed_files(
    entries: list[Entry], saved: dict[str, str], wanted: Wanted
) -> Generator[Item, None, list[_Changed]]:
    """Return the files that must be read, and yield the counts of the others."""
    changed = []
    for entry in entries:
        position = json.loads(saved[entry.path]) if entry.path in saved else {}
        if position.get("floor", "") > wanted.since:
            position = {}  # An earlier run left out what this one wants.
        if wanted.since and (conversations.instant(entry.modified / 1e6) or "") < wanted.since:
            yield Filtered()
        elif position and position["stamp"] == stamp(entry):
            yield Unchanged(position["documents"] + position["open"])
        else:
            changed.append((entry, position))
    return changed


def _in_batches(changed: list[_Changed], batch_bytes: int) -> list[_Batch]:
    """Divide the files, in their order, into batches that each have about so much to read."""
    total = sum(entry.size for entry, _ in changed)
    batches: list[_Batch] = []
    bytes_before = 0
    room = 0
    for entry, position in changed:
        if room <= 0:
            batches.append(_Batch([], bytes_before, total))
            room = batch_bytes
        batches[-1].changed.append((entry, position))
        room -= abs(entry.size - position.get("size", 0)) + _FILE_COST_BYTES
        bytes_before += entry.size
    return batches


def _documents_first(items: Iterator[Item]) -> Iterator[Item]:
    """Yield the same stream with its positions, skips and counts last, so that one lookup serves many files."""
    last = []
    for item in items:
        if item is STILL_WORKING or isinstance(item, Raw | Removed):
            yield item
        else:
            last.append(item)
    yield from last


def _hold_back(items: Iterator[Item]) -> Generator[Item, None, list[Item]]:
    """Return the last items of a stream, and yield the earlier ones only so that memory stays flat."""
    held: list[Item] = []
    held_chars = 0
    try:
        for item in items:
            if item is STILL_WORKING:
                yield item
                continue
            held.append(item)
            if isinstance(item, Raw):
                held_chars += len(item.body)
                if held_chars > _HELD_CHARS:
                    yield from held
                    held = []
                    held_chars = 0
    except Exception:
        yield from held  # What came before the damage is still filed.
        raise
    return held


def holds_speech(value: Any) -> bool:
    """Return whether a JSON value has, at any depth, text under a key such as `content`, or any run of words."""
    pending = [("", value)]
    while pending:
        key, value = pending.pop()
        if isinstance(value, dict):
            pending.extend(value.items())
        elif isinstance(value, list):
            pending.extend((key, item) for item in value)
        elif isinstance(value, str) and value.strip() and (key in _SPEECH_KEYS or _PROSE.search(value)):
            return True
    return False


def _turns(reader: Reader, record: Record | Bad, skipped: Counter[str]) -> list[Turn]:
    """Return those turns of a record that hold something. A record that cannot be read is counted in `skipped`."""
    if isinstance(record, Bad):
        skipped[record.reason] += 1
        return []
    try:
        return [turn for turn in reader.read(record) if turn.text or turn.steps or turn.outline]
    except MALFORMED_ERRORS:
        skipped["malformed record"] += 1
        return []


def _has_only_grown(entry: Entry, position: dict[str, Any]) -> bool:
    """Return whether a file is longer than when its position was saved, and still starts with what was read."""
    if not position or entry.size <= position["size"]:
        return False
    saved_hash: str = position["check"]
    return _hash_of_ends(entry.path, position["end"]) == saved_hash


def _hash_of_read(path: str, lines: Lines) -> str:
    """Return `_hash_of_ends` for what has been read, without asking the host if that has given it already."""
    if lines.sha256 and lines.end <= _HASHED_BYTES:
        return lines.sha256[:_HASH_CHARS]
    return _hash_of_ends(path, lines.end)


def _hash_of_ends(path: str, end: int) -> str:
    """Hash the start and the end of a file's first `end` bytes. All of a huge file would take too long."""
    length = min(end, _HASHED_BYTES)
    offsets = sorted({0, end - length})
    return "".join(files.sha256(path, offset=offset, length=length)[:_HASH_CHARS] for offset in offsets)
