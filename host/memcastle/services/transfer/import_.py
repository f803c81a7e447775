"""Read an export back. All of it is checked before any of it is written."""

import codecs
import json
import os
import pickle
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import IO, Any, TypeGuard

from pydantic import TypeAdapter, ValidationError

from memcastle.model import limits, times
from memcastle.model.drawers import Annotation, Drawer, content_hash
from memcastle.model.errors import InvalidInput, MemcastleError
from memcastle.model.graph_records import GRAPH_RECORD_TYPES, GraphRecord, check_graph_record
from memcastle.model.memories import LINK_KINDS, SUPERSEDES
from memcastle.model.names import check_name, fits_a_key, is_uuid
from memcastle.model.records import (
    RECORD_TYPES,
    DocumentRecord,
    Imported,
    MemoryLinkRecord,
    PositionRecord,
    Record,
    RoomRecord,
    SourceRecord,
    WingRecord,
)
from memcastle.model.text import mebibytes, shorten, storable
from memcastle.model.threads import MAX_PLACE, default_place, default_thread
from memcastle.palace.optional import GRAPH, MEMORIES, PRUNING
from memcastle.private_files import coded_os_errors, make_folder
from memcastle.services.context import Context
from memcastle.services.health.redaction_due import load_export
from memcastle.services.transfer.export import FORMAT

Export = IO[bytes] | Iterable[Mapping[str, Any]]

_UNCHANGED = "Nothing was imported."
_INTEGER_LIMIT = 1 << 62  # Well within what a database's 64-bit integers hold.
_MACHINE_CHARS = 64
_MAX_DEPTH = limits.METADATA_DEPTH + 4  # Metadata lies a few levels down in its record.
_GZIP_MAGIC = b"\x1f\x8b"
_ADAPTERS: dict[str, TypeAdapter[Record]] = {name: TypeAdapter(type) for name, type in RECORD_TYPES.items()}


def import_(context: Context, export: Export) -> Imported:
    """Check a whole export, and then add to the palace what it lacks."""
    palace = context.writable_palace()
    folder = context.config.folders.cache
    palace.machine()  # A palace that cannot be opened fails here, before a long read.
    values = _parse_lines(export) if hasattr(export, "readline") else enumerate(export, 1)  # type: ignore[arg-type]
    _, first_value = next(values, (1, None))
    header = _check_header(first_value)
    with coded_os_errors(folder), ExitStack() as stack:
        make_folder(folder)
        # The records wait on disk, by type, so that memory stays flat and no lock is held for a slow pipe.
        spools: dict[str, IO[bytes]] = {
            name: stack.enter_context(tempfile.TemporaryFile(dir=folder)) for name in RECORD_TYPES
        }
        warnings = _spool(values, spools)
        machine = (header["exported_on"], header["machine"])
        if MEMORIES.find(palace) is None:
            warnings += _leave_out_memories(spools)
        if GRAPH.find(palace) is None:
            warnings += _leave_out_graph(spools)
        records: Callable[[], Iterator[Record]] = partial(_read_spools, spools.values())
        if PRUNING.find(palace) is None and any(map(_is_pruned, _read_spools([spools["document"]]))):
            records = partial(_with_pruned_as_retired, records)
            warnings.append("this palace's backend cannot keep what was pruned out, so `mine --full` files it again")
        result = load_export(palace, header, partial(palace.transfer.load, records, machine))
    if not header.get("include_historical"):
        warnings.append("this export has no earlier versions; `export --include-historical` carries those too")
    return replace(result, warnings=[*result.warnings, *warnings])


def _parse_lines(file: IO[bytes]) -> Iterator[tuple[int, Any]]:
    """Yield the number and the JSON value of each line that is not blank."""
    lines = iter(lambda: file.readline(limits.IMPORT_LINE_BYTES + 1), b"")
    for number, line in enumerate(lines, 1):
        if len(line) > limits.IMPORT_LINE_BYTES:
            raise _invalid(f"line {number:,} is longer than {mebibytes(limits.IMPORT_LINE_BYTES)}")
        if number == 1 and line.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, _GZIP_MAGIC)):
            raise _invalid("it is UTF-16 or compressed", "Unpack it, or save it as UTF-8.")
        try:
            text = line.decode("utf-8-sig").strip()
            if text:
                yield number, json.loads(text, parse_constant=lambda _: None)  # NaN and Infinity become null.
        except (ValueError, RecursionError) as error:
            cause = "is not JSON in UTF-8" if line.endswith(b"\n") else "is cut short"
            raise _invalid(f"line {number:,} {cause}: {shorten(str(error), 100)}") from None


def _check_header(value: Any) -> Mapping[str, Any]:
    """Return an export's first value, or raise unless it is a header of a format that can be read."""
    if not isinstance(value, Mapping) or value.get("type") != "header" or type(value.get("format")) is not int:
        raise _invalid("it does not start with an export's header", "Give what `memcastle export` wrote.")
    if value["format"] > FORMAT:
        message = f"the export has format {value['format']}, and this memcastle reads up to {FORMAT}"
        raise InvalidInput("import::too_new", message, f"{_UNCHANGED} Upgrade memcastle.")
    for key in ("machine", "exported_on"):
        name = value.get(key)
        if not (isinstance(name, str) and name.isprintable() and 0 < len(name) <= _MACHINE_CHARS):
            raise _invalid(f"its header has no `{key}`")
    return value


def _spool(values: Iterator[tuple[int, Any]], spools: Mapping[str, IO[bytes]]) -> list[str]:
    """Check each record up to the `end` line, and write it to the temporary file of its type. Return any warnings."""
    unknown: set[str] = set()
    for count, (number, value) in enumerate(values):
        name = value.get("type") if isinstance(value, Mapping) else None
        if not isinstance(name, str):
            raise _invalid(f"line {number:,} has no `type`")
        if name == "end":
            if value.get("records") != count or next(values, None):
                raise _invalid("lines have been added to it or taken from it")
            if unknown:
                return [f"lines of an unknown type were passed over: {', '.join(sorted(unknown)[:5])}"]
            return []
        if name not in spools:
            unknown.add(repr(name[:40]))
            continue
        try:
            _check_texts(value, _MAX_DEPTH)
            record = _ADAPTERS[name].validate_python(value)
            _check_record(record)
            if isinstance(record, DocumentRecord) and not record.thread:
                record = _with_default_thread(record)
            pickle.dump(record, spools[name])
        except ValidationError as error:
            first = error.errors()[0]
            location = ".".join(map(str, first["loc"]))
            raise _invalid(f"line {number:,}: {location}: {first['msg']}") from None
        except (ValueError, OverflowError, RecursionError, MemcastleError) as error:
            raise _invalid(f"line {number:,}: {error}") from None
    raise _invalid("it is cut short, for it has no `end` line")


def _with_default_thread(document: DocumentRecord) -> DocumentRecord:
    thread = default_thread(document.id, document.kind, document.metadata, document.links)
    occurred_at = times.to_micros(document.occurred_at) if document.occurred_at else None
    return replace(document, thread=thread, place=default_place(document.id, thread, occurred_at))


def _check_texts(value: Any, depth: int) -> None:
    """Raise if a JSON value is nested deeper than `depth`, or has a key or a text that cannot be stored."""
    if depth < 0:
        raise ValueError("it is nested too deep")
    if isinstance(value, str) and storable(value) != value:
        raise ValueError("it has a NUL or half a character")
    if isinstance(value, Mapping | list):
        items = (*value.keys(), *value.values()) if isinstance(value, Mapping) else value
        for item in items:
            _check_texts(item, depth - 1)


def _check_record(record: Record) -> None:
    """Raise unless a record is one that memcastle itself could have written."""
    for name in record.__dataclass_fields__:
        value = getattr(record, name)
        if isinstance(value, datetime):
            times.to_datetime(times.to_micros(value))  # Raises if it could not be read back.
    if isinstance(record, WingRecord | Drawer | SourceRecord) and not is_uuid(record.id):
        raise ValueError("its id is not a UUID")

    if isinstance(record, GraphRecord):
        check_graph_record(record)

    keys: list[str] = []
    match record:
        case WingRecord():
            check_name(record.name, "room" if isinstance(record, RoomRecord) else "wing")
        case SourceRecord():
            json.loads(record.cursor or "null")  # Raises unless it is JSON.
        case PositionRecord():
            keys = [record.item]
        case DocumentRecord():
            keys = [record.id, record.collection, record.thread or "", *(target for _, target in record.links)]
            if record.status == "forgotten" and record.pruned is not None:
                raise ValueError("it is both forgotten and pruned")
            if not 0 <= record.place < MAX_PLACE:
                raise ValueError("its `place` is out of range")
            names = [record.source, *(kind for kind, _ in record.links)]
            if max(map(len, names)) > limits.LINK_KIND_CHARS:
                raise ValueError("the name of its source or of a link's kind is too long")
            for tombstone in record.tombstones:
                if any(not 0 <= mark < _INTEGER_LIMIT for mark in tombstone.marks or ()):
                    raise ValueError("a tombstone's mark is out of range")
        case Drawer():
            if record.content_hash != content_hash(record.content):
                raise ValueError("its text does not match its `content_hash`, so audit the palace that it is from")
            origin = record.source.origin
            if origin:
                if not 0 <= origin.chunk < _INTEGER_LIMIT:
                    raise ValueError("its `chunk` is out of range")
                keys = [origin.source, origin.collection]
            if record.name is not None:
                check_name(record.name, "drawer")
            if record.annotation:
                _check_annotation(record.annotation, is_current=record.valid_to is None)
        case MemoryLinkRecord():
            if record.kind not in (*LINK_KINDS, SUPERSEDES):
                raise ValueError("its `kind` of link is unknown")
    if not all(map(fits_a_key, keys)):
        raise ValueError(f"an id is longer than {limits.KEY_BYTES:,} bytes")


def _check_annotation(annotation: Annotation, *, is_current: bool) -> None:
    if not 0 <= (annotation.importance or 0) <= 1:
        raise ValueError("its `importance` is not from 0 to 1")
    if len(annotation.type or "") > limits.MEMORY_TYPE_CHARS:
        raise ValueError("its `type` of memory is too long")
    if annotation.ending and is_current:
        raise ValueError("it has an `ending`, and yet is current")


def _leave_out_memories(spools: dict[str, IO[bytes]]) -> list[str]:
    """Withhold the links between memories from a backend that cannot keep them. Warn if anything is lost."""
    has_links = spools.pop("memory_link").tell() > 0
    drawers = _read_spools([spools["drawer"]])
    if has_links or any(isinstance(drawer, Drawer) and drawer.annotation for drawer in drawers):
        return ["this palace's backend keeps no types, descriptions, pins or links of memories, so those were left out"]
    return []


def _leave_out_graph(spools: dict[str, IO[bytes]]) -> list[str]:
    """Withhold the records of the graph from a backend that has none. Warn if there are any."""
    sizes = [spools.pop(name).tell() for name in GRAPH_RECORD_TYPES]
    return ["this palace's backend keeps no entities or facts, so those were left out"] if any(sizes) else []


def _is_pruned(record: Record) -> TypeGuard[DocumentRecord]:
    return isinstance(record, DocumentRecord) and record.pruned is not None


def _with_pruned_as_retired(records: Callable[[], Iterator[Record]]) -> Iterator[Record]:
    """Yield the records for a backend that cannot prune, in which a pruned document would pass for an empty one."""
    for record in records():
        yield replace(record, status="retired", pruned=None) if _is_pruned(record) else record


def _read_spools(spools: Iterable[IO[bytes]]) -> Iterator[Record]:
    """Yield the records that `_spool` has written, from the start."""
    for spool in spools:
        end = spool.seek(0, os.SEEK_END)
        spool.seek(0)
        while spool.tell() < end:
            yield pickle.load(spool)  # Safe, since this process wrote it, to a file that has no name.


def _invalid(cause: str, help: str = "Export it again, and leave the file as it is.") -> InvalidInput:
    return InvalidInput("import::invalid", f"that is not a whole export: {cause}", f"{_UNCHANGED} {help}")
