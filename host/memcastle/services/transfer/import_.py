"""Read an export back. All of it is checked before any of it is written."""

from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from typing import IO, Any, Protocol, TypeGuard, cast, runtime_checkable

from pydantic_core import ValidationError

from memcastle.model.errors import InvalidInput, MemcastleError
from memcastle.model.graph_records import GRAPH_RECORD_TYPES
from memcastle.model.records import RECORD_TYPES, DocumentRecord, Imported, Record
from memcastle.palace.backend import Backend
from memcastle.palace.optional import GRAPH, MEMORIES, PRUNING
from memcastle.private_files import coded_os_errors, make_folder
from memcastle.services.context import Context
from memcastle.services.health.redaction_due import load_export
from memcastle.services.transfer.checkers import check_on_every_core
from memcastle.services.transfer.checks import CheckedBlock, Prepare, checked_record
from memcastle.services.transfer.export import FORMAT
from memcastle.services.transfer.lines import NOTHING_IMPORTED, invalid_export, parse_lines, read_lines
from memcastle.services.transfer.record_spool import RecordSpool

Export = IO[bytes] | Iterable[Mapping[str, Any]]


_MACHINE_CHARS = 64


@runtime_checkable
class _PreparingTransfer(Protocol):
    """The `Transfer` of the bundled backends, which can do much of its work before it takes the write lock."""

    @staticmethod
    def prepare_to_load(record: Record) -> object: ...


def import_(context: Context, export: Export) -> Imported:
    """Check a whole export, and then add to the palace what it lacks."""
    palace = context.writable_palace()
    folder = context.config.folders.cache
    palace.machine()  # A palace that cannot be opened fails here, before a long read.
    prepare = _preparer(palace)
    values = _read_file(export, prepare) if hasattr(export, "readline") else _numbered(export)  # type: ignore[arg-type]
    _, first_value = next(values, (1, None))
    header = _check_header(first_value)
    with coded_os_errors(folder), ExitStack() as stack:
        make_folder(folder)
        spools = {name: stack.enter_context(closing(RecordSpool(folder))) for name in RECORD_TYPES}
        with closing(values):
            warnings = _spool(values, spools, prepare)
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


def _preparer(palace: Backend) -> Prepare | None:
    """Return what each record goes through before it is spooled. A backend that lacks a part gets plain records."""
    transfer_class = type(palace.transfer)  # Not the instance, which may only pass calls on to another.
    has_every_part = all(part.find(palace) for part in (MEMORIES, GRAPH, PRUNING))
    if has_every_part and issubclass(transfer_class, _PreparingTransfer):
        return cast(_PreparingTransfer, palace.transfer).prepare_to_load
    return None


def _read_file(file: IO[bytes], prepare: Prepare | None) -> Generator[tuple[int, Any], None, None]:
    """Yield the numbers and the values of a file's lines. After the header, many may come as one `CheckedBlock`."""
    lines = read_lines(file)
    yield from islice(parse_lines(lines), 1)
    yield from check_on_every_core(lines, prepare)


def _numbered(values: Iterable[Any]) -> Generator[tuple[int, Any], None, None]:
    yield from enumerate(values, 1)


def _check_header(value: Any) -> Mapping[str, Any]:
    """Return an export's first value, or raise unless it is a header of a format that can be read."""
    if not isinstance(value, Mapping) or value.get("type") != "header" or type(value.get("format")) is not int:
        raise invalid_export("it does not start with an export's header", "Give what `memcastle export` wrote.")
    if value["format"] > FORMAT:
        message = f"the export has format {value['format']}, and this memcastle reads up to {FORMAT}"
        raise InvalidInput("import::too_new", message, f"{NOTHING_IMPORTED} Upgrade memcastle.")
    for key in ("machine", "exported_on"):
        name = value.get(key)
        if not (isinstance(name, str) and name.isprintable() and 0 < len(name) <= _MACHINE_CHARS):
            raise invalid_export(f"its header has no `{key}`")
    return value


def _spool(values: Iterator[tuple[int, Any]], spools: Mapping[str, RecordSpool], prepare: Prepare | None) -> list[str]:
    """Check each record up to the `end` line, and write it to the temporary file of its type. Return any warnings."""
    unknown: set[str] = set()
    count = 0
    for number, value in values:
        if isinstance(value, CheckedBlock):
            count += value.records
            for type_name, pickled in value.pickles.items():
                spools[type_name].add_pickled(pickled)
            continue
        name = value.get("type") if isinstance(value, Mapping) else None
        if not isinstance(name, str):
            raise invalid_export(f"line {number:,} has no `type`")
        if name == "end":
            if value.get("records") != count or next(values, None):
                raise invalid_export("lines have been added to it or taken from it")
            if unknown:
                return [f"lines of an unknown type were passed over: {', '.join(sorted(unknown)[:5])}"]
            return []
        count += 1
        if name not in spools:
            unknown.add(repr(name[:40]))
            continue
        try:
            spools[name].add(checked_record(name, value, prepare))
        except ValidationError as error:
            first = error.errors()[0]
            location = ".".join(map(str, first["loc"]))
            raise invalid_export(f"line {number:,}: {location}: {first['msg']}") from None
        except (ValueError, OverflowError, RecursionError, MemcastleError) as error:
            raise invalid_export(f"line {number:,}: {error}") from None
    raise invalid_export("it is cut short, for it has no `end` line")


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
