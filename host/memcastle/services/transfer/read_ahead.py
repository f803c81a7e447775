"""Read a snapshot of the palace to its end at full speed, however slowly its values are taken.

An open snapshot keeps deleted text on the disk, so `forget` has to wait for it. A thread therefore reads ahead of the
caller, and what the caller is not ready for waits in a file that has no name, which no crash can leave behind.
"""

import os
import pickle
import tempfile
import threading
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path
from queue import SimpleQueue
from typing import IO, Any, NamedTuple, TypeVar

from memcastle.model import limits
from memcastle.model.errors import StoreFailed
from memcastle.private_files import make_folder

T = TypeVar("T")

_BATCH_SIZE = 100
_BATCHES_IN_MEMORY = 4


def read_ahead(values: Generator[T, None, None], cache: Path) -> Generator[T, None, None]:
    """Yield the values of a generator, which another thread runs to its end meanwhile.

    Its error is raised after the values that came before it. Closing or dropping this generator stops the thread.
    """
    backlog = _Backlog(cache)
    threading.Thread(target=backlog.fill, args=(values,), name="export", daemon=True).start()
    with closing(backlog):
        yield from backlog


class _Spooled(NamedTuple):
    """Where a batch lies on the disk."""

    file: IO[bytes]
    offset: int
    size: int


class _Spool:
    """Keeps batches in a nameless file: in the cache folder or, once that takes no more, in the system's own."""

    def __init__(self, cache: Path) -> None:
        self._folders: list[Path | None] = [cache, None]
        self._file: IO[bytes] | None = None
        self._all_files: list[IO[bytes]] = []

    def put(self, batch: list[Any]) -> _Spooled | None:
        """Write a batch, and return where it is, or `None` if no folder can take it."""
        while self._folders:
            with suppress(OSError):
                return self._append(pickle.dumps(batch))
            self._file = None
            del self._folders[0]
        return None

    def _append(self, data: bytes) -> _Spooled:
        if self._file is None:
            folder = self._folders[0]
            if folder:
                make_folder(folder)
            self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
            self._all_files.append(self._file)
        offset = self._file.tell()
        self._file.write(data)
        self._file.flush()
        return _Spooled(self._file, offset, len(data))

    def get(self, where: _Spooled) -> list[Any]:
        """Read a batch back. This leaves the file's position alone, so another thread may be writing."""
        data = os.pread(where.file.fileno(), where.size, where.offset)
        batch: list[Any] = pickle.loads(data)  # Safe, since this process wrote it, to a file that has no name.
        return batch

    def close(self) -> None:
        for file in self._all_files:
            with suppress(OSError):  # Closing tries once more to write what found no room.
                file.close()


class _Backlog:
    """The batches that one thread has read, and another has yet to take."""

    def __init__(self, cache: Path) -> None:
        self._cache = cache
        self._spool = _Spool(cache)
        self._queue: SimpleQueue[list[Any] | _Spooled | BaseException | None] = SimpleQueue()  # `None` ends it.
        self._room_in_memory = threading.Semaphore(_BATCHES_IN_MEMORY)
        self._closed = threading.Event()

    def fill(self, values: Generator[Any, None, None]) -> None:
        """Queue all the values, and then keep the spool until the taker has done with it."""
        with closing(self._spool):
            try:
                with closing(values):
                    while not self._closed.is_set() and self._queue_batch(values):
                        pass
                self._queue.put(None)
            except BaseException as error:
                self._queue.put(error)
            self._closed.wait()

    def _queue_batch(self, values: Iterator[Any]) -> bool:
        """Queue the next few values, and return whether there may be more."""
        batch = []
        try:
            for value in islice(values, _BATCH_SIZE):
                batch.append(value)
        finally:  # Of a damaged palace, every value that could be read is wanted.
            self._put(batch)
        return len(batch) == _BATCH_SIZE

    def _put(self, batch: list[Any]) -> None:
        """Queue a batch in memory, or else on disk. With no room in either, wait a while for the taker."""
        if self._room_in_memory.acquire(blocking=False):
            self._queue.put(batch)
            return
        spooled = self._spool.put(batch)
        if spooled:
            self._queue.put(spooled)
        elif self._room_in_memory.acquire(timeout=limits.EXPORT_UNSPOOLED_SECS):
            self._queue.put(batch)
        else:
            raise StoreFailed(
                "export::stalled",
                f"the export was not read for {limits.EXPORT_UNSPOOLED_SECS} s, and the rest of it cannot wait in "
                f"{self._cache} or the temporary folder, which are full or read-only",
                "Export again, straight into a file, or set TMPDIR to a folder that has room.",
            )

    def __iter__(self) -> Iterator[Any]:
        for item in iter(self._queue.get, None):
            if isinstance(item, BaseException):
                raise item
            if isinstance(item, _Spooled):
                yield from self._spool.get(item)
            else:
                self._room_in_memory.release()
                yield from item

    def close(self) -> None:
        """Tell the filling thread to end, wherever it is waiting."""
        self._closed.set()
        self._room_in_memory.release()
