"""A source of agent histories that are rewritten whole or must be replayed, given only how to read one file.

    class Notes(SessionSource):
        name = "notes"
        kind = "a Notes session"

        def recognises(self, file):
            return '"messages"' in file.head

        def read(self, file):
            messages = [value for key, value in file.fields("messages") if key == "messages"]
            yield History(file.stem, [Turn(message["id"], message["role"], message["text"]) for message in messages])

A file is read from the top whenever it has changed. Only its new and changed exchanges are filed, and those that it
no longer holds are retired. For JSON Lines that only grow, `transcripts.TranscriptSource` reads less.
"""

import posixpath
import re
from abc import abstractmethod
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar

from memcastle_sdk import conversations, files, jsonstreams, places
from memcastle_sdk._histories import History, Ledger
from memcastle_sdk.errors import HostError
from memcastle_sdk.exchanges import Wanted, only_new, skips_of
from memcastle_sdk.files import Entry
from memcastle_sdk.folders import stamp
from memcastle_sdk.jsonstreams import Bad, Lines, object_of
from memcastle_sdk.source import Source
from memcastle_sdk.transcripts import MALFORMED_ERRORS, Record, holds_speech
from memcastle_sdk.values import Document, Filtered, Identity, Item, Raw, Request, Run, Skip

__all__ = ["History", "SessionFile", "SessionSource"]

HEAD_BYTES = 64 << 10
"""How much of a file's start `SessionFile.head` holds, at most."""


class SessionFile:
    """One file that may hold sessions, with ways to read it that count whatever is damaged."""

    def __init__(self, entry: Entry, request: Request, wanted: Wanted, roots: Container[str]) -> None:
        self.entry = entry
        self.path = entry.path
        self.stem = posixpath.basename(entry.path).partition(".")[0]
        """Its name, up to the first dot."""
        self.modified = conversations.instant(entry.modified / 1e6)
        """When it was last written. It is no time for a turn: each rewrite would change every exchange."""
        self.request = request
        self.wanted = wanted
        self.skipped: Counter[str] = Counter()
        self.is_damaged = False
        self._roots = roots

    @cached_property
    def head(self) -> str:
        """The start of its text. If the file is not text, this raises the `HostError` that has it skipped."""
        text = ""
        for piece in files.read_pieces(self.path, piece_bytes=HEAD_BYTES):
            text += piece.text
            if len(text) >= HEAD_BYTES // 2:  # A piece ends with a line, so the first may be short.
                break
        return text[:HEAD_BYTES]

    def records(self) -> Iterator[Record]:
        """Yield the objects of a JSON Lines file."""
        for _, record in jsonstreams.records(Lines(self.path)):
            if isinstance(record, Bad):
                self.damaged(record.reason)
            else:
                yield record

    def items(self) -> Iterator[Record]:
        """Yield the items of a JSON array. A bad one becomes an empty object, so that the rest keep their places."""
        for value in jsonstreams.values(self.path):
            if not isinstance(value, dict):
                self.damaged(value.reason if isinstance(value, Bad) else "malformed record")
            yield object_of(value)

    def fields(self, *streamed: str) -> Iterator[tuple[str, Any]]:
        """Yield the keys and values of a JSON object. The arrays at the keys in `streamed` come an item at a time."""
        for key, value in jsonstreams.fields(self.path, streamed):
            if isinstance(value, Bad):
                self.damaged(value.reason)
            else:
                yield key, value

    def beside(self, relative_path: str) -> str | None:
        """Return the path of another file, given from this one's folder, unless it lies outside what is mined."""
        return _beside(self.path, relative_path, self._roots)

    def text_beside(self, relative_path: str) -> str:
        """Return the text of such a file, which must be small, or nothing if it cannot be read."""
        path = self.beside(relative_path)
        try:
            return files.read_text(path) if path else ""
        except HostError:
            return ""

    def json_beside(self, relative_path: str) -> Any:
        """Return the JSON in such a file, or `None`."""
        try:
            return jsonstreams.loads(self.text_beside(relative_path))
        except ValueError:
            return None

    def skip(self, reason: str, count: int = 1) -> None:
        """Count something that is passed over on purpose."""
        self.skipped[reason] += count

    def damaged(self, reason: str) -> None:
        """Count something that cannot be read. It may have held an exchange, so nothing more is retired."""
        self.skip(reason)
        self.is_damaged = True

    def unknown(self, kind: object, record: Record) -> None:
        """Count a record of an unknown type, if it seems to hold speech. Any other is bookkeeping."""
        if holds_speech(record):
            self.skip(f"unknown record type {str(kind)[:40]}")


class SessionSource(Source):
    """A whole source of such histories. A subclass sets `name` and `kind`, and writes `recognises` and `read`.

    Its manifest needs the capabilities `incremental` and `lasting_state`, and the options of `exchanges.Wanted`.
    """

    name: ClassVar[str]
    """The source's name, which is also its collection, its wing and a tag of its documents."""
    kind: ClassVar[str]
    """What messages call one of its files, such as `a Cline session`."""
    sidecars: ClassVar[Sequence[str]] = ()
    """Patterns, in `.gitignore` syntax, of files and folders that are never looked at."""
    place_suffix: ClassVar[re.Pattern[str] | None] = None
    """The end of a default place's path that varies, as with the editor or the project. The identity leaves it out."""

    def is_candidate(self, path: str) -> bool:
        """Return whether a file in a folder is worth opening. The others are passed over without a skip.

        A file that the user named is opened whatever this says.
        """
        return True

    def companions(self, path: str) -> Sequence[str]:
        """Return the files, by their paths from this one's folder, whose change should have it read again.

        They may hold its title, its working directory or a database's log, and need not exist.
        """
        return ()

    @abstractmethod
    def recognises(self, file: SessionFile) -> bool:
        """Return whether a file is in this source's format. Judge by its content, such as `file.head`."""

    @abstractmethod
    def read(self, file: SessionFile) -> Iterable[History]:
        """Yield the sessions of a file. Each one's turns are consumed, or given up, before the next is asked for."""

    def identify(self, request: Request) -> Identity:
        identity = places.identify(request, self.name, "sessions", Wanted.of(request).account)
        if request.locator is not None or self.place_suffix is None:
            return identity
        # Default places come and go, which must not make it another identity.
        folders = [self.place_suffix.sub("", place) for place in request.places]
        return replace(identity, locator=posixpath.commonpath(folders))

    def acquire(self, run: Run) -> Iterator[Item]:
        return only_new(self._read_files(run, Wanted.of(run.request)))

    def normalize(self, raw: Raw) -> Document:
        return conversations.normalize(raw)

    def _read_files(self, run: Run, wanted: Wanted) -> Iterator[Item]:
        request = run.request
        roots = frozenset(run.identity.covers)  # All that may be read, even in a hook's run of one file.
        entries = yield from places.listed(request, self.sidecars)
        by_path = {entry.path: entry for entry in entries}
        candidates = [entry for entry in entries if entry.path == request.locator or self.is_candidate(entry.path)]
        # Of two copies of a session, the newer is best read first: the older then files nothing that must be retired.
        candidates.sort(key=lambda entry: entry.modified, reverse=True)
        parts = []
        for entry in candidates:
            together = [entry, *self._companion_entries(entry.path, by_path, roots)]
            modified = conversations.instant(max(member.modified for member in together) / 1e6) or ""
            if modified < wanted.since:
                yield Filtered()
            else:
                parts.append(places.Part(entry.path, None, " ".join(map(stamp, together))))
        ledger = Ledger(self.name, wanted)

        def read_part(part: places.Part) -> Iterator[Item]:
            entry = by_path[part.path]
            if entry.size:
                yield from self._read_file(SessionFile(entry, request, wanted, roots), ledger)
            else:
                yield Skip(entry.path, "empty file")

        yield from places.each_changed(request, parts, read_part)

    def _companion_entries(self, path: str, listed: dict[str, Entry], roots: Container[str]) -> Iterator[Entry]:
        for relative_path in self.companions(path):
            companion = _beside(path, relative_path, roots)
            if companion in listed:
                yield listed[companion]
            elif companion:
                # A hook's run lists only one file, and `sidecars` may hide a companion.
                with suppress(HostError):
                    yield from files.walk(companion)

    def _read_file(self, file: SessionFile, ledger: Ledger) -> Iterator[Item]:
        if not self.recognises(file):
            yield places.wrong_kind(file.request, file.path, self.kind)
            return
        has_sessions = False
        try:
            for history in self.read(file):
                has_sessions = True
                try:
                    yield from ledger.items(history, file.entry, lambda: file.is_damaged)
                except _UNEXPECTED_SHAPE:
                    file.damaged("malformed session")
        except _UNEXPECTED_SHAPE:
            file.damaged("malformed file")
        if not has_sessions and not file.skipped:
            file.skip("nothing was said")
        yield from skips_of(file.skipped, file.path)


_UNEXPECTED_SHAPE = (*MALFORMED_ERRORS, IndexError, RecursionError)


def _beside(path: str, relative_path: str, roots: Container[str]) -> str | None:
    """Return a path that is given from a file's folder, if it lies in one of the roots. The host would deny others."""
    other = posixpath.normpath(posixpath.join(posixpath.dirname(path), relative_path))
    ancestor = other
    while ancestor not in roots:
        if ancestor == posixpath.dirname(ancestor):
            return None
        ancestor = posixpath.dirname(ancestor)
    return other
