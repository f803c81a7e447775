"""List and read the files that the source was granted.

Paths are absolute paths of the host. What the host refuses or cannot read raises `HostError`.
"""

import binascii
import io
import json
from collections.abc import Iterator, Sequence
from typing import Any, BinaryIO, Literal, NamedTuple

from memcastle_sdk._host import call, crossing, error_from, interface, optional, paged
from memcastle_sdk.errors import SourceError

_READ_BATCH = 128
_PIECE_BYTES = 4 << 20
_BUFFER_BYTES = 64 << 10
_TO_THE_END = (1 << 63) - 1


class Entry(NamedTuple):
    """One line of a listing.

    Only a `file` has a size and times, which are microseconds since 1970. `changed` is the inode's time, which no
    program can set. A folder is listed only if it was not entered, with `/` after its path.
    """

    path: str
    kind: Literal["file", "link", "special", "ignored", "protected", "unreadable"]
    size: int
    modified: int
    changed: int


class Piece(NamedTuple):
    """A stretch of a file's text. `end` is the offset of the next byte, and `last` says that nothing follows."""

    text: str
    end: int
    last: bool


class TrimmedPiece(NamedTuple):
    """A `Piece` whose lines may lack keys. `sha256` is the file's, if the piece was made from all of it."""

    text: str
    end: int
    last: bool
    sha256: str | None


class Member(NamedTuple):
    """One file in a ZIP archive."""

    name: str
    size: int
    crc32: int


def walk(root: str, ignore: Sequence[str] = (), ignore_files: Sequence[str] = ()) -> Iterator[Entry]:
    """List everything under a folder, or one file, ascending by path.

    `ignore_files` names the ignore files to honour, weakest first. `ignore` holds patterns in `.gitignore` syntax,
    which apply unless such a file says otherwise.
    """
    host = interface("files")

    def fetch_page(after: str | None) -> object:
        request = host.ListRequest(crossing(root), after, list(ignore), list(ignore_files), "")
        return call(host.list_folder, request)

    return paged(Entry, fetch_page)


def read_texts(paths: Sequence[str]) -> Iterator[str | SourceError]:
    """Yield the text of each file in turn or, without raising it, the error that says why it cannot be read."""
    host = interface("files")
    done = 0
    while done < len(paths):
        batch = [crossing(path) for path in paths[done : done + _READ_BATCH]]
        # The host answers for only as many as fit in one reply.
        for answer in host.read_texts(batch):
            done += 1
            value = answer.value
            yield value.text if isinstance(value, host.TextFile) else error_from(value)


def read_text(path: str) -> str:
    """Return the text of a whole file, decoded from whichever encoding it has."""
    answer = next(read_texts([path]))
    if isinstance(answer, SourceError):
        raise answer
    return answer


def read_pieces(
    path: str, member: str | None = None, offset: int = 0, piece_bytes: int = _PIECE_BYTES
) -> Iterator[Piece]:
    """Yield the text of a file or ZIP member of any size, in pieces that end with a line if they can.

    gzip and zstd are decompressed, and offsets count bytes after decompression.
    """
    host = interface("files")
    while True:
        span = host.Span(crossing(path), optional(member), offset, piece_bytes, "")
        piece = call(host.read_span, span)
        yield Piece(piece.text, piece.end, piece.last)
        if piece.last:
            return
        offset = piece.end


def keeping(*keys: str) -> str:
    """Return the `keep` that names these keys of a JSON object.

    `message.role` is the key `role` of the object at `message`, or of each object in the array there.
    """
    keep: dict[str, Any] = {}
    for key in sorted(keys, reverse=True):  # So a whole value comes after its parts, and replaces them.
        *outer_names, name = key.split(".")
        inner = keep
        for outer_name in outer_names:
            inner = inner.setdefault(outer_name, {})
        inner[name] = True
    return json.dumps(keep)


def read_trimmed(path: str, offset: int, keep: str, piece_bytes: int = _PIECE_BYTES) -> TrimmedPiece:
    """Return the piece at `offset`, in which a line that is a JSON object may have only the keys in `keep`."""
    host = interface("files")
    piece = call(host.read_trimmed, host.Span(crossing(path), None, offset, piece_bytes, ""), keep)
    return TrimmedPiece(piece.text, piece.end, piece.last, piece.sha256)


def read_line(path: str, offset: int, number: int, piece_bytes: int = _PIECE_BYTES) -> Piece:
    """Return the piece at `offset` with only one of its lines, counted from 0, and that line's line feed."""
    host = interface("files")
    piece = call(host.read_line, host.Span(crossing(path), None, offset, piece_bytes, ""), number)
    return Piece(piece.text, piece.end, piece.last)


class _StoredBytes(io.RawIOBase):
    """A file or a ZIP member that is read through the host, a span at a time."""

    def __init__(self, path: str, member: str | None) -> None:
        self.name = path
        self._member = member
        self._position = 0
        self._size: int = self._fetch(0).size

    def _fetch(self, length: int) -> Any:
        host = interface("files")
        span = host.Span(crossing(self.name), optional(self._member), self._position, length, "")
        return call(host.read_bytes, span)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        start = {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: self._size}[whence]
        if start + offset < 0:
            raise OSError(f"cannot seek before the start of {self.name}")
        self._position = start + offset
        return self._position

    def readinto(self, buffer: Any) -> int:
        data = binascii.a2b_base64(self._fetch(min(len(buffer), _PIECE_BYTES)).base64)
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)


def open_bytes(path: str, member: str | None = None) -> BinaryIO:
    """Open a file or a ZIP member of any size as a seekable binary file, such as a parser takes.

    Unlike `open`, this also works when the user has named one file and not its folder. gzip and zstd are not undone.
    """
    return io.BufferedReader(_StoredBytes(path, member), _BUFFER_BYTES)


def read_bytes(path: str, member: str | None = None) -> bytes:
    """Return all the bytes of a file or a ZIP member. For one that may not fit in memory, use `open_bytes`."""
    with open_bytes(path, member) as file:
        size = file.seek(0, io.SEEK_END)
        file.seek(0)
        return file.read(size)


def sha256(path: str, member: str | None = None, offset: int = 0, length: int = _TO_THE_END) -> str:
    """Return the SHA-256 of a range of a file's bytes after decompression, in hexadecimal."""
    host = interface("files")
    span = host.Span(crossing(path), optional(member), offset, length, "")
    return str(call(host.hash_span, span).sha256)


def members(path: str) -> list[Member]:
    """List the files of a ZIP archive, by name."""
    listed = call(interface("files").list_members, crossing(path))
    return [Member(*row) for row in json.loads(listed.entries)]
