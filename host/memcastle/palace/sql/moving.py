"""Give documents, identities and tombstones the address that their folder has moved to."""

import json
from typing import NamedTuple

from memcastle.model.identities import SourceKey
from memcastle.model.moves import FiledWorkspace, Move, Moved
from memcastle.palace.sql import reprojecting
from memcastle.palace.sql.dialect import PALACE_LOCK, Part, Session, batches, reads, writes
from memcastle.palace.sql.merging import merge_documents
from memcastle.palace.sql.page_writer import open_collection
from memcastle.palace.sql.past_moves import record_move
from memcastle.palace.sql.rows import as_json, mark_for_refetch

_TRANSCRIPTS_PER_CHANGE = 1_000

_BATCH_SIZE = 500

# Whether a column is the old path or lies under it. `0` is the character after `/`.
_IS_UNDER = "({0} = :old OR ({0} >= :old || '/' AND {0} < :old || '0'))"

_MOVED_DOCUMENTS = f"""
    SELECT o.row, o.id, o.owner, c.source, c.name
    FROM documents o CROSS JOIN sources s ON s.id = o.owner CROSS JOIN collections c ON c.row = o.collection
    WHERE s.machine = :machine AND ({_IS_UNDER.format("o.id")} OR {_IS_UNDER.format("o.uri")})
"""
_MOVED_NOTES = f"SELECT row, uri, project FROM drawers WHERE document IS NULL AND {_IS_UNDER.format('uri')}"
_IDENTITIES = "SELECT id, source, account, locator, machine FROM sources WHERE machine = :machine"

_DOCUMENTS_AT = """
    SELECT o.id, o.row FROM collections c CROSS JOIN documents o ON o.collection = c.row
    WHERE c.source = :source AND c.name = :collection AND o.id IN :ids
"""

_WITH_TOMBSTONES = "SELECT document FROM tombstones WHERE document IN :rows"

# A transcript's project is where it was held, and not where its file lies.
_CHANGE_PROJECT = "UPDATE documents SET project = :new WHERE row IN :rows AND project = :old AND id = uri"

_ADDRESSES = "SELECT row, uri, thread, metadata FROM documents WHERE row IN :rows"
_SET_ADDRESSES = "UPDATE documents SET uri = :uri, thread = :thread, metadata = :metadata WHERE row = :row"

_COPY_IDENTITY = """
    INSERT INTO sources (id, source, account, locator, machine, wing, recipe, covers, last_job, last_run_at, cursor)
    SELECT :new_id, source, account, :locator, :machine, wing, recipe, :covers, last_job, last_run_at, :cursor
    FROM sources WHERE id = :old_id
    ON CONFLICT (id) DO UPDATE SET wing = coalesce(sources.wing, excluded.wing)
"""
_SAVE_POSITION = "INSERT INTO positions VALUES (:source, :item, :state) ON CONFLICT DO NOTHING"


class _MovedDocument(NamedTuple):
    """A document that moves, with the collection and the id that it will have."""

    row: int
    owner: str
    source: str
    collection: str
    id: str


class SqlMoving(Part):
    """The optional part `Moving`."""

    @reads
    def preview(self, db: Session, move: Move) -> Moved:
        documents = _moved_documents(db, move)
        return _summarize(db, move, documents, _find_twins(db, documents))

    @writes
    def move(self, db: Session, move: Move) -> Moved:
        db.lock(PALACE_LOCK)
        documents = _moved_documents(db, move)
        twins = _find_twins(db, documents)
        moved = _summarize(db, move, documents, twins)
        for rows in batches([document.row for document in documents], _BATCH_SIZE):
            _rewrite_addresses(db, move, rows)
        _move_identities(db, move, documents)
        _rename_documents(db, documents, twins)
        rows = [*(document.row for document in documents), *twins.values()]
        db.run(_CHANGE_PROJECT, rows=rows, old=move.old_project, new=move.new_project)
        _move_notes(db, move)
        record_move(db, move)
        if not moved.is_empty:
            db.announce("drawer", "updated")
        return moved

    @reads
    def workspaces(self, db: Session) -> list[FiledWorkspace]:
        of_transcripts = {transcript.workspace for transcript in reprojecting.transcripts(db)}
        return sorted(of_transcripts | set(reprojecting.notes(db).values()))

    def change_projects(self, projects: dict[FiledWorkspace, str | None]) -> None:
        """Take a transaction for each batch, so that no other writer waits for long."""
        for rows in batches(self._transcripts_in(projects), _TRANSCRIPTS_PER_CHANGE):
            self._change_projects_of_transcripts(rows, projects)
        self._change_projects_of_notes(projects)

    @reads
    def _transcripts_in(self, db: Session, projects: dict[FiledWorkspace, str | None]) -> list[int]:
        return [transcript.row for transcript in reprojecting.transcripts(db) if transcript.workspace in projects]

    @writes
    def _change_projects_of_transcripts(
        self, db: Session, rows: list[int], projects: dict[FiledWorkspace, str | None]
    ) -> None:
        db.lock(PALACE_LOCK)
        reprojecting.change_projects_of_transcripts(db, rows, projects)

    @writes
    def _change_projects_of_notes(self, db: Session, projects: dict[FiledWorkspace, str | None]) -> None:
        db.lock(PALACE_LOCK)
        reprojecting.change_projects_of_notes(db, projects)


def _moved_documents(db: Session, move: Move) -> list[_MovedDocument]:
    found = db.rows(_MOVED_DOCUMENTS, old=move.old, machine=move.from_machine)
    return [
        _MovedDocument(row, owner, source, move.collection(collection), move.apply(id))
        for row, id, owner, source, collection in found
    ]


def _find_twins(db: Session, documents: list[_MovedDocument]) -> dict[int, int]:
    """Return, by the row of a moving document, that of another which has its new id already."""
    moving_rows = {document.row for document in documents}
    twins = {}
    for source, collection in {(document.source, document.collection) for document in documents}:
        rows_by_id = {doc.id: doc.row for doc in documents if (doc.source, doc.collection) == (source, collection)}
        for id, row in db.rows(_DOCUMENTS_AT, source=source, collection=collection, ids=list(rows_by_id)):
            if row not in moving_rows:
                twins[rows_by_id[id]] = row
    return twins


def _summarize(db: Session, move: Move, documents: list[_MovedDocument], twins: dict[int, int]) -> Moved:
    identities = [key for key in _identities(db, move).values() if move.covers(key.locator)]
    forgotten_twins = set(db.column(_WITH_TOMBSTONES, rows=list(twins.values())))
    losing_text = [older for older, newer in twins.items() if newer in forgotten_twins]
    return Moved(
        move.old,
        move.new,
        documents=len(documents),
        merged=len(twins),
        erased=db.value("SELECT count(DISTINCT document) FROM drawers WHERE document IN :rows", rows=losing_text),
        notes=len(_notes(db, move)),
        sources=len(identities),
    )


def _identities(db: Session, move: Move) -> dict[str, SourceKey]:
    return {id: SourceKey(*key) for id, *key in db.rows(_IDENTITIES, machine=move.from_machine)}


def _notes(db: Session, move: Move) -> list[tuple[int, str, str | None]]:
    """Return the notes that were written under the old path. In a shared palace nothing tells on which machine."""
    return [] if db.database.is_shared else db.rows(_MOVED_NOTES, old=move.old)


def _rewrite_addresses(db: Session, move: Move, rows: list[int]) -> None:
    """Rewrite the paths in these documents' columns, links and tombstones, but for their ids."""
    updates = []
    for row, uri, thread, metadata in db.rows(_ADDRESSES, rows=rows):
        new_metadata = as_json(move.apply(json.loads(metadata)))
        updates.append({"row": row, "uri": move.apply(uri), "thread": move.apply(thread), "metadata": new_metadata})
    db.run_many(_SET_ADDRESSES, updates)

    links = db.rows("DELETE FROM links WHERE document IN :rows RETURNING document, kind, target", rows=rows)
    new_links = {(row, kind, move.apply(target)) for row, kind, target in links}
    db.insert("links", ("document", "kind", "target"), list(new_links))

    labels = db.rows("SELECT DISTINCT document, target FROM tombstones WHERE document IN :rows", rows=rows)
    new_labels = [{"row": row, "old": label, "new": move.apply(label)} for row, label in labels]
    db.run_many("UPDATE tombstones SET target = :new WHERE document = :row AND target = :old", new_labels)


def _move_identities(db: Session, move: Move, documents: list[_MovedDocument]) -> None:
    """Move the identities that lie under the old path, and settle who owns the documents of those above it."""
    for old_id, key in _identities(db, move).items():
        owned = [document.row for document in documents if document.owner == old_id]
        if move.covers(key.locator):
            new_key = SourceKey(key.source, key.account, move.apply(key.locator), move.machine)
            if new_key.id != old_id:
                _replace_identity(db, move, old_id, new_key)
        elif owned:
            # Only a part of its folder has moved, so the names that it gave those documents are out of date.
            stays_inside = key.machine == move.machine and move.new.startswith(key.locator.rstrip("/") + "/")
            if not stays_inside:
                new_key = SourceKey(key.source, key.account, move.new, move.machine)
                _copy_identity(db, old_id, new_key, covers=[move.new], cursor=None)
                db.run("UPDATE documents SET owner = :owner WHERE row IN :rows", owner=new_key.id, rows=owned)
            mark_for_refetch(db, owned)


def _replace_identity(db: Session, move: Move, old_id: str, new_key: SourceKey) -> None:
    """Hand an identity's cursor, positions and documents to the one at the new path. What that has already stays."""
    ((covers, cursor),) = db.rows("SELECT covers, cursor FROM sources WHERE id = :id", id=old_id)
    new_cursor = as_json(move.apply(json.loads(cursor))) if cursor else None
    _copy_identity(db, old_id, new_key, covers=move.apply(json.loads(covers)), cursor=new_cursor)
    ids = {"old_id": old_id, "new_id": new_key.id}
    positions = db.rows("DELETE FROM positions WHERE source = :id RETURNING item, state", id=old_id)
    new_positions = [{"source": new_key.id, "item": move.apply(item), "state": state} for item, state in positions]
    db.run_many(_SAVE_POSITION, new_positions)
    db.run("UPDATE documents SET owner = :new_id WHERE owner = :old_id", **ids)
    db.run("UPDATE tombstones SET target = :new_id WHERE target = :old_id", **ids)
    db.run("DELETE FROM sources WHERE id = :id", id=old_id)


def _copy_identity(db: Session, old_id: str, key: SourceKey, covers: list[str], cursor: str | None) -> None:
    address = {"new_id": key.id, "locator": key.locator, "machine": key.machine}
    db.run(_COPY_IDENTITY, old_id=old_id, covers=as_json(covers), cursor=cursor, **address)


def _rename_documents(db: Session, documents: list[_MovedDocument], twins: dict[int, int]) -> None:
    """Give the documents their new ids, and merge each with any twin that has its id already."""
    # One document's new id may be another's old one, so all first step aside. No id has a control character.
    aside = [{"row": document.row, "id": f"\x01{document.row}"} for document in documents]
    db.run_many("UPDATE documents SET id = :id WHERE row = :row", aside)
    survivors = merge_documents(db, twins)
    names = {(document.source, document.collection) for document in documents}
    collections = {name: open_collection(db, *name) for name in names}
    renamed = [
        {"row": survivors.get(doc.row, doc.row), "id": doc.id, "collection": collections[doc.source, doc.collection]}
        for doc in documents
    ]
    db.run_many("UPDATE documents SET id = :id, collection = :collection WHERE row = :row", renamed)


def _move_notes(db: Session, move: Move) -> None:
    updates = []
    for row, uri, project in _notes(db, move):
        new_project = move.new_project if project == move.old_project else project
        updates.append({"row": row, "uri": move.apply(uri), "project": new_project})
    db.run_many("UPDATE drawers SET uri = :uri, project = :project WHERE row = :row", updates)
