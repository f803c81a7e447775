"""Read an export back. All of it is checked before any of it is written."""

import codecs
import json
import os
import pickle
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import IO, Any, TypeGuard

from pydantic import ValidationError
from pydantic_core import from_json

from memcastle.model import limits
from memcastle.model.drawers import Drawer
from memcastle.model.errors import InvalidInput, MemcastleError
from memcastle.model.graph_records import GRAPH_RECORD_TYPES
from memcastle.model.records import RECORD_TYPES, DocumentRecord, Imported, Record
from memcastle.model.text import mebibytes, shorten
from memcastle.palace.optional import GRAPH, MEMORIES, PRUNING
from memcastle.private_files import coded_os_errors, make_folder
from memcastle.services.context import Context
from memcastle.services.health.redaction_due import load_export
from memcastle.services.transfer.checks import check_value, to_record
from memcastle.services.transfer.export import FORMAT

Export = IO[bytes] | Iterable[Mapping[str, Any]]

_UNCHANGED = "Nothing was imported."
_MACHINE_CHARS = 64
_BUFFER_BYTES = 256 * limits.KIB
_GZIP_MAGIC = b"\x1f\x8b"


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
            name: stack.enter_context(tempfile.TemporaryFile(buffering=_BUFFER_BYTES, dir=folder))
            for name in RECORD_TYPES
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
            yield number, from_json(line, allow_inf_nan=False, cache_strings="keys")
        except ValueError:
            yield from _parse_unusual_line(number, line)


def _parse_unusual_line(number: int, line: bytes) -> Iterator[tuple[int, Any]]:
    """Parse what the quick parser refuses, such as a blank line, a byte order mark or NaN, or say what is wrong."""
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
            check_value(value)
            pickle.dump(value, spools[name])  # Making its record again is much quicker than pickling that.
        except ValidationError as error:
            first = error.errors()[0]
            location = ".".join(map(str, first["loc"]))
            raise _invalid(f"line {number:,}: {location}: {first['msg']}") from None
        except (ValueError, OverflowError, RecursionError, MemcastleError) as error:
            raise _invalid(f"line {number:,}: {error}") from None
    raise _invalid("it is cut short, for it has no `end` line")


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
            yield to_record(pickle.load(spool))  # Safe, since this process wrote it, to a file with no name.


def _invalid(cause: str, help: str = "Export it again, and leave the file as it is.") -> InvalidInput:
    return InvalidInput("import::invalid", f"that is not a whole export: {cause}", f"{_UNCHANGED} {help}")
