"""Keep the palace in step with the documents of a folder.

The state of each filed document is the stamp of its file. A position remembers each file that was read to its end, with
its skips, and each that killed the source. So a file that gives no text is not read again until it changes, and one
that was filed only in part is. While a file is being read, the cursor is its stamp.

The first files that have changed are read in place. If there is more to do, each of the others is left to a task.
"""

import json
import posixpath
import time
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any, NamedTuple

from extraction import Extracted, extract
from formats import Format, format_of
from parts import Part

from memcastle_sdk import (
    Attempt,
    Checkpoint,
    Filtered,
    HostError,
    Item,
    Position,
    Raw,
    Removed,
    Run,
    Skip,
    Task,
    Unchanged,
    filed,
    files,
    folders,
    log,
)
from memcastle_sdk.filed import Filed
from memcastle_sdk.files import Entry
from memcastle_sdk.values import fingerprint

# A page's id lies under the path of its file, so that it is granted, moved and forgotten with the file.
_PAGE_MARK = "/#page="
_BATCH = 1_000
_MAX_COUNTED = 20_000  # A larger folder gets a progress bar without a total.
_SLOWNESS = 32  # A byte of these formats is far more work than a byte of text.
_OTHER_FORMAT = "not PDF, DOCX or HTML"
_FAILED_BEFORE = "failed before"
_HOW_TO_RETRY = "it took too much time or memory, or crashed the parser: to try again, `touch` it or add --full"


class _LastRead(NamedTuple):
    """What a file gave when it was last read, which is saved as its position."""

    stamp: str
    has_text: bool
    skips: list[tuple[str, str, int]]
    """The reason, the detail and the count of each."""
    kept: int
    """How many documents of an earlier version stayed, because their pages or the whole file could not be read."""

    def is_borne_out_by(self, records: list[Filed]) -> bool:
        """Return whether the palace holds what that read gave. It may want the text again, or have missed a removal."""
        outdated = sum(record.state != self.stamp for record in records)
        return outdated <= self.kept and (len(records) > outdated or not self.has_text)


class Sync:
    """One pass over a folder, or over one file."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._root = run.identity.locator
        self._choose = folders.chooser(run.request, self._root)
        self._records: dict[str, list[Filed]] = defaultdict(list)
        """What is filed for each file that the listing has not reached."""
        for record in chain(filed.lookup([self._root]).values(), filed.scan(self._root.rstrip("/") + "/")):
            self._records[record.id.partition(_PAGE_MARK)[0]].append(record)
        self._not_entered: dict[str, str] = {}
        """The kind of each entry that is no file, by its path."""
        self._bytes_read = 0

    def items(self) -> Iterator[Item]:
        """Yield what is new or changed, and then what has gone."""
        # After a file has killed the source, the host has all that came before it.
        done_until = self._run.failed[-1] if self._run.failed else ""
        for entry, position in self._listing():
            is_done = entry.path <= done_until
            if entry.kind == "file":
                records = self._records.pop(entry.path, [])
                if not is_done:
                    yield from self._sync_file(entry, records, position)
                elif entry.path == done_until:
                    yield from self._remember_failure(entry.path, records)
            else:
                self._not_entered[entry.path.rstrip("/")] = entry.kind
                if not is_done:
                    yield Skip(entry.path, folders.NOT_READ[entry.kind])
        yield from self._removals()

    def _remember_failure(self, path: str, records: list[Filed]) -> Iterator[Item]:
        """Yield the position of the file that has just killed the source. The host has counted it for this run."""
        stamp = self._run.cursor
        if stamp:
            yield _failure_position(path, stamp, records)
        yield Checkpoint(None)

    def _listing(self) -> Iterator[tuple[Entry, str | None]]:
        """Yield each entry with its saved position, and report the progress."""
        walk = files.walk(self._root, folders.NOT_WORTH_MINING, folders.IGNORE_FILES)
        head = list(islice(walk, _MAX_COUNTED))
        total = len(head) if len(head) < _MAX_COUNTED else None
        entries = chain(head, walk)
        seen = 0
        while batch := list(islice(entries, _BATCH)):
            positions = {} if self._run.full else filed.positions([entry.path for entry in batch])
            for entry in batch:
                position = positions.get(entry.path)
                if position is None or seen % _BATCH == 0:
                    log.progress(seen, total)
                yield entry, position
                seen += 1

    def _sync_file(self, entry: Entry, records: list[Filed], position: str | None) -> Iterator[Item]:
        """Yield what there is to say of one file, which is read only if it may have changed."""
        if not self._choose(entry):
            yield Filtered(len(records) or 1)
            return
        if folders.holds_secrets(entry.path):
            yield Skip(entry.path, "secrets file")
            return
        stamp = folders.stamp(entry)
        last = _LastRead(*json.loads(position)) if position else None
        if last and last.stamp == stamp and last.is_borne_out_by(records):
            yield Unchanged(sum(record.state == stamp for record in records))
            yield from (Skip(entry.path, *fields) for fields in last.skips)
        else:
            yield from self._read_file(entry, records)

    def _read_file(self, entry: Entry, records: list[Filed]) -> Iterator[Item]:
        """Yield the items of a file that must be read, or the task that will."""
        path = entry.path
        stamp = folders.stamp(entry) if folders.has_settled(entry, time.time_ns() // 1000) else ""
        try:
            format = format_of(path)
        except HostError as error:
            yield Skip(path, "unreadable", str(error))
            return
        if format is None:
            yield from _file_items(self._run, entry, records, None, stamp)
        elif self._run.task_bytes and self._bytes_read * _SLOWNESS >= self._run.task_bytes:
            yield Task([entry, records, format, stamp], attempt=path)
        else:
            self._bytes_read += entry.size
            yield Checkpoint(stamp)
            yield Attempt(path)
            yield from _file_items(self._run, entry, records, format, stamp)
            yield Checkpoint(None)  # This ends the attempt.

    def _removals(self) -> Iterator[Removed]:
        """Yield the documents of the files that were not listed, unless those merely could not be reached."""
        for path, records in self._records.items():
            kind = self._kind_of_obstacle(path)
            if kind is None:
                yield from (Removed(record.id) for record in records)
            elif kind == "ignored":
                yield from (Removed(record.id, "ignored") for record in records)

    def _kind_of_obstacle(self, path: str) -> str | None:
        """Return the kind of the entry, at a path or above it, that the listing did not enter, if there is one."""
        while path not in self._not_entered and path != "/":
            path = posixpath.dirname(path)
        return self._not_entered.get(path)


def run_task(run: Run, value: Any) -> Iterator[Item]:
    """Yield the items of the file that a task names or, if that has just killed the source, only its position."""
    entry_fields, rows, format, stamp = value
    entry = Entry(*entry_fields)
    records = [Filed(*row) for row in rows]
    if entry.path not in run.failed:
        yield from _file_items(run, entry, records, format, stamp)
    elif stamp:
        yield _failure_position(entry.path, stamp, records)


def _file_items(run: Run, entry: Entry, records: list[Filed], format: Format | None, stamp: str) -> Iterator[Item]:
    """Read a file, and yield the changes to its documents, its skips and its position."""
    path = entry.path
    if format is None:
        extracted = Extracted([], [])
    else:
        extracted = yield from extract(path, format)

    # What was filed for a page or a file that can no longer be read stays.
    is_unreadable = extracted.skips and not extracted.parts
    unread_ids = {_id_of(path, page) for page in extracted.unread_pages}
    replaced = [] if is_unreadable else [record for record in records if record.id not in unread_ids]
    raws = [_raw(run, entry, format, part, stamp) for part in extracted.parts]
    yield from _changes(raws, replaced, run.full)
    skips = extracted.skips
    if not extracted.parts and not skips:
        skips = [Skip(path, "no text" if format else _OTHER_FORMAT)]
    yield from skips
    if stamp and all(skip.reason != "unreadable" for skip in skips):
        saved_skips = [(skip.reason, skip.detail, skip.count) for skip in skips]
        last = _LastRead(stamp, has_text=bool(raws), skips=saved_skips, kept=len(records) - len(replaced))
        yield Position(path, json.dumps(last))


def _raw(run: Run, entry: Entry, format: Format | None, part: Part, stamp: str) -> Raw:
    project = run.request.project
    metadata = {
        "path": entry.path,
        "name": folders.relative(run.identity.locator, entry.path),
        "format": format,
        "page": part.page,
        "modified": folders.modified_at(entry),
        "project": project.name if project else None,
    }
    return Raw(_id_of(entry.path, part.page), part.text, metadata, fingerprint(part.text), state=stamp)


def _failure_position(path: str, stamp: str, records: list[Filed]) -> Position:
    """Return the position that keeps a file which killed the source from being read again until it changes."""
    last = _LastRead(stamp, has_text=False, skips=[(_FAILED_BEFORE, _HOW_TO_RETRY, 1)], kept=len(records))
    return Position(path, json.dumps(last))


def _id_of(path: str, page: int | None) -> str:
    return path if page is None else f"{path}{_PAGE_MARK}{page}"


def _changes(raws: list[Raw], records: list[Filed], full: bool) -> Iterator[Item]:
    """Yield what turns the filed documents of one file into these."""
    records_by_id = {record.id: record for record in records}
    for raw in raws:
        record = records_by_id.pop(raw.id, None)
        is_same = record is not None and (record.revision, record.state) == (raw.revision, raw.state)
        yield Unchanged() if is_same and not full else raw
    yield from map(Removed, records_by_id)
