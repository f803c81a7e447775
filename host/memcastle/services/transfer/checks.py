"""Turn the JSON values of an export into records, and refuse any that memcastle could not have written."""

import json
import pickle
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import MAXYEAR, MINYEAR, datetime
from functools import cache
from typing import Any, NamedTuple

from memcastle.model import limits, times
from memcastle.model.drawers import Annotation, Drawer, content_hash
from memcastle.model.graph_records import GraphRecord, check_graph_record
from memcastle.model.memories import LINK_KINDS, SUPERSEDES
from memcastle.model.names import check_name, fits_a_key, is_uuid
from memcastle.model.records import (
    RECORD_TYPES,
    DocumentRecord,
    MemoryLinkRecord,
    PositionRecord,
    Record,
    RoomRecord,
    SourceRecord,
    WingRecord,
)
from memcastle.model.text import is_encodable
from memcastle.model.threads import MAX_PLACE, default_place, default_thread
from memcastle.services.transfer.lines import Line, parse_lines

Prepare = Callable[[Record], object]
"""Turns a record into what the backend would rather be given."""

_INTEGER_LIMIT = 1 << 62  # Well within what a database's 64-bit integers hold.
_MAX_DEPTH = limits.METADATA_DEPTH + 4  # Metadata lies a few levels down in its record.
_HAS_UUID = WingRecord | Drawer | SourceRecord
_SCALAR_TYPES = {type(None), bool, int, float}


class CheckedBlock(NamedTuple):
    """The records of some lines, all of which were sound."""

    records: int
    pickles: dict[str, bytes]
    """By type, a pickled list of what `checked_record` returned."""


def check_block(lines: list[Line], prepare: Prepare | None) -> CheckedBlock:
    """Return the records of some lines. Raise unless each is blank or a sound record of a known type."""
    records = defaultdict(list)
    for _, value in parse_lines(lines):
        name = value["type"]
        records[name].append(checked_record(name, value, prepare))
    pickles = {name: pickle.dumps(of_one_type) for name, of_one_type in records.items()}
    return CheckedBlock(sum(map(len, records.values())), pickles)


def checked_record(name: str, value: Mapping[str, Any], prepare: Prepare | None) -> object:
    """Return the record for a value whose `type` is `name`, prepared if need be. Raise if it is not sound."""
    _check_texts(value, _MAX_DEPTH)
    record = _validator(name)(value)
    _check_record(record)
    if isinstance(record, DocumentRecord) and not record.thread:
        record = _with_default_thread(record)
    return prepare(record) if prepare else record


@cache
def _validator(name: str) -> Callable[[Any], Record]:
    from pydantic import TypeAdapter  # This is slow, and a process whose children do the checking never needs it.

    return TypeAdapter(RECORD_TYPES[name]).validate_python


def _with_default_thread(document: DocumentRecord) -> DocumentRecord:
    thread = default_thread(document.id, document.kind, document.metadata, document.links)
    occurred_at = times.to_micros(document.occurred_at) if document.occurred_at else None
    return replace(document, thread=thread, place=default_place(document.id, thread, occurred_at))


def _check_texts(container: Mapping[str, Any] | list[Any], depth: int) -> None:
    """Raise if a JSON object or list is nested deeper than `depth`, or has a key or a text that cannot be stored."""
    items = container if isinstance(container, list) else [*container, *container.values()]
    if items and depth == 0:
        raise ValueError("it is nested too deep")
    for item in items:
        if isinstance(item, str):
            if "\0" in item or not (item.isascii() or is_encodable(item)):
                raise ValueError("it has a NUL or half a character")
        elif type(item) not in _SCALAR_TYPES and isinstance(item, (dict, list, Mapping)):  # `Mapping` is slow to ask.
            _check_texts(item, depth - 1)


def _check_record(record: Record) -> None:
    """Raise unless a record is one that memcastle itself could have written."""
    for name in record.__dataclass_fields__:
        value = getattr(record, name)
        if isinstance(value, datetime) and value.year in (MINYEAR, MAXYEAR):
            times.to_datetime(times.to_micros(value))  # Raises if its zone takes it out of range.
    if isinstance(record, _HAS_UUID) and not is_uuid(record.id):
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
