"""Read any part of a file, a compressed file or a ZIP member, with a cap on what it unpacks to.

Each decompressor is imported when it is first needed, so that a child that reads only plain files starts sooner.
"""

import os
import stat
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, TYPE_CHECKING, cast

from memcastle.model import limits
from memcastle.model.contract import Refusal
from memcastle.model.installation import import_failure
from memcastle.sandbox.files.held import is_held

if TYPE_CHECKING:
    from zipfile import ZipInfo

_GZIP_MAGIC = b"\x1f\x8b"
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_SKIP_STEP_BYTES = limits.MIB
_UTF8_NAME_FLAG = 0x800


@contextmanager
def refusing(path: str) -> Iterator[None]:
    """Turn any error in the block into a `Refusal` about `path`.

    Whatever goes wrong with a file is that file's problem, not the run's. A module that cannot be loaded is the run's.
    """
    try:
        yield
    except Refusal:
        raise
    except (FileNotFoundError, NotADirectoryError):
        raise Refusal("not-found", f"{path} does not exist") from None
    except Exception as error:  # Each decompressor has errors of its own.
        broken = import_failure(error)
        if broken:
            raise broken from None
        cause = error.strerror if isinstance(error, OSError) and error.strerror else error
        raise Refusal("failed", f"cannot read {path}: {cause}") from None


def open_regular(path: str) -> IO[bytes]:
    """Open a regular file for reading. Anything else raises a `Refusal`, and a link an `OSError`."""
    if is_held(path):
        raise Refusal("denied", f"{path} belongs to a database that is open")
    # Opening a FIFO would wait for a writer, hence `O_NONBLOCK`.
    handle = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    if not stat.S_ISREG(os.fstat(handle).st_mode):
        os.close(handle)
        raise Refusal("not-text", f"{path} is not a regular file")
    return open(handle, "rb")


class Archive:
    """An open ZIP file, whose table of contents is read once."""

    def __init__(self, path: str) -> None:
        from zipfile import BadZipFile, ZipFile

        self._file = open_regular(path)
        try:
            self.zip: ZipFile = ZipFile(self._file)
        except BadZipFile:
            self._file.close()
            raise Refusal("failed", f"{path} is not a ZIP archive, or is damaged or cut short") from None
        self.members = {_member_name(info): info for info in self.zip.infolist() if not info.is_dir()}
        unpacked_size = sum(info.file_size for info in self.members.values())
        packed_size = os.fstat(self._file.fileno()).st_size
        if unpacked_size > _max_unpacked_size(packed_size):
            self.close()
            raise _bomb_refusal(path)

    def close(self) -> None:
        self.zip.close()
        self._file.close()


def _member_name(member: "ZipInfo") -> str:
    """Return a member's name, read as UTF-8 where it can be: many programs write UTF-8 names without saying so."""
    if member.flag_bits & _UTF8_NAME_FLAG:
        return member.filename
    try:
        return member.filename.encode("cp437").decode()
    except UnicodeError:
        return member.filename


class Stream:
    """The unpacked bytes of a file or a ZIP member, by offset.

    Reading on is cheap. Going back reads a packed file again from its start. With `as_stored`, gzip and zstd are
    left as they are.
    """

    def __init__(self, path: str, archive: Archive | None, member: str | None, *, as_stored: bool = False) -> None:
        self._as_stored = as_stored
        self._path = path
        self._archive = archive
        self._member = member
        self._resources = ExitStack()
        self._restart()

    def _restart(self) -> None:
        """Open the file anew, at its start."""
        self._resources.close()
        if self._archive and self._member is not None:
            info = self._archive.members.get(self._member)
            if not info:
                raise Refusal("not-found", f"{self._path} has no member {self._member}")
            file = self._archive.zip.open(info)
            packed_size = info.compress_size
            self.stored_size = info.file_size
        else:
            file = open_regular(self._path)
            packed_size = self.stored_size = os.fstat(file.fileno()).st_size
        self._file = self._resources.enter_context(file)
        magic = file.read(len(_ZSTD_MAGIC))
        file.seek(0)
        is_compressed = magic.startswith((_GZIP_MAGIC, _ZSTD_MAGIC)) and not self._as_stored
        self._is_plain = self._archive is None and not is_compressed
        if is_compressed:
            self._file = self._resources.enter_context(_decompressing(file, magic))
        self._max_size = _max_unpacked_size(packed_size)
        # The last bytes read and their offset, kept for a reader that took fewer.
        self._buffer = b""
        self._buffer_start = 0

    def read(self, offset: int, length: int) -> bytes:
        """Return `length` bytes from `offset`, or fewer if the file ends first."""
        if self._is_plain:
            return os.pread(self._file.fileno(), length, offset)
        if not self._seek(offset):
            return b""
        while len(self._buffer) < length:
            more = self._unpack(length - len(self._buffer))
            if not more:
                break
            self._buffer += more
        return self._buffer[:length]

    @property
    def _buffer_end(self) -> int:
        return self._buffer_start + len(self._buffer)

    def _seek(self, offset: int) -> bool:
        """Make the buffer start at `offset`. Return false if the file ends before that."""
        if offset < self._buffer_start:
            self._restart()
        while self._buffer_end < offset:
            end = self._buffer_end
            self._buffer = self._unpack(min(offset - end, _SKIP_STEP_BYTES))
            self._buffer_start = end
            if not self._buffer:
                return False
        self._buffer = self._buffer[offset - self._buffer_start :]
        self._buffer_start = offset
        return True

    def _unpack(self, length: int) -> bytes:
        """Return up to `length` of the bytes that follow the buffer, unless the file has unpacked to too much."""
        if self._buffer_end > self._max_size:
            raise _bomb_refusal(self._path)
        return self._file.read(length)

    def close(self) -> None:
        self._resources.close()


def _decompressing(file: IO[bytes], magic: bytes) -> IO[bytes]:
    if magic.startswith(_GZIP_MAGIC):
        from gzip import GzipFile

        return cast(IO[bytes], GzipFile(fileobj=file))
    if sys.version_info >= (3, 14):
        from compression.zstd import ZstdFile
    else:
        from backports.zstd import ZstdFile

    return cast(IO[bytes], ZstdFile(file))


def _max_unpacked_size(packed_size: int) -> int:
    return max(limits.UNPACKED_FREE_BYTES, packed_size * limits.UNPACKED_RATIO)


def _bomb_refusal(path: str) -> Refusal:
    return Refusal(
        "too-large",
        f"{path} unpacks to over {limits.UNPACKED_RATIO} times its size, as a decompression bomb "
        "does; if you trust it, unpack it first",
    )
