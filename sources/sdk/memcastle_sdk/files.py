"""List and read the files that the source was granted."""

import json
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from memcastle_sdk._host import call, crossing, error_from, interface, optional, paged
from memcastle_sdk.errors import SourceError

_READ_BATCH = 128
_PIECE_BYTES = 4 << 20
_TO_THE_END = (1 << 63) - 1


class Entry(NamedTuple):
    """One line of a listing. Times are microseconds since 1970."""

    path: str
    kind: Literal["file", "link", "special", "ignored", "protected", "unreadable"]
    size: int
    modified: int
    changed: int


class Piece(NamedTuple):
    text: str
    end: int
    last: bool


class Member(NamedTuple):
    name: str
    size: int
    crc32: int


def walk(root: str, ignore: Sequence[str] = (), ignore_files: Sequence[str] = ()) -> Iterator[Entry]:
    """Everything under a folder, ascending by path."""
    host = interface("files")

    def ask(after: str | None) -> object:
        return call(host.list_folder, host.ListRequest(crossing(root), after, [*ignore], [*ignore_files], ""))

    return paged(Entry, ask)


def read_texts(paths: Sequence[str]) -> Iterator[str | SourceError]:
    """The text of each file in turn, or the reason why it cannot be read."""
    host = interface("files")
    done = 0
    while done < len(paths):
        for answer in host.read_texts([crossing(p) for p in paths[done : done + _READ_BATCH]]):
            done += 1
            value = answer.value
            yield value.text if isinstance(value, host.TextFile) else error_from(value)


def read_text(path: str) -> str:
    """A whole file, decoded from whichever encoding it has."""
    answer = next(read_texts([path]))
    if isinstance(answer, SourceError):
        raise answer
    return answer


def read_pieces(
    path: str, member: str | None = None, offset: int = 0, piece_bytes: int = _PIECE_BYTES
) -> Iterator[Piece]:
    """A file or ZIP member of any size, decompressed, in pieces that end with a line if they can."""
    host = interface("files")
    while True:
        span = host.Span(crossing(path), optional(member), offset, piece_bytes, "")
        piece = call(host.read_span, span)
        yield Piece(piece.text, piece.end, piece.last)
        if piece.last:
            return
        offset = piece.end


def sha256(path: str, member: str | None = None, offset: int = 0, length: int = _TO_THE_END) -> str:
    """The hash of a range of bytes, after decompression."""
    host = interface("files")
    span = host.Span(crossing(path), optional(member), offset, length, "")
    return str(call(host.hash_span, span).sha256)


def members(path: str) -> list[Member]:
    """The files of a ZIP archive."""
    listed = call(interface("files").list_members, crossing(path))
    return [Member(*row) for row in json.loads(listed.entries)]
