"""Make one document of two: a file that was filed from its old place, and again from the place that it moved to."""

import json
from collections import defaultdict, deque
from collections.abc import Mapping

from memcastle.model import forgetting, times
from memcastle.palace.sql.dialect import Session
from memcastle.palace.sql.erasure import blank_documents, delete_drawers
from memcastle.palace.sql.rows import mark_for_refetch, rows_of_documents
from memcastle.palace.sql.scrubbing import schedule_scrub
from memcastle.palace.sql.texts import reindex, texts_of

_CURRENT_DRAWERS = """
    SELECT row, content_hash, chunk, revision, name FROM drawers WHERE document = :row AND valid_to IS NULL
    ORDER BY chunk
"""
_CLOSE_DRAWER = "UPDATE drawers SET valid_to = greatest(valid_from, :now), updated_at = :now WHERE row = :row"
_HAND_OVER_DRAWERS = """
    UPDATE drawers SET document = :survivor, room = (SELECT room FROM documents WHERE row = :survivor), name = NULL
    WHERE document = :other
"""
_TAKE_PLACE = "UPDATE drawers SET chunk = :chunk, revision = :revision, name = :name WHERE row = :row"


def merge_documents(db: Session, twins: Mapping[int, int]) -> dict[int, int]:
    """Merge each older document with its newer twin, and return by the older one's row that of the survivor.

    The newer one tells what is current. The older drawers keep their ids and history, and whatever was forgotten of
    either document is forgotten of both.
    """
    survivors = {}
    doubles: list[int] = []
    places: list[dict[str, object]] = []
    for older, newer in twins.items():
        if db.value("SELECT status FROM documents WHERE row = :row", row=newer) == "filed":
            survivor, other = newer, older
            _match_drawers(db, older, newer, doubles, places)
        else:
            survivor, other = older, newer
        db.run(_HAND_OVER_DRAWERS, survivor=survivor, other=other)
        db.run("UPDATE tombstones SET document = :survivor WHERE document = :other", survivor=survivor, other=other)
        db.run("DELETE FROM links WHERE document = :row", row=other)
        db.run("DELETE FROM documents WHERE row = :row", row=other)
        survivors[older] = survivor
    if survivors:
        delete_drawers(db, doubles)
        db.run_many(_TAKE_PLACE, places)
        _apply_tombstones(db, list(survivors.values()))
        reindex(db, rows_of_documents(db, list(survivors.values())))
        schedule_scrub(db)
    return survivors


def _match_drawers(db: Session, older: int, newer: int, doubles: list[int], places: list[dict[str, object]]) -> None:
    """Close the older document's drawers whose text has gone, and pair each of the others with its double.

    The doubles are added to `doubles`, and what the older drawers take over from them to `places`.
    """
    by_hash: dict[bytes, deque[tuple[int, int, str, str | None]]] = defaultdict(deque)
    for row, content_hash, chunk, revision, name in db.rows(_CURRENT_DRAWERS, row=newer):
        by_hash[bytes(content_hash)].append((row, chunk, revision, name))
    for row, content_hash, *_ in db.rows(_CURRENT_DRAWERS, row=older):
        equal = by_hash[bytes(content_hash)]
        if equal:
            double, chunk, revision, name = equal.popleft()
            doubles.append(double)
            places.append({"row": row, "chunk": chunk, "revision": revision, "name": name})
        else:
            db.run(_CLOSE_DRAWER, row=row, now=times.now())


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
        for row, _, text in texts_of(db, rows_of_documents(db, [document])):
            if forgetting.strike([text], marks[document]) != [text]:
                erased.append(row)
    delete_drawers(db, erased)
    blank_documents(db, whole=list(whole), partial=partial)
    mark_for_refetch(db, partial)
