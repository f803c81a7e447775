"""The functions of the `files` import. Every path is checked against the grants here."""

import codecs
import hashlib
import json
import os
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice

from memcastle.model import limits
from memcastle.model.contract import Refusal
from memcastle.sandbox.files.decoding import SNIFF_BYTES, decode, sniff
from memcastle.sandbox.files.listing import Entry, Walk
from memcastle.sandbox.files.streams import Archive, Stream, open_regular, refusing
from memcastle.sandbox.grants import FileGrants

_LONGEST_CHARACTER = 4
_FARTHEST = 1 << 62
_Listing = tuple[str, str | None]
"""The entries as JSON, and the path after which more follow."""


@dataclass
class _Reader:
    stream: Stream
    version: tuple[int, ...]
    encoding: tuple[str, int] | None = None


class Files:
    def __init__(self, grants: FileGrants, max_file_bytes: int) -> None:
        self._grants, self._max_file_bytes = grants, max_file_bytes
        self._walker = ThreadPoolExecutor(1)
        self._ahead: dict[object, tuple[Iterator[Entry], Future[_Listing]]] = {}
        self._readers: dict[tuple[str, str | None], _Reader] = {}
        self._archive: tuple[object, Archive] | None = None

    def list_folder(self, root: str, after: str | None, ignore: list[str], ignore_files: list[str]) -> _Listing:
        root = self._grants.resolve(root)
        request = (root, *ignore, None, *ignore_files)
        with refusing(root):
            if ahead := self._ahead.pop((request, after), None):
                walk, (entries, following) = ahead[0], ahead[1].result()
            else:
                walk = Walk(self._grants, ignore, ignore_files).entries(root, after or "")
                entries, following = _next_listing(walk)
        if following:  # A source runs without the interpreter's lock, so the walk can go on meanwhile.
            self._ahead = {(request, following): (walk, self._walker.submit(_next_listing, walk))}
        return entries, following

    def read_texts(self, paths: list[str]) -> list[tuple[str, str] | Refusal]:
        answers: list[tuple[str, str] | Refusal] = []
        size = 0
        for path in paths:
            if size >= limits.READ_BATCH_BYTES:
                break
            try:
                answers.append(read := self._read_text(path))
                size += len(read[0])
            except Refusal as refusal:
                answers.append(refusal.bare())
        return answers

    def _read_text(self, path: str) -> tuple[str, str]:
        with refusing(path), open_regular(self._grants.resolve(path)) as file:
            data = file.read(SNIFF_BYTES)
            if len(data) == SNIFF_BYTES:
                sniff(data, whole=False)  # A binary file is refused before the rest is read.
                data += file.read(max(0, self._max_file_bytes + 1 - len(data)))
            if len(data) > self._max_file_bytes:
                limit = f"`mining.max_file_bytes` ({self._max_file_bytes:,})"
                raise Refusal("too-large", f"it is larger than {limit}")
            return decode(data)

    def read_span(self, path: str, member: str | None, offset: int, length: int) -> tuple[str, int, bool]:
        length = max(_LONGEST_CHARACTER, min(length, limits.READ_SPAN_BYTES))
        with self._reader(path, member) as reader:
            if reader.encoding is None:
                head = reader.stream.read(0, SNIFF_BYTES)
                reader.encoding = sniff(head, whole=len(head) < SNIFF_BYTES)
            encoding, mark = reader.encoding
            offset = min(max(offset, mark), _FARTHEST)
            data = reader.stream.read(offset, length + 1)
        if not (last := len(data) <= length):
            data = data[: _after_last_line(data[:length], encoding)]
        decoder = codecs.getincrementaldecoder(encoding)("replace")
        text = decoder.decode(data, last)
        return text, offset + len(data) - len(decoder.getstate()[0]), last

    def hash_span(self, path: str, member: str | None, offset: int, length: int) -> tuple[str, int]:
        digest, done = hashlib.sha256(), 0
        with self._reader(path, member) as reader:
            while data := reader.stream.read(min(offset, _FARTHEST) + done, min(length - done, limits.MIB)):
                digest.update(data)
                done += len(data)
        return digest.hexdigest(), done

    def list_members(self, path: str) -> str:
        with refusing(path):
            members = self._open_archive(self._grants.resolve(path)).members
        return json.dumps([(name, each.file_size, each.CRC) for name, each in sorted(members.items())])

    @contextmanager
    def _reader(self, path: str, member: str | None) -> Iterator[_Reader]:
        """The reader that was last used for this file, unless the file has changed since."""
        real = self._grants.resolve(path)
        with refusing(path):
            reader, version = self._readers.pop((real, member), None), _version(real)
            if reader and reader.version != version:
                reader.stream.close()
                reader = None
            if reader is None:
                archive = None if member is None else self._open_archive(real)
                reader = _Reader(Stream(real, archive, member), version)
            try:
                yield reader
            except BaseException:
                reader.stream.close()
                raise
        self._readers[real, member] = reader
        if len(self._readers) > limits.OPEN_READERS:
            self._readers.pop(next(iter(self._readers))).stream.close()

    def _open_archive(self, path: str) -> Archive:
        key = (path, _version(path))
        if self._archive and self._archive[0] != key:
            for each in [each for each in self._readers if each[1] is not None]:
                self._readers.pop(each).stream.close()
            self._archive[1].close()
            self._archive = None
        if self._archive is None:
            self._archive = key, Archive(path)
        return self._archive[1]


def _next_listing(walk: Iterator[Entry]) -> _Listing:
    entries = list(islice(walk, limits.LISTING_ENTRIES))
    return json.dumps(entries, check_circular=False), entries[-1][0] if len(entries) == limits.LISTING_ENTRIES else None


def _version(path: str) -> tuple[int, ...]:
    status = os.stat(path)
    return status.st_ino, status.st_size, status.st_ctime_ns


def _after_last_line(data: bytes, encoding: str) -> int:
    feed = "\n".encode(encoding)
    at = data.rfind(feed)
    while at > 0 and at % len(feed):  # In UTF-16 those bytes may straddle two characters.
        at = data.rfind(feed, 0, at + len(feed) - 1)
    return at + len(feed) if at >= 0 else len(data)
