"""Load what a prune must know of each thread, a batch at a time and without any text."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from memcastle.model.pruning import HeldDocument, HeldDrawer, HeldThread
from memcastle.palace.sql.dialect import Session, batches
from memcastle.palace.sql.thread_tombstones import DOCUMENTS_OF_THREADS

Batch = Callable[[Session], list[HeldThread]]
"""Loads some threads, as they are in the transaction that it is given."""

_BATCH_DRAWERS = 2_000

# The first document of each mined thread that has drawers, and the number of those.
_MINED_THREADS = """
    SELECT min(o.row), count(*) FROM documents o CROSS JOIN drawers d ON d.document = o.row
    WHERE :every_source OR o.collection IN (SELECT row FROM collections WHERE source IN :sources)
    GROUP BY o.collection, coalesce(o.thread, o.id) ORDER BY 1
"""

_THREADS_OF_DOCUMENTS = """
    SELECT DISTINCT c.source, c.name, coalesce(o.thread, o.id)
    FROM documents o CROSS JOIN collections c ON c.row = o.collection WHERE o.row IN :rows
"""

CHANGED_AT = "greatest(o.valid_from, coalesce(o.updated_at, 0), coalesce(o.occurred_at, 0))"
"""When the document `o` last changed."""

_DOCUMENTS = f"""
    SELECT o.row, coalesce(o.thread, o.id), o.project, coalesce(o.thread_title, o.title), o.uri, o.metadata,
        {CHANGED_AT}, o.read_at, s.machine
    FROM documents o CROSS JOIN sources s ON s.id = o.owner WHERE o.row IN :rows ORDER BY o.place, o.row
"""

# A replacement inherits the annotation, and may have changed it since. So only that of the last version counts.
_JOIN_ANNOTATION = "LEFT JOIN memories m ON m.drawer = d.row AND d.superseded_by IS NULL"

# The fields of `HeldDrawer`, of the drawers `d`. The caller supplies the condition for a correction.
_HELD_DRAWER = """
    d.id, coalesce((SELECT octet_length(content) FROM texts WHERE drawer = coalesce(d.text_holder, d.row)), 0),
    d.valid_from, d.valid_to, {is_correction}, m.pinned_by IS NOT NULL, m.type, m.importance,
    m.drawer IS NOT NULL OR EXISTS (SELECT 1 FROM memory_links WHERE drawer = d.row)
        OR EXISTS (SELECT 1 FROM memory_links WHERE target = d.row)
"""

# A mine that closes a drawer changes its document at that moment, so one that was closed later was closed by hand.
_IS_CLOSED_BY_HAND = """
    d.valid_to IS NOT NULL AND (
        m.ending IS NOT NULL
        OR d.superseded_by IS NULL AND d.revision = o.revision AND d.valid_to > o.valid_from
        OR EXISTS (SELECT 1 FROM drawers later WHERE later.id = d.superseded_by AND later.document IS NULL))
"""
_MINED_DRAWERS = f"""
    SELECT d.document, {_HELD_DRAWER.format(is_correction=_IS_CLOSED_BY_HAND)}
    FROM documents o CROSS JOIN drawers d ON d.document = o.row {_JOIN_ANNOTATION}
    WHERE o.row IN :rows ORDER BY d.chunk, d.row
"""

# The earliest version of each written drawer.
_FIRST_VERSIONS = """
    SELECT d.id FROM drawers d WHERE d.chunk IS NULL AND NOT EXISTS (
        SELECT 1 FROM drawers earlier
        WHERE earlier.id = d.supersedes AND earlier.superseded_by = d.id AND earlier.document IS NULL)
    ORDER BY d.row
"""

_REPLACES_MINED = "EXISTS (SELECT 1 FROM drawers mined WHERE mined.id = d.supersedes AND mined.document IS NOT NULL)"
_WRITTEN_DRAWERS = f"""
    SELECT d.superseded_by, d.project, d.name, {_HELD_DRAWER.format(is_correction=_REPLACES_MINED)}
    FROM drawers d {_JOIN_ANNOTATION} WHERE d.id IN :ids AND d.document IS NULL
"""


def plan_batches(db: Session, sources: Sequence[str]) -> Iterator[Batch]:
    """Divide the threads of some sources into batches. With no source named, that is every thread, written ones too."""
    rows: list[int] = []
    drawers = 0
    for row, count in db.rows(_MINED_THREADS, every_source=not sources, sources=list(sources)):
        rows.append(row)
        drawers += count
        if drawers >= _BATCH_DRAWERS:
            yield partial(_load_mined, rows=rows)
            rows = []
            drawers = 0
    if rows:
        yield partial(_load_mined, rows=rows)
    if not sources:
        for ids in batches(db.column(_FIRST_VERSIONS), _BATCH_DRAWERS):
            yield partial(_load_written, first_ids=ids)


def _documents_of_threads(db: Session, rows: Sequence[int]) -> Iterator[tuple[str, list[int]]]:
    """Yield, for each collection, its source and the rows of all documents in the threads of these documents."""
    threads_by_collection = defaultdict(list)
    for source, collection, thread in db.rows(_THREADS_OF_DOCUMENTS, rows=rows):
        threads_by_collection[source, collection].append(thread)
    for (source, collection), threads in threads_by_collection.items():
        yield source, db.column(DOCUMENTS_OF_THREADS, source=source, collection=collection, threads=threads)


def _load_mined(db: Session, rows: Sequence[int]) -> list[HeldThread]:
    """Return the threads of some documents."""
    threads = []
    for source, documents in _documents_of_threads(db, rows):
        threads += [HeldThread(source, held) for held in _documents_by_thread(db, documents).values()]
    return threads


def _documents_by_thread(db: Session, rows: Sequence[int]) -> dict[str, list[HeldDocument]]:
    """Return those of one collection's documents that have drawers, by the id of their thread."""
    drawers = defaultdict(list)
    for row, *values in db.rows(_MINED_DRAWERS, rows=rows):
        drawers[row].append(_held_drawer(values))
    this_machine = db.database.machine(db)
    by_thread = defaultdict(list)
    for values in db.rows(_DOCUMENTS, rows=list(drawers)):
        row, thread, project, title, uri, metadata, changed_at, read_at, machine = values
        document = HeldDocument(
            drawers=drawers[row],
            project=project,
            title=title,
            uri=uri,
            metadata=json.loads(metadata),
            changed_at=changed_at,
            read_at=read_at,
            is_local=machine == this_machine,
        )
        by_thread[thread].append(document)
    return by_thread


def _load_written(db: Session, first_ids: Sequence[str]) -> list[HeldThread]:
    """Return a thread for each of some written drawers, with its later versions. One query finds a version of each."""
    versions: dict[str, list[HeldDrawer]] = defaultdict(list)
    latest_labels: dict[str, tuple[str | None, str | None]] = {}
    first_id_of = {id: id for id in first_ids}
    wanted = list(first_ids)
    while wanted:
        found = db.rows(_WRITTEN_DRAWERS, ids=wanted)
        wanted = []
        for successor, project, name, *values in found:
            drawer = _held_drawer(values)
            first_id = first_id_of[drawer.id]
            versions[first_id].append(drawer)
            latest_labels[first_id] = (project, name)
            if successor and successor not in first_id_of:  # Damage may have made a cycle.
                first_id_of[successor] = first_id
                wanted.append(successor)
    return [HeldThread(None, [HeldDocument(drawers, *latest_labels[id])]) for id, drawers in versions.items()]


def _held_drawer(values: Sequence[Any]) -> HeldDrawer:
    id, text_bytes, valid_from, valid_to, is_correction, is_pinned, type, importance, is_annotated = values
    return HeldDrawer(
        id, text_bytes, valid_from, valid_to, bool(is_correction), bool(is_pinned), type, importance, bool(is_annotated)
    )
