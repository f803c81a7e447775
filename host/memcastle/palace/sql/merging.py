"""Make one document of two: a file that was filed from its old place, and again from the place that it moved to."""

import json
from collections import defaultdict, deque
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from memcastle.model import forgetting, times
from memcastle.palace.sql.dialect import Session
from memcastle.palace.sql.erasure import blank_documents, delete_drawers
from memcastle.palace.sql.rows import mark_for_refetch, rows_of_documents
from memcastle.palace.sql.scrubbing import schedule_scrub
from memcastle.palace.sql.texts import reindex, texts_of

_CURRENT_DRAWERS = """
    SELECT document, row, content_hash, chunk, revision, name FROM drawers
    WHERE document IN :rows AND valid_to IS NULL ORDER BY chunk
"""

# The drawers of each document's last revision, current ones first. One that is closed was closed by hand.
_LATEST_DRAWERS = """
    SELECT o.row, d.row, d.content_hash, d.valid_to IS NULL FROM documents o CROSS JOIN drawers d ON d.document = o.row
    WHERE o.row IN :rows AND o.status = 'filed' AND (d.valid_to IS NULL OR d.revision = o.revision AND (
        d.superseded_by IS NULL AND d.valid_to > o.read_at
        OR d.superseded_by IN (SELECT id FROM drawers WHERE chunk IS NULL)))
    ORDER BY 4 DESC, d.chunk
"""

_CLOSE_DRAWERS = "UPDATE drawers SET valid_to = greatest(valid_from, :now), updated_at = :now WHERE row IN :rows"
_HAND_OVER_DRAWERS = """
    UPDATE drawers SET document = :survivor, room = (SELECT room FROM documents WHERE row = :survivor), name = NULL
    WHERE document = :other
"""
_TAKE_PLACE = "UPDATE drawers SET chunk = :chunk, revision = :revision, name = :name WHERE row = :row"


@dataclass
class _Matches:
    """What becomes of the drawers of some pairs of documents."""

    doubles: list[int] = field(default_factory=list)
    """The newer drawers whose text an older one has."""
    places: list[dict[str, Any]] = field(default_factory=list)
    """The chunk, revision and name that each older drawer takes over from its double."""
    outdated: list[int] = field(default_factory=list)
    """The older drawers whose text has gone."""


def merge_documents(db: Session, twins: Mapping[int, int]) -> dict[int, int]:
    """Merge each older document with its newer twin, and return by the older one's row that of the survivor.

    The newer one tells what is current. The older drawers keep their ids and history, and whatever was forgotten of
    either document is forgotten of both.
    """
    if not twins:
        return {}
    filed = set(db.column("SELECT row FROM documents WHERE row IN :rows AND status = 'filed'", rows=[*twins.values()]))
    survivors = {older: newer if newer in filed else older for older, newer in twins.items()}
    others = {older: older if newer in filed else newer for older, newer in twins.items()}
    handovers = [{"survivor": survivors[older], "other": others[older]} for older in twins]

    matches = _match_drawers(db, {older: newer for older, newer in twins.items() if newer in filed})
    delete_drawers(db, matches.doubles)
    db.run(_CLOSE_DRAWERS, rows=matches.outdated, now=times.now())
    db.run_many(_HAND_OVER_DRAWERS, handovers)
    db.run_many(_TAKE_PLACE, matches.places)

    with_tombstones = set(db.column("SELECT document FROM tombstones WHERE document IN :rows", rows=[*others.values()]))
    tombstone_handovers = [handover for handover in handovers if handover["other"] in with_tombstones]
    db.run_many("UPDATE tombstones SET document = :survivor WHERE document = :other", tombstone_handovers)
    db.run("DELETE FROM links WHERE document IN :rows", rows=[*others.values()])
    db.run("DELETE FROM documents WHERE row IN :rows", rows=[*others.values()])

    _apply_tombstones(db, [*survivors.values()])
    reindex(db, rows_of_documents(db, [*survivors.values()]))
    schedule_scrub(db)
    return survivors


def _match_drawers(db: Session, twins: Mapping[int, int]) -> _Matches:
    """Pair the drawers of each older document with the current ones of its twin that have the same text."""
    newer_drawers: dict[tuple[int, bytes], deque[list[Any]]] = defaultdict(deque)
    for document, row, content_hash, *place in db.rows(_CURRENT_DRAWERS, rows=[*twins.values()]):
        newer_drawers[document, bytes(content_hash)].append([row, *place])
    matches = _Matches()
    for document, row, content_hash, is_current in db.rows(_LATEST_DRAWERS, rows=list(twins)):
        equal = newer_drawers[twins[document], bytes(content_hash)]
        if equal:
            double, chunk, revision, name = equal.popleft()
            matches.doubles.append(double)
            matches.places.append({"row": row, "chunk": chunk, "revision": revision, "name": name})
        elif is_current:
            matches.outdated.append(row)
    return matches


def _apply_tombstones(db: Session, documents: list[int]) -> None:
    """Erase from these documents all that their tombstones cover. The next run brings back the rest of a drawer."""
    whole = set()
    marks: dict[int, frozenset[int]] = defaultdict(frozenset)
    for row, marks_json in db.rows("SELECT document, marks FROM tombstones WHERE document IN :rows", rows=documents):
        if marks_json is None:
            whole.add(row)
        else:
            marks[row] |= frozenset(json.loads(marks_json))
    partial = [row for row in marks if row not in whole]
    erased = rows_of_documents(db, list(whole))
    for document in partial:
        for row, _, text, _ in texts_of(db, rows_of_documents(db, [document])):
            if forgetting.strike([text], marks[document]) != [text]:
                erased.append(row)
    delete_drawers(db, erased)
    blank_documents(db, whole=list(whole), partial=partial)
    mark_for_refetch(db, partial)
