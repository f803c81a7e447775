"""The component's exports. An exception that escaped from here would be a trap without a message."""

import functools
import gc
import importlib
import io
import json
import pkgutil
import sys
from collections.abc import Callable, Iterator, Mapping
from typing import Any, ClassVar

from componentize_py_types import Err

from memcastle_sdk import log, offsets
from memcastle_sdk._host import crossing
from memcastle_sdk._runtime import loader, records, stdlib, tasks
from memcastle_sdk._runtime.paging import PAGE_SECONDS, Pager, TaskBoundary, read_cursor
from memcastle_sdk.errors import InvalidInput
from memcastle_sdk.source import Source
from memcastle_sdk.values import Item, Skip, Uncut


def _import_public_modules(package_name: str) -> None:
    """Import each public module of a package, so that it becomes part of the component."""
    package = importlib.import_module(package_name)
    for module in pkgutil.iter_modules(package.__path__):
        if not module.name.startswith("_"):
            importlib.import_module(f"{package_name}.{module.name}")


stdlib.preload()
_import_public_modules("wit_world.imports")
_import_public_modules("memcastle_sdk")
stdlib.archive_the_rest()
gc.freeze()  # A collection would copy each page of the snapshot that it looks at.


class _PrintToLog(io.TextIOBase):
    """A stream that sends each whole line to the host's log."""

    _unfinished_line = ""

    def write(self, text: str) -> int:
        *lines, self._unfinished_line = (self._unfinished_line + text).split("\n")
        for line in lines:
            log.info(line)
        return len(text)


def _reports_errors(export: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap an export so that any exception becomes the contract's `source-error`."""

    @functools.wraps(export)
    def guarded(*arguments: Any) -> Any:
        try:
            return export(*arguments)
        except BaseException as error:
            # Let go of whatever filled the memory before anything is allocated.
            cause = error.with_traceback(None) if isinstance(error, MemoryError) else error
        raise Err(records.write_error(cause))

    return guarded


class Miner:
    """The contract's `miner` interface, which passes each call on to the loaded source.

    The bindings make a new object for each call, so the state lives on the class.
    """

    loaded: loader.Loaded
    pagers: ClassVar[dict[str | None, Pager]] = {}
    """The streams that have more pages to give, each by its task. That of `acquire` itself has `None`."""

    @_reports_errors
    def identify(self, record: Any) -> Any:
        """Refuse options that the manifest does not declare, and ask the source what the request names."""
        request = records.read_request(record)
        unknown = sorted(request.options.keys() - self.loaded.options)
        if unknown:
            raise InvalidInput(f"{self.loaded.name} has no option {unknown[0]!r}")
        self.pagers.clear()
        return records.write_identity(self.loaded.source.identify(request))

    @_reports_errors
    def acquire(self, record: Any) -> Any:
        """Return the page after the host's cursor, from the running stream if that stands at the same cursor."""
        extra = json.loads(record.extra or "{}")
        task = extra.get("task")
        pager = self.pagers.pop(task, None)  # If this call fails, the next one starts a new stream.
        if pager is None or pager.cursor != record.cursor:
            pager = self._new_pager(record, extra)
        page = pager.next_page(record.max_documents, record.max_bytes)
        answer = records.write_page(page, pager.cursor, pager.attempting)
        if not page.done:
            self.pagers[task] = pager
        return answer

    def _new_pager(self, record: Any, extra: Mapping[str, Any]) -> Pager:
        source = self.loaded.source
        owner = f"{self.loaded.name}/{source.cursor_version}"
        cursor = read_cursor(owner, record.cursor)
        run = records.read_run(record, extra, cursor)

        def items() -> Iterator[Item | TaskBoundary]:
            if "task" in extra:
                yield from tasks.items_of(source, run, extra["task"])
            elif run.task_bytes:
                yield from source.acquire(run)
            else:
                yield from tasks.run_in_place(source, run, source.acquire(run))

        return Pager(items(), owner, cursor, extra.get("task-secs", PAGE_SECONDS))

    @_reports_errors
    def normalize(self, batch: list[Any]) -> list[Any]:
        """Normalize each raw document. One that makes the source raise becomes a skip."""
        return [self._normalize(record) for record in batch]

    def _normalize(self, record: Any) -> Any:
        try:
            raw = records.read_raw(record)
            return records.write_normalized(self.loaded.source.normalize(raw))
        except Exception as error:
            skip = Skip(record.id, "normalize failed", loader.describe(error))
            return records.write_normalized(skip)

    @_reports_errors
    def chunk(self, batch: list[Any], max_chars: int) -> list[list[int] | None]:
        """Return the cuts of each document. One that makes the source raise is left for the host to cut."""
        return [self._chunk(record, max_chars) for record in batch]

    def _chunk(self, record: Any, max_chars: int) -> list[int] | None:
        try:
            uncut = Uncut(record.id, record.text, offsets.to_chars(record.text, record.boundaries))
            cuts = self.loaded.source.chunk(uncut, max_chars)
            return None if cuts is None else records.write_offsets(record.text, cuts)
        except Exception as error:
            log.warning(f"chunk failed on {record.id}, so the host cut it: {loader.describe(error)}")
            return None


def install(files: Mapping[str, str], *, building: bool = False) -> None:
    """Make the source in these files the one that the exports run.

    While a component is being built there is no host to log to, so what the source prints then is dropped.
    """
    sys.stdout = sys.stderr = io.StringIO() if building else _PrintToLog()
    Miner.loaded = loader.load(files)
    sys.stdout = sys.stderr = _PrintToLog()


class Loader:
    """The export through which the host hands a source's files to the shared runtime."""

    def load(self, files: list[tuple[str, str]]) -> str | None:
        """Install the source, and return a description of the error if that fails."""
        try:
            install(dict(files))
        except BaseException as error:
            return crossing(loader.describe(error))
        return None

    def has_chunk(self) -> bool:
        """Return whether the source has a `chunk` of its own."""
        return getattr(Miner.loaded.source.chunk, "__func__", None) is not Source.chunk
