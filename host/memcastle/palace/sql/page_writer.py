"""Write the plans of one page, inside its transaction, in a few statements however large it is."""

from collections.abc import Mapping, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

from memcastle.model import times
from memcastle.model.filing import Filer, Known, Plan, Touch
from memcastle.model.forgetting import KINDS_WITH_PLAIN_STATE
from memcastle.model.ids import new_ids
from memcastle.palace.sql.annotations import pass_to_replacements
from memcastle.palace.sql.dialect import IndexedText, Session
from memcastle.palace.sql.future_dates import correct_documents
from memcastle.palace.sql.hierarchy import open_room
from memcastle.palace.sql.reprojecting import hide_empty_rooms
from memcastle.palace.sql.rows import as_json, rows_of_documents
from memcastle.palace.sql.texts import reindex, store_texts

DOCUMENT_COLUMNS = (
    "row collection id status revision state recipe owner room updated_at read_at valid_from "
    "occurred_at kind project name title uri tags metadata thread place thread_title activity pruned"
).split()
LINK_COLUMNS = ("document", "kind", "target")
_UPDATED_DOCUMENT_COLUMNS = [name for name in DOCUMENT_COLUMNS if name not in ("row", "collection", "id")]

# `_add_drawers` joins a drawer's values from three tuples, since the last two are the same for many drawers.
_DRAWER_COLUMNS = (
    "row id name supersedes content_hash chunk "  # Its own.
    "room document revision valid_from valid_to "  # Its document's.
    "requested_by job_id created_at updated_at"  # Its page's.
).split()

_UPDATE_DOCUMENT = f"""
    UPDATE documents SET {", ".join(f"{name} = :{name}" for name in _UPDATED_DOCUMENT_COLUMNS)} WHERE row = :row
"""

_RETIRE_DOCUMENTS = """
    UPDATE documents SET status = 'retired', valid_from = greatest(valid_from, :now) WHERE row IN :rows
"""

# Save a document's new state, unless it has another revision by now, or the state may quote what was forgotten.
_TOUCH_DOCUMENT = """
    UPDATE documents SET state = :state WHERE collection = :collection AND id = :id AND revision = :revision
    AND (kind IN :plain_kinds OR NOT EXISTS (SELECT 1 FROM tombstones WHERE document = documents.row))
"""

# Close current drawers at the time `:at`, but none before it was opened. The caller adds which ones.
_CLOSE_DRAWERS = "UPDATE drawers SET valid_to = greatest(valid_from, :at), updated_at = :now WHERE valid_to IS NULL"

# Give a drawer whose text stays its place in the new revision. Names are given out again afterwards.
_KEEP_DRAWER = "UPDATE drawers SET chunk = :chunk, revision = :revision, name = NULL WHERE id = :id"

# Move a document's drawers, of every version, to the document's room.
_MOVE_DRAWERS = "UPDATE drawers SET room = :room WHERE document = :row AND room != :room"

_ROOMS_OF_DOCUMENTS = "SELECT DISTINCT room FROM documents WHERE row IN :rows"

_NAME_FIRST_DRAWER = "UPDATE drawers SET name = :name WHERE document = :row AND chunk = 0 AND valid_to IS NULL"

_TAKEN_NAMES = "SELECT room, name FROM drawers WHERE valid_to IS NULL AND room IN :rooms AND name IN :names"

_DROP_POSITIONS = "DELETE FROM positions WHERE source = :source"


class Planned(NamedTuple):
    """The plan for one document, and what the palace had of it before."""

    row: int
    """The document's row. It is 0 for a new document until one is reserved."""
    known: Known | None
    plan: Plan
    is_dated_ahead: bool = False
    """Whether a wrong clock left it with dates in the future, which the plan takes to be now."""
    pruned: str | None = None
    """The digest of its text, if it is pruned and stays so."""


def open_collection(db: Session, source: str, name: str) -> int:
    """Return the row of a collection, which is created if need be."""
    row = db.value("SELECT row FROM collections WHERE source = :source AND name = :name", source=source, name=name)
    if not row:
        insert = "INSERT INTO collections (source, name) VALUES (:source, :name) RETURNING row"
        row = db.value(insert, source=source, name=name)
    return int(row)


def stored_thread(document_id: str, thread_id: str | None) -> str | None:
    """Return the column `thread`, which is NULL where it would repeat the document's id."""
    return None if thread_id == document_id else thread_id


def taken_names(db: Session, wanted: Sequence[tuple[int, str]]) -> set[tuple[int, str]]:
    """Return those pairs of a room's row and a name that a current drawer has.

    Rooms and names are matched apart, so the result may also hold pairs that were not asked about.
    """
    if not wanted:
        return set()
    rooms = {room for room, _ in wanted}
    names = [name for _, name in wanted]
    return set(db.rows(_TAKEN_NAMES, rooms=list(rooms), names=names))


def _leaves_its_projects_room(known: Known, plan: Plan) -> bool:
    old = known.placement
    return old.room == old.project and old.project != plan.document.placement.project


class PageWriter:
    """Writes what one page of a mine changes. The caller holds the locks, and has checked the job's turn."""

    def __init__(
        self, db: Session, filer: Filer, job_id: str, requested_by: str, read_at: times.Micros, now: times.Micros
    ) -> None:
        self._db = db
        self._filer = filer
        self._read_at = read_at
        self._now = now
        self._page_values = (requested_by, job_id, self._now, self._now)
        self._collection = open_collection(db, filer.source, filer.collection)
        self._open_room = cache(partial(open_room, db))

    def file(self, plans: Sequence[Planned]) -> None:
        """Carry out the plans: write their documents, then their drawers, then their links."""
        existing = [planned for planned in plans if planned.known]
        new = self._insert_documents([planned for planned in plans if not planned.known])
        if existing:
            self._update_documents(existing)
        written = existing + new
        self._add_drawers(written)
        links = []
        for planned in written:
            for kind, target in planned.plan.document.links:
                links.append((planned.row, kind, target))
        self._db.insert("links", LINK_COLUMNS, links)

    def _room_row(self, plan: Plan) -> int:
        return self._open_room(plan.document.placement.wing, plan.document.placement.room)

    def _document_values(self, planned: Planned) -> dict[str, Any]:
        """Return a document's values by column, in the order of `DOCUMENT_COLUMNS`."""
        plan = planned.plan
        document = plan.document
        placement = document.placement
        return {
            "row": planned.row,
            "collection": self._collection,
            "id": document.id,
            "status": "filed",
            "revision": document.revision,
            "state": document.state,
            "recipe": self._filer.recipe,
            "owner": placement.owner,
            "room": self._room_row(plan),
            "updated_at": document.updated_at,
            "read_at": self._read_at,
            "valid_from": plan.valid_from,
            "occurred_at": document.occurred_at,
            "kind": document.kind,
            "project": placement.project,
            "name": placement.name,
            "title": placement.title,
            "uri": document.uri,
            "tags": as_json(document.tags),
            "metadata": as_json(document.metadata),
            "thread": stored_thread(document.id, document.thread_id),
            "place": document.thread.place if document.thread else 0,
            "thread_title": document.thread.title if document.thread else None,
            "activity": as_json(document.activity),
            "pruned": planned.pruned,
        }

    def _insert_documents(self, plans: Sequence[Planned]) -> list[Planned]:
        """Insert new documents, and return their plans with the rows that they were given."""
        rows = self._db.reserve("documents", len(plans))
        numbered = [planned._replace(row=row) for planned, row in zip(plans, rows, strict=True)]
        values = [list(self._document_values(planned).values()) for planned in numbered]
        self._db.insert("documents", DOCUMENT_COLUMNS, values)
        return numbered

    def _update_documents(self, plans: Sequence[Planned]) -> None:
        """Update documents that the palace has, close or keep their drawers, and delete their old links."""
        closed_drawers = []
        ended_documents = []
        kept_drawers = []
        retitled_documents = []
        for row, known, plan, *_ in plans:
            for id in plan.closed:
                closed_drawers.append({"id": id, "at": plan.at, "now": self._now})
            if plan.ends_at is not None:
                ended_documents.append({"row": row, "at": plan.ends_at, "now": self._now})
            for id, chunk in plan.kept:
                kept_drawers.append({"id": id, "chunk": chunk, "revision": plan.document.revision})
            if known and known.placement.title != plan.document.placement.title:
                retitled_documents.append(row)

        db = self._db
        documents = [self._document_values(planned) for planned in plans]
        reprojected = [row for row, known, plan, *_ in plans if known and _leaves_its_projects_room(known, plan)]
        rooms_of_old_projects = db.column(_ROOMS_OF_DOCUMENTS, rows=reprojected) if reprojected else []
        correct_documents(db, [planned.row for planned in plans if planned.is_dated_ahead], self._now)
        db.run_many(_UPDATE_DOCUMENT, documents)
        db.run_many(f"{_CLOSE_DRAWERS} AND id = :id", closed_drawers)
        db.run_many(f"{_CLOSE_DRAWERS} AND document = :row", ended_documents)
        db.run_many(_KEEP_DRAWER, kept_drawers)
        db.run_many(_MOVE_DRAWERS, documents)
        hide_empty_rooms(db, rooms_of_old_projects)
        db.run("DELETE FROM links WHERE document IN :rows", rows=[planned.row for planned in plans])
        reindex(db, rows_of_documents(db, retitled_documents))

    def _add_drawers(self, plans: Sequence[Planned]) -> None:
        """Insert the drawers that the plans add, and give each document's first drawer its name."""
        db = self._db
        names = self._available_names(plans)
        count = sum(len(planned.plan.added) for planned in plans)
        rows_and_ids = zip(db.reserve("drawers", count), new_ids(count), strict=True)
        drawers = []
        entries = []
        replacements = []
        for document_row, _, plan, *_ in plans:
            document_values = (self._room_row(plan), document_row, plan.document.revision, plan.at, plan.ends_at)
            for chunk, piece, replaces in plan.added:
                row, id = next(rows_and_ids)
                name = names.pop(document_row, None) if chunk == 0 else None
                own_values = (row, id, name, replaces, bytes.fromhex(piece.hash), chunk)
                drawers.append((*own_values, *document_values, *self._page_values))
                name_parts = plan.document.name_parts.get(piece.hash)
                entries.append(IndexedText(row, plan.document.placement.title, piece.text, name_parts))
                if replaces:
                    replacements.append({"new": id, "old": replaces})
        db.insert("drawers", _DRAWER_COLUMNS, drawers)
        store_texts(db, entries)
        db.run_many("UPDATE drawers SET superseded_by = :new WHERE id = :old", replacements)
        pass_to_replacements(db, [replacement["old"] for replacement in replacements])
        # The names that are left are those of documents whose first drawer was kept.
        db.run_many(_NAME_FIRST_DRAWER, [{"row": row, "name": name} for row, name in names.items()])

    def _available_names(self, plans: Sequence[Planned]) -> dict[int, str]:
        """Return, by document row, the name for its first drawer, unless the room has a drawer of that name."""
        wanted: dict[tuple[int, str], int] = {}
        for row, _, plan, *_ in plans:
            name = plan.document.placement.name
            if name and plan.document.pieces and plan.ends_at is None:
                wanted.setdefault((self._room_row(plan), name), row)
        taken = taken_names(self._db, list(wanted))
        return {row: name for (room, name), row in wanted.items() if (room, name) not in taken}

    def touch(self, touched: Sequence[Touch]) -> None:
        """Save the new state of documents whose revision has not changed."""
        shared = {"collection": self._collection, "plain_kinds": KINDS_WITH_PLAIN_STATE}
        self._db.run_many(_TOUCH_DOCUMENT, [touch._asdict() | shared for touch in touched])

    def save_positions(self, positions: Mapping[str, str], starts_afresh: bool) -> None:
        """Save the identity's positions. If it starts afresh, all its earlier ones are dropped first."""
        source = self._filer.source_id
        if starts_afresh:
            self._db.run(_DROP_POSITIONS, source=source)
        elif positions:
            self._db.run(f"{_DROP_POSITIONS} AND item IN :items", source=source, items=list(positions))
        rows = [(source, item, state) for item, state in positions.items()]
        self._db.insert("positions", ("source", "item", "state"), rows)

    def retire(self, rows: list[int]) -> None:
        """Mark these documents as retired, and close their drawers."""
        if not rows:
            return
        correct_documents(self._db, rows, self._now)
        self._db.run(f"{_CLOSE_DRAWERS} AND document IN :rows", at=self._now, now=self._now, rows=rows)
        self._db.run(_RETIRE_DOCUMENTS, now=self._now, rows=rows)
