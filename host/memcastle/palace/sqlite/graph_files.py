"""Name and check the files of the vector index, and erase vectors from them in place.

usearch can only mark a vector as removed, which keeps its bytes. But its documented format starts with a plain matrix
of all vectors, so one can be overwritten with zeros. Its node stays in the graph, far from every query. Writing in
place takes no free space, and also reaches a process that has the file mapped.
"""

import mmap
import os
import struct
import zlib
from collections.abc import Container
from pathlib import Path
from typing import NamedTuple, Self

_MATRIX_HEADER = struct.Struct("=II")  # The number of vectors, and the bytes in each.
_CHECKSUM_BLOCK_BYTES = 1 << 20
_SUFFIX = ".usearch"
_ERASING = "erasing-"

# With a larger share of blank nodes, searches begin to miss what lies behind them, and the graph is built anew.
_MAX_BLANK_SHARE = 0.2


class GraphFile(NamedTuple):
    """A saved graph, as its name `SPACE.EPOCH.LAST_ROW.CHECKSUM.usearch` describes it."""

    folder: Path
    space: int
    epoch: str
    last_row: int
    """The row of the last vector that it holds."""
    checksum: str
    is_being_erased: bool = False
    """Whether its matrix is being changed. Its name then has a prefix, and the checksum of what follows the matrix."""

    @classmethod
    def at(cls, path: Path) -> Self | None:
        """Read a file's name, or return `None` if it is not that of a graph."""
        try:
            space, epoch, last_row, checksum = path.stem.removeprefix(_ERASING).split(".")
            return cls(path.parent, int(space), epoch, int(last_row), checksum, path.name.startswith(_ERASING))
        except ValueError:
            return None

    @property
    def path(self) -> Path:
        prefix = _ERASING if self.is_being_erased else ""
        return self.folder / f"{prefix}{self.space}.{self.epoch}.{self.last_row}.{self.checksum}{_SUFFIX}"

    def is_intact(self) -> bool:
        try:
            start = _read_matrix(self.path).end if self.is_being_erased else 0
            return _checksum(self.path, start) == self.checksum
        except OSError:
            return False


class _Matrix(NamedTuple):
    """The size of the matrix at the start of a graph."""

    vectors: int
    width: int

    @classmethod
    def of(cls, header: bytes | bytearray, graph_bytes: int) -> Self:
        """Read the header. One that is damaged gives an empty matrix."""
        if len(header) == _MATRIX_HEADER.size:
            matrix = cls(*_MATRIX_HEADER.unpack(header))
            if matrix.width and matrix.end <= graph_bytes:
                return matrix
        return cls(vectors=0, width=1)

    @property
    def end(self) -> int:
        return _MATRIX_HEADER.size + self.vectors * self.width

    def find_deleted(self, graph: mmap.mmap | bytearray, stored: Container[int]) -> tuple[list[int], bool]:
        """Return the offsets of the vectors to blank, and whether the graph will be worth keeping after that."""
        blank = bytes(self.width)
        offsets = []
        blanks = 0
        for offset in range(_MATRIX_HEADER.size, self.end, self.width):
            vector = bytes(graph[offset : offset + self.width])
            if hash(vector) not in stored:
                blanks += 1
                if vector != blank:
                    offsets.append(offset)
        return offsets, self.vectors > 0 and blanks <= _MAX_BLANK_SHARE * self.vectors


def all_paths(folder: Path) -> list[Path]:
    """Return every file that may hold vectors, whether or not it is of any use."""
    return sorted(folder.glob(f"*{_SUFFIX}"))


def save(graph: bytearray, file: GraphFile, stored: Container[int]) -> None:
    """Write a graph in place of its space's files, with only the vectors whose `hash` is in `stored`.

    `file` needs no checksum. If too many vectors have been deleted since the graph was built, nothing is written.
    """
    matrix = _Matrix.of(graph[: _MATRIX_HEADER.size], len(graph))
    offsets, is_worth_keeping = matrix.find_deleted(graph, stored)
    if not is_worth_keeping:
        return
    for offset in offsets:
        graph[offset : offset + matrix.width] = bytes(matrix.width)
    scratch = file.folder / f"next{_SUFFIX}"
    try:
        with open(os.open(scratch, os.O_CREAT | os.O_WRONLY | os.O_TRUNC, 0o600), "wb") as opened:
            opened.write(graph)
        for path in all_paths(file.folder):
            old = GraphFile.at(path)
            if old and old.space == file.space:
                path.unlink()
        scratch.replace(file._replace(checksum=f"{zlib.crc32(graph):08x}").path)
    finally:
        scratch.unlink(missing_ok=True)


def erase_deleted(file: GraphFile, stored: Container[int]) -> None:
    """Blank the vectors whose `hash` is not in `stored`. Then delete the file, if it is damaged or mostly blank.

    Meanwhile the file has a name that searches pass over. If this is cut short, another call goes on from there.
    """
    matrix = _read_matrix(file.path)
    if not matrix.vectors:
        file.path.unlink()
        return
    with file.path.open("rb") as opened, mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ) as graph:
        offsets, is_worth_keeping = matrix.find_deleted(graph, stored)
    is_usable = is_worth_keeping and file.is_intact()
    if is_usable and not offsets and not file.is_being_erased:
        return
    # A damaged file gets no checksum, so that it does not pass for intact if this is cut short.
    graph_checksum = _checksum(file.path, matrix.end) if is_usable else "none"
    erasing = file._replace(checksum=graph_checksum, is_being_erased=True)
    file.path.replace(erasing.path)
    with erasing.path.open("r+b") as target:
        for offset in offsets:
            target.seek(offset)
            target.write(bytes(matrix.width))
        target.flush()
        os.fsync(target.fileno())
    if is_usable:
        erasing.path.replace(file._replace(checksum=_checksum(erasing.path), is_being_erased=False).path)
    else:
        erasing.path.unlink()


def _read_matrix(path: Path) -> _Matrix:
    with path.open("rb") as file:
        return _Matrix.of(file.read(_MATRIX_HEADER.size), os.fstat(file.fileno()).st_size)


def _checksum(path: Path, start: int = 0) -> str:
    """Return the CRC-32 of a file from an offset to its end, in hexadecimal."""
    crc = 0
    with path.open("rb") as file:
        file.seek(start)
        while block := file.read(_CHECKSUM_BLOCK_BYTES):
            crc = zlib.crc32(block, crc)
    return f"{crc:08x}"
