"""The functions of the `files` import. Every path is checked against the grants here."""

import base64
import codecs
import hashlib
import io
import json
import os
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from memcastle.model import limits
from memcastle.model.contract import Refusal
from memcastle.sandbox.files.comparing import AskFiled, Comparisons
from memcastle.sandbox.files.databases import MAGIC_BYTES, refuse_database
from memcastle.sandbox.files.decoding import SNIFF_BYTES, decode, sniff
from memcastle.sandbox.files.listing import Entry, Walk
from memcastle.sandbox.files.stamps import Stamps
from memcastle.sandbox.files.streams import Archive, Stream, open_regular, refusing
from memcastle.sandbox.grants import FileGrants

_LONGEST_CHARACTER_BYTES = 4
# A guest's offset is unsigned, and the system's is signed. This is beyond any file, and leaves room to add a length.
_MAX_OFFSET = 1 << 62
_Walking = tuple[Walk, Iterator[Entry]]
"""A walk, and the entries that it has yet to give."""


class _Target(NamedTuple):
    """What a reader reads: a file or a member of it, either unpacked or as it is stored."""

    path: str
    member: str | None
    as_stored: bool


@dataclass
class _Reader:
    """An open file or ZIP member, kept so that the next span can go on where the last one ended."""

    stream: Stream
    version: tuple[int, ...]
    sniffed: tuple[str, int] | None = None
    """The encoding and the length of the byte order mark, once they are known."""


class _Span(NamedTuple):
    """The bytes of a span of text, the offset at which they end, and whether the file ends there too."""

    data: bytes
    encoding: str
    end: int
    is_last: bool

    def decoded(self, data: bytes) -> tuple[str, int, bool]:
        """Return the contract's piece for these bytes, or for a shorter form of them that ends as they do."""
        decoder = codecs.getincrementaldecoder(self.encoding)("replace")
        text = decoder.decode(data, self.is_last)
        partial_character, _ = decoder.getstate()
        return text, self.end - len(partial_character), self.is_last


class Files:
    """Serves the `files` import to one instance. A method raises a `Refusal` for what it may not or cannot read."""

    def __init__(
        self, grants: FileGrants, max_file_bytes: int, on_stamps: Callable[[Stamps], None] = lambda stamps: None
    ) -> None:
        self._grants = grants
        self._max_file_bytes = max_file_bytes
        self._on_stamps = on_stamps
        self._walker = ThreadPoolExecutor(1)
        # At most one walk and its next listing, by the request that would ask for that listing.
        self._prefetched: dict[object, tuple[_Walking, Future[list[Entry]]]] = {}
        self._comparisons = Comparisons()
        # The latest span that was trimmed and its whole lines, by its request. A source often asks for a few of them.
        self._last_trimmed: dict[object, tuple[_Span, list[bytes]]] = {}
        # The least recently used comes first.
        self._readers: dict[_Target, _Reader] = {}
        self._archive: Archive | None = None
        self._archive_key: object = None

    def list_folder(
        self, root: str, after: str | None, ignore: list[str], ignore_files: list[str]
    ) -> tuple[str, str | None]:
        """Return the next entries under `root` as JSON, and the path after which more follow."""
        entries, next_after = self._list(root, after, ignore, ignore_files)
        return json.dumps(entries, check_circular=False), next_after

    def compare_folder(
        self, ask: AskFiled, request: tuple[str, str | None, list[str], list[str]], hides_unchanged: bool
    ) -> tuple[str, int, str | None]:
        """Return the next page of a listing whose entries are paired with their records: see `Comparisons.page`."""
        root, token, ignore, ignore_files = request
        if token is None:
            token = self._comparisons.begin(root, self._all_entries(root, ignore, ignore_files), ask)
        return self._comparisons.page(token, hides_unchanged)

    def _all_entries(self, root: str, ignore: list[str], ignore_files: list[str]) -> Iterator[Entry]:
        entries, after = self._list(root, None, ignore, ignore_files)
        yield from entries
        while after:
            entries, after = self._list(root, after, ignore, ignore_files)
            yield from entries

    def _list(
        self, root: str, after: str | None, ignore: list[str], ignore_files: list[str]
    ) -> tuple[list[Entry], str | None]:
        """Return the next entries under `root`, and start listing those after them in the background."""
        root = self._grants.resolve(root)
        request = (root, tuple(ignore), tuple(ignore_files))
        with refusing(root):
            prefetched = self._prefetched.pop((request, after), None)
            if prefetched:
                (walk, remaining), listing = prefetched
                entries = listing.result()
            else:
                walk = Walk(self._grants, ignore, ignore_files)
                remaining = walk.entries(root, after or "")
                entries = _next_listing(remaining)
        self._on_stamps(walk.stamps)
        walk.stamps = Stamps()
        if len(entries) < limits.LISTING_ENTRIES:
            return entries, None
        next_after = entries[-1][0]
        # A source runs without the GIL, so the walk can go on meanwhile.
        listing = self._walker.submit(_next_listing, remaining)
        self._prefetched = {(request, next_after): ((walk, remaining), listing)}
        return entries, next_after

    def read_texts(self, paths: list[str]) -> list[tuple[str, str] | Refusal]:
        """Return the text and encoding of each file, or its refusal, for as many of `paths` as fit in one reply."""
        answers: list[tuple[str, str] | Refusal] = []
        size = 0
        for path in paths:
            if size >= limits.READ_BATCH_BYTES:
                break
            try:
                text, encoding = self._read_text(path)
                answers.append((text, encoding))
                size += len(text)
            except Refusal as refusal:
                answers.append(refusal.without_traceback())
        return answers

    def _read_text(self, path: str) -> tuple[str, str]:
        real = self._grants.resolve(path)
        with refusing(path), open_regular(real) as file:
            data = file.read(SNIFF_BYTES)
            if self._grants.hides_databases:
                refuse_database(real, data)
            if len(data) == SNIFF_BYTES:
                sniff(data, whole=False)  # A binary file is refused before the rest is read.
                data += file.read(max(0, self._max_file_bytes + 1 - len(data)))
            if len(data) > self._max_file_bytes:
                limit = f"`mining.max_file_bytes` ({self._max_file_bytes:,})"
                raise Refusal("too-large", f"it is larger than {limit}")
            return decode(data)

    def read_span(self, path: str, member: str | None, offset: int, length: int) -> tuple[str, int, bool]:
        """Return the text of a span, the offset at which it ends, and whether the file ends there too.

        Unless the file ends, the text stops after its last line feed or, without one, after its last whole character.
        """
        span = self._span(path, member, offset, length)
        return span.decoded(span.data)

    def read_trimmed(
        self, path: str, member: str | None, offset: int, length: int, keep: str
    ) -> tuple[str, int, bool, str | None]:
        """Do as `read_span` does, but leave the JSON objects in UTF-8 lines only the keys that `keep` names.

        The last value is the file's SHA-256, if the span is all of it.
        """
        from memcastle.sandbox.files.trimming import trim_lines  # Few sources need its library.

        span = self._span(path, member, offset, length)
        is_whole_file = span.is_last and len(span.data) == span.end
        digest = hashlib.sha256(span.data).hexdigest() if is_whole_file else None
        if span.encoding != "utf-8":
            return *span.decoded(span.data), digest
        lines = io.BytesIO(span.data).readlines()
        self._last_trimmed = {(path, member, offset, length): (span, lines)}
        return *span.decoded(trim_lines(lines, keep)), digest

    def read_line(self, path: str, member: str | None, offset: int, length: int, number: int) -> tuple[str, int, bool]:
        """Do as `read_span` does, but return only one line of the text, which is empty if there are too few."""
        trimmed = self._last_trimmed.get((path, member, offset, length))
        if trimmed:
            span, lines = trimmed
            return span.decoded(b"".join(lines[number : number + 1]))
        text, end, is_last = self.read_span(path, member, offset, length)
        return next(islice(io.StringIO(text), number, None), ""), end, is_last

    def _span(self, path: str, member: str | None, offset: int, length: int) -> _Span:
        length = max(_LONGEST_CHARACTER_BYTES, min(length, limits.READ_SPAN_BYTES))
        with self._reader(path, member) as reader:
            if reader.sniffed is None:
                head = reader.stream.read(0, SNIFF_BYTES)
                reader.sniffed = sniff(head, whole=len(head) < SNIFF_BYTES)
            encoding, mark_length = reader.sniffed
            offset = min(max(offset, mark_length), _MAX_OFFSET)
            data = reader.stream.read(offset, length + 1)  # The extra byte tells whether anything follows.
        is_last = len(data) <= length
        if not is_last:
            data = data[: _after_last_line(data[:length], encoding)]
        return _Span(data, encoding, offset + len(data), is_last)

    def read_bytes(self, path: str, member: str | None, offset: int, length: int) -> tuple[str, int]:
        """Return a span's bytes as they are stored, in Base64, and the size of the whole file or member."""
        with self._reader(path, member, as_stored=True) as reader:
            data = reader.stream.read(min(offset, _MAX_OFFSET), min(length, limits.READ_SPAN_BYTES))
        return base64.b64encode(data).decode(), reader.stream.stored_size

    def hash_span(self, path: str, member: str | None, offset: int, length: int) -> tuple[str, int]:
        """Return the SHA-256 of a span and its length, which is less than asked for if the file ends first."""
        offset = min(offset, _MAX_OFFSET)
        digest = hashlib.sha256()
        done = 0
        with self._reader(path, member) as reader:
            while data := reader.stream.read(offset + done, min(length - done, limits.MIB)):
                digest.update(data)
                done += len(data)
        return digest.hexdigest(), done

    def list_members(self, path: str) -> str:
        """Return the name, size and CRC-32 of each file in a ZIP archive, as JSON."""
        with refusing(path):
            members = self._open_archive(self._grants.resolve(path)).members
        return json.dumps([(name, info.file_size, info.CRC) for name, info in sorted(members.items())])

    @contextmanager
    def _reader(self, path: str, member: str | None, *, as_stored: bool = False) -> Iterator[_Reader]:
        """Lend out the reader that was last used for this file, or a new one if the file has changed since."""
        real = self._grants.resolve(path)
        target = _Target(real, member, as_stored)
        with refusing(path):
            reader = self._readers.pop(target, None)
            version = _version(real)
            if reader and reader.version != version:
                reader.stream.close()
                reader = None
            if reader is None:
                reader = _Reader(self._open_stream(target), version)
            try:
                yield reader
            except BaseException:
                reader.stream.close()
                raise
        self._readers[target] = reader
        if len(self._readers) > limits.OPEN_READERS:
            oldest = next(iter(self._readers))
            self._readers.pop(oldest).stream.close()

    def _open_stream(self, target: _Target) -> Stream:
        """Open a file or a member, unless it is a database that is hidden from the source."""
        archive = None if target.member is None else self._open_archive(target.path)
        if self._grants.hides_databases:
            with closing(Stream(target.path, archive, target.member)) as unpacked:
                refuse_database(target.member or target.path, unpacked.read(0, MAGIC_BYTES))
        return Stream(target.path, archive, target.member, as_stored=target.as_stored)

    def _open_archive(self, path: str) -> Archive:
        """Return the archive at `path`. Only one is kept open, so this closes any other, with its members' readers."""
        key = (path, _version(path))
        if self._archive is not None and self._archive_key != key:
            for target in list(self._readers):
                if target.member is not None:
                    self._readers.pop(target).stream.close()
            self._archive.close()
            self._archive = None
        if self._archive is None:
            self._archive = Archive(path)
            self._archive_key = key
        return self._archive


def _next_listing(remaining: Iterator[Entry]) -> list[Entry]:
    return list(islice(remaining, limits.LISTING_ENTRIES))


def _version(path: str) -> tuple[int, ...]:
    """Return a value that changes whenever the file at `path` does."""
    status = os.stat(path)
    return status.st_ino, status.st_size, status.st_ctime_ns


def _after_last_line(data: bytes, encoding: str) -> int:
    """Return the offset after the last line feed in `data`, or its length if it has none."""
    feed = "\n".encode(encoding)
    at = data.rfind(feed)
    while at > 0 and at % len(feed):  # In UTF-16 those bytes may straddle two characters.
        at = data.rfind(feed, 0, at + len(feed) - 1)
    return at + len(feed) if at >= 0 else len(data)
