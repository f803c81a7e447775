"""Keep the checked records of an import on disk, so that memory stays flat and no lock is held for a slow pipe."""

import os
import pickle
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

_RECORDS_PER_PICKLE = 50


class RecordSpool:
    """Records of one type, in a file that has no name. They can be read several times, once all have been added."""

    def __init__(self, folder: Path) -> None:
        self.is_empty = True
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        self._unwritten: list[object] = []

    def add(self, record: object) -> None:
        self.is_empty = False
        self._unwritten.append(record)
        if len(self._unwritten) == _RECORDS_PER_PICKLE:
            self._write_unwritten()

    def add_pickled(self, records: bytes) -> None:
        """Add a list of records that is pickled already, and is not empty."""
        self.is_empty = False
        self._write_unwritten()
        self._file.write(records)

    def _write_unwritten(self) -> None:
        if self._unwritten:
            pickle.dump(self._unwritten, self._file)
            self._unwritten = []

    def __iter__(self) -> Iterator[Any]:
        end = self._file.seek(0, os.SEEK_END)
        self._file.seek(0)
        while self._file.tell() < end:
            yield from pickle.load(self._file)  # Safe, since memcastle wrote it, to a file that has no name.
        yield from self._unwritten

    def close(self) -> None:
        self._file.close()
