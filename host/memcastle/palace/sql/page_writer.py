"""Write the plans of one page, inside its transaction, in a few statements however large it is."""

from collections.abc import Mapping, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

from memcastle.model import times
from memcastle.model.filing import Filer, Known, Plan, Touch
from memcastle.model.ids import new_id
from memcastle.palace.sql.dialect import IndexedText, Session
from memcastle.palace.sql.hierarchy import open_room
from memcastle.palace.sql.rows import as_json, rows_of_documents
from memcastle.palace.sql.texts import reindex, store_texts

DOCUMENT_COLUMNS = (
    "row collection id status revision state recipe owner room updated_at read_at valid_from "
    "occurred_at kind project name title uri tags metadata"
).split()
LINK_COLUMNS = ("document", "kind", "target")
_DRAWER_COLUMNS = (
    "row id name supersedes content_hash chunk room document revision valid_from valid_to "
    "requested_by job_id created_at updated_at"
).split()
_UPDATE_DOCUMENT = f"""
    UPDATE documents SET {", ".join(f"{name} = :{name}" for name in DOCUMENT_COLUMNS[3:])} WHERE row = :row
"""
_CLOSE = "UPDATE drawers SET valid_to = greatest(valid_from, :at), updated_at = :now WHERE valid_to IS NULL"
_KEEP = "UPDATE drawers SET chunk = :chunk, revision = :revision, name = NULL WHERE id = :id"
_TAKEN = "SELECT room, name FROM drawers WHERE valid_to IS NULL AND room IN :rooms AND name IN :names"
_TOUCH = """
    UPDATE documents SET state = :state WHERE collection = :collection AND id = :id AND revision = :revision
"""
_POSITION = """
    INSERT INTO positions VALUES (:source, :item, :state)
    ON CONFLICT (source, item) DO UPDATE SET state = :state
"""


class Planned(NamedTuple):
    row: int
    """The document's."""
    known: Known | None
    plan: Plan


def open_collection(db: Session, source: str, name: str) -> int:
    find = "SELECT row FROM collections WHERE source = :source AND name = :name"
    add = "INSERT INTO collections (source, name) VALUES (:source, :name) RETURNING row"
    return int(db.value(find, source=source, name=name) or db.value(add, source=source, name=name))


def taken_names(db: Session, wanted: Sequence[tuple[int, str]]) -> set[tuple[int, str]]:
    """Holds those of the rooms' rows and names that a current drawer has."""
    rooms, names = [*{room for room, _ in wanted}], [name for _, name in wanted]
    return {(room, name) for room, name in db.rows(_TAKEN, rooms=rooms, names=names)} if wanted else set()


class PageWriter:
    def __init__(self, db: Session, filer: Filer, job_id: str, requested_by: str, read_at: times.Micros) -> None:
        self._db, self._filer, self._read_at, self._now = db, filer, read_at, times.now()
        self._provenance = (requested_by, job_id, self._now, self._now)
        self._collection = open_collection(db, filer.source, filer.collection)
        self._open_room = cache(partial(open_room, db))

    def file(self, plans: Sequence[Planned]) -> None:
        db, old, new = (self._db, [each for each in plans if each.known], [each for each in plans if not each.known])
        rows = db.reserve("documents", len(new))
        new = [each._replace(row=row) for each, row in zip(new, rows, strict=True)]
        db.insert("documents", DOCUMENT_COLUMNS, [[*self._document(each).values()] for each in new])
        if old:
            self._update(old)
        self._add_drawers([*old, *new])
        links = [(row, *link) for row, _, plan in (*old, *new) for link in plan.document.links]
        db.insert("links", LINK_COLUMNS, links)

    def _room(self, plan: Plan) -> int:
        return self._open_room(plan.document.placement.wing, plan.document.placement.room)

    def _document(self, planned: Planned) -> dict[str, Any]:
        """By `DOCUMENT_COLUMNS`, in their order."""
        row, _, plan = planned
        document, place = plan.document, plan.document.placement
        return {
            "row": row,
            "collection": self._collection,
            "id": document.id,
            "status": "filed",
            "revision": document.revision,
            "state": document.state,
            "recipe": self._filer.recipe,
            "owner": place.owner,
            "room": self._room(plan),
            "updated_at": document.updated_at,
            "read_at": self._read_at,
            "valid_from": plan.valid_from,
            "occurred_at": document.occurred_at,
            "kind": document.kind,
            "project": place.project,
            "name": place.name,
            "title": place.title,
            "uri": document.uri,
            "tags": as_json(document.tags),
            "metadata": as_json(document.metadata),
        }

    def _update(self, old: Sequence[Planned]) -> None:
        db, now = self._db, {"now": self._now}
        documents = [*map(self._document, old)]
        db.many(_UPDATE_DOCUMENT, documents)
        db.many(f"{_CLOSE} AND id = :id", [now | {"at": plan.at, "id": id} for _, _, plan in old for id in plan.closed])
        db.many(
            f"{_CLOSE} AND document = :row",
            [now | {"at": plan.ends_at, "row": row} for row, _, plan in old if plan.ends_at is not None],
        )
        db.many(
            _KEEP,
            [
                {"chunk": chunk, "revision": plan.document.revision, "id": id}
                for _, _, plan in old
                for id, chunk in plan.kept
            ],
        )
        db.many("UPDATE drawers SET room = :room WHERE document = :row AND room != :room", documents)
        db.run("DELETE FROM links WHERE document IN :rows", rows=[each.row for each in old])
        retitled = [row for row, known, plan in old if known and known.placement.title != plan.document.placement.title]
        reindex(db, rows_of_documents(db, retitled))

    def _add_drawers(self, plans: Sequence[Planned]) -> None:
        db, names = self._db, self._names(plans)
        numbers = iter(db.reserve("drawers", sum(len(each.plan.added) for each in plans)))
        drawers, entries, replaced = [], [], []
        for row, _, plan in plans:
            shared = (self._room(plan), row, plan.document.revision, plan.at, plan.ends_at)
            for chunk, piece, replaces in plan.added:
                number, id, name = next(numbers), new_id(), None if chunk else names.pop(row, None)
                own = (number, id, name, replaces, bytes.fromhex(piece.hash), chunk)
                drawers.append((*own, *shared, *self._provenance))
                entries.append(IndexedText(number, plan.document.placement.title, piece.text))
                replaced += [{"new": id, "old": replaces}] if replaces else []
        db.insert("drawers", _DRAWER_COLUMNS, drawers)
        store_texts(db, entries)
        db.many("UPDATE drawers SET superseded_by = :new WHERE id = :old", replaced)
        db.many(
            "UPDATE drawers SET name = :name WHERE document = :row AND chunk = 0 AND valid_to IS NULL",
            [{"row": row, "name": name} for row, name in names.items()],
        )

    def _names(self, plans: Sequence[Planned]) -> dict[int, str]:
        """By document. Its first drawer gets its name, unless the room has one of that name."""
        wanted: dict[tuple[int, str], int] = {}
        for row, _, plan in plans:
            if (name := plan.document.placement.name) and plan.document.pieces and plan.ends_at is None:
                wanted.setdefault((self._room(plan), name), row)
        taken = taken_names(self._db, [*wanted])
        return {row: key[1] for key, row in wanted.items() if key not in taken}

    def touch(self, touched: Sequence[Touch]) -> None:
        self._db.many(_TOUCH, [each._asdict() | {"collection": self._collection} for each in touched])

    def save_positions(self, positions: Mapping[str, str], afresh: bool) -> None:
        source = self._filer.source_id
        if afresh:
            self._db.run("DELETE FROM positions WHERE source = :source", source=source)
        rows = [{"source": source, "item": item, "state": state} for item, state in positions.items()]
        self._db.many(_POSITION, rows)

    def retire(self, rows: list[int]) -> None:
        if not rows:
            return
        self._db.run(f"{_CLOSE} AND document IN :rows", at=self._now, now=self._now, rows=rows)
        self._db.run(
            """UPDATE documents SET status = 'retired', valid_from = greatest(valid_from, :now)
            WHERE row IN :rows""",
            now=self._now,
            rows=rows,
        )
