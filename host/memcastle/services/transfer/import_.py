"""Read an export back. All of it is checked before any of it is written."""

import codecs
import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import IO, Any, Protocol, TypeGuard, cast, runtime_checkable

from pydantic import ValidationError
from pydantic_core import from_json

from memcastle.model import limits
from memcastle.model.errors import InvalidInput, MemcastleError
from memcastle.model.graph_records import GRAPH_RECORD_TYPES
from memcastle.model.records import RECORD_TYPES, DocumentRecord, Imported, Record
from memcastle.model.text import mebibytes, shorten
from memcastle.palace.backend import Backend
from memcastle.palace.optional import GRAPH, MEMORIES, PRUNING
from memcastle.private_files import coded_os_errors, make_folder
from memcastle.services.context import Context
from memcastle.services.health.redaction_due import load_export
from memcastle.services.transfer.checks import checked_record
from memcastle.services.transfer.export import FORMAT
from memcastle.services.transfer.record_spool import RecordSpool

Export = IO[bytes] | Iterable[Mapping[str, Any]]
Prepare = Callable[[Record], object]

_UNCHANGED = "Nothing was imported."
_MACHINE_CHARS = 64
_GZIP_MAGIC = b"\x1f\x8b"


@runtime_checkable
class _PreparingTransfer(Protocol):
    """The `Transfer` of the bundled backends, which can do much of its work before it takes the write lock."""

    def prepare_to_load(self, record: Record) -> object: ...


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
        spools = {name: stack.enter_context(closing(RecordSpool(folder))) for name in RECORD_TYPES}
        warnings = _spool(values, spools, _preparer(palace))
        machine = (header["exported_on"], header["machine"])
        if MEMORIES.find(palace) is None:
            warnings += _leave_out_memories(spools)
        if GRAPH.find(palace) is None:
            warnings += _leave_out_graph(spools)
        records: Callable[[], Iterator[Record]] = partial(chain, *spools.values())
        if PRUNING.find(palace) is None and any(map(_is_pruned, spools["document"])):
            records = partial(_with_pruned_as_retired, records)
            warnings.append("this palace's backend cannot keep what was pruned out, so `mine --full` files it again")
        result = load_export(palace, header, partial(palace.transfer.load, records, machine))
    if not header.get("include_historical"):
        warnings.append("this export has no earlier versions; `export --include-historical` carries those too")
    return replace(result, warnings=[*result.warnings, *warnings])


def _preparer(palace: Backend) -> Prepare:
    """Return what each record goes through before it is spooled. A backend that lacks a part gets plain records."""
    transfer_class = type(palace.transfer)  # Not the instance, which may only pass calls on to another.
    has_every_part = all(part.find(palace) for part in (MEMORIES, GRAPH, PRUNING))
    if has_every_part and issubclass(transfer_class, _PreparingTransfer):
        return cast(_PreparingTransfer, palace.transfer).prepare_to_load
    return lambda record: record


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


def _spool(values: Iterator[tuple[int, Any]], spools: Mapping[str, RecordSpool], prepare: Prepare) -> list[str]:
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
            spools[name].add(prepare(checked_record(name, value)))
        except ValidationError as error:
            first = error.errors()[0]
            location = ".".join(map(str, first["loc"]))
            raise _invalid(f"line {number:,}: {location}: {first['msg']}") from None
        except (ValueError, OverflowError, RecursionError, MemcastleError) as error:
            raise _invalid(f"line {number:,}: {error}") from None
    raise _invalid("it is cut short, for it has no `end` line")


def _leave_out_memories(spools: dict[str, RecordSpool]) -> list[str]:
    """Withhold the links between memories from a backend that cannot keep them. Warn if anything is lost."""
    links = spools.pop("memory_link")
    if not links.is_empty or any(drawer.annotation for drawer in spools["drawer"]):
        return ["this palace's backend keeps no types, descriptions, pins or links of memories, so those were left out"]
    return []


def _leave_out_graph(spools: dict[str, RecordSpool]) -> list[str]:
    """Withhold the records of the graph from a backend that has none. Warn if there are any."""
    withheld = [spools.pop(name) for name in GRAPH_RECORD_TYPES]
    if all(spool.is_empty for spool in withheld):
        return []
    return ["this palace's backend keeps no entities or facts, so those were left out"]


def _is_pruned(record: Record) -> TypeGuard[DocumentRecord]:
    return isinstance(record, DocumentRecord) and record.pruned is not None


def _with_pruned_as_retired(records: Callable[[], Iterator[Record]]) -> Iterator[Record]:
    """Yield the records for a backend that cannot prune, in which a pruned document would pass for an empty one."""
    for record in records():
        yield replace(record, status="retired", pruned=None) if _is_pruned(record) else record


def _invalid(cause: str, help: str = "Export it again, and leave the file as it is.") -> InvalidInput:
    return InvalidInput("import::invalid", f"that is not a whole export: {cause}", f"{_UNCHANGED} {help}")
