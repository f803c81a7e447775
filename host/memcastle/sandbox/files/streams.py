"""Read any part of a file, a compressed file or a ZIP member, with a cap on what it unpacks to."""

import os
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, TYPE_CHECKING, cast

from memcastle.model import limits
from memcastle.model.contract import Refusal

if TYPE_CHECKING:
    from zipfile import ZipInfo

_GZIP, _ZSTD = b"\x1f\x8b", b"\x28\xb5\x2f\xfd"
_STEP = 1 << 20
_UTF8_NAME_FLAG = 0x800


@contextmanager
def refusing(path: str) -> Iterator[None]:
    """Whatever goes wrong with a file is that file's problem, not the run's."""
    try:
        yield
    except Refusal:
        raise
    except (FileNotFoundError, NotADirectoryError):
        raise Refusal("not-found", f"{path} does not exist") from None
    except Exception as error:  # Each decompressor has errors of its own.
        cause = error.strerror if isinstance(error, OSError) and error.strerror else error
        raise Refusal("failed", f"cannot read {path}: {cause}") from None


def open_regular(path: str) -> IO[bytes]:
    """Opening a FIFO would wait for a writer, hence `O_NONBLOCK`."""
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
        self.members = {_name(each): each for each in self.zip.infolist() if not each.is_dir()}
        unpacked = sum(each.file_size for each in self.members.values())
        if unpacked > _cap(os.fstat(self._file.fileno()).st_size):
            self.close()
            raise _bomb(path)

    def close(self) -> None:
        self.zip.close()
        self._file.close()


def _name(member: "ZipInfo") -> str:
    """Many programs write UTF-8 names without saying so."""
    if member.flag_bits & _UTF8_NAME_FLAG:
        return member.filename
    try:
        return member.filename.encode("cp437").decode()
    except UnicodeError:
        return member.filename


class Stream:
    """Unpacked bytes by offset. Reading on is cheap; going back reads a packed file again."""

    def __init__(self, path: str, archive: Archive | None, member: str | None) -> None:
        self._path, self._archive, self._member = path, archive, member
        self._resources = ExitStack()
        self._restart()

    def _restart(self) -> None:
        self._resources.close()
        if self._archive and self._member is not None:
            if not (info := self._archive.members.get(self._member)):
                raise Refusal("not-found", f"{self._path} has no member {self._member}")
            file, size = self._archive.zip.open(info), info.compress_size
        else:
            file = open_regular(self._path)
            size = os.fstat(file.fileno()).st_size
        self._file = self._resources.enter_context(file)
        magic = file.read(len(_ZSTD))
        file.seek(0)
        self._plain = self._archive is None and not magic.startswith((_GZIP, _ZSTD))
        if magic.startswith((_GZIP, _ZSTD)):
            self._file = self._resources.enter_context(_unpacking(file, magic))
        self._cap = _cap(size)
        self._start, self._held = 0, b""  # The last bytes read, kept for a reader that took fewer.

    def read(self, offset: int, length: int) -> bytes:
        if self._plain:
            return os.pread(self._file.fileno(), length, offset)
        if offset < self._start:
            self._restart()
        while (behind := offset - self._start - len(self._held)) > 0:
            self._start, self._held = self._start + len(self._held), self._more(min(behind, _STEP))
            if not self._held:
                return b""
        self._start, self._held = offset, self._held[offset - self._start :]
        while len(self._held) < length and (more := self._more(length - len(self._held))):
            self._held += more
        return self._held[:length]

    def _more(self, length: int) -> bytes:
        if self._start + len(self._held) > self._cap:
            raise _bomb(self._path)
        return self._file.read(length)

    def close(self) -> None:
        self._resources.close()


def _unpacking(file: IO[bytes], magic: bytes) -> IO[bytes]:
    if magic.startswith(_GZIP):
        from gzip import GzipFile

        return cast(IO[bytes], GzipFile(fileobj=file))
    from zstandard import ZstdDecompressor

    return ZstdDecompressor().stream_reader(file, read_across_frames=True)


def _cap(packed_size: int) -> int:
    return max(limits.UNPACKED_FREE_BYTES, packed_size * limits.UNPACKED_RATIO)


def _bomb(path: str) -> Refusal:
    return Refusal(
        "too-large",
        f"{path} unpacks to over {limits.UNPACKED_RATIO} times its size, as a decompression bomb "
        "does; if you trust it, unpack it first",
    )
