"""Forget: delete the rows, then rewrite every file that may still hold their bytes."""

import time
from dataclasses import dataclass, field

import apsw

from memcastle.model import forgetting, limits, times
from memcastle.model.errors import Conflict
from memcastle.model.forgetting import Forgotten, Target, Tombstone
from memcastle.palace.sqlite.changes import announce
from memcastle.palace.sqlite.database import Database
from memcastle.palace.sqlite.rows import (
    EACH,
    as_json,
    ask_again,
    chain_of,
    column,
    index_words,
    unindex_words,
)

# A URL's letter case does not matter here, and a path's does.
_COVERED = """(
    owner IN (SELECT value FROM json_each(:sources)) OR EXISTS (
        SELECT 1 FROM json_each(:uris)
        WHERE substr(iif(uri LIKE 'http%', lower(uri), uri) || '/', 1, length(value) + 1)
            IN (value || '/', value || '#')
    )
)"""
_CHILDREN = f"""
    SELECT child.row FROM links JOIN documents child ON child.row = links.document
    JOIN documents parent ON (parent.collection, parent.id) = (child.collection, links.target)
    WHERE links.kind = 'child-of' AND child.status = 'retired' AND parent.row IN {EACH}
"""
_COPIES = f"""
    SELECT id FROM drawers
    WHERE content_hash IN (SELECT content_hash FROM drawers WHERE row IN {EACH}) AND row NOT IN {EACH}
    LIMIT 10
"""
_TEXTS = "SELECT row, valid_to IS NULL, content FROM drawers JOIN texts ON drawer = row WHERE document = ?"
_BLANK = "title = NULL, metadata = '{}'"
_SCRUB_IS_DUE = "SELECT value FROM facts WHERE key = 'scrub_due'"


@dataclass
class _Doomed:
    drawers: set[int] = field(default_factory=set)
    documents: list[int] = field(default_factory=list)
    marks: dict[int, frozenset[int]] = field(default_factory=dict)
    """For the documents that lose only some of their drawers."""


class SqliteErasure:
    def __init__(self, database: Database) -> None:
        self._database = database

    def preview(self, target: Target) -> Forgotten:
        with self._database.reading() as db:
            return _count(db, target, _doomed(db, target))

    def forget(self, target: Target) -> Forgotten:
        with self._database.writing() as db:
            doomed = _doomed(db, target)
            result = _count(db, target, doomed)
            _erase(db, doomed, target.label)
        self.scrub()
        return result

    def scrub(self) -> None:
        """Deleted bytes linger in index segments, in free space and in the log. If this is cut
        short, the note that it is due stays, and the next call finishes it."""
        with self._database.connection(create=False) as db:
            if (due := db.execute(_SCRUB_IS_DUE).get) is None:
                return
            db.execute("INSERT INTO words (words) VALUES ('optimize')")
            db.execute("VACUUM")
            _empty_log(db)
            db.execute("DELETE FROM facts WHERE key = 'scrub_due' AND value = ?", (due,))

    def undo(self, target: Target) -> int:
        lift = f"""
            DELETE FROM tombstones
            WHERE target = :label OR document IN (SELECT row FROM documents WHERE {_COVERED})
            RETURNING document
        """
        with self._database.writing() as db:
            documents = sorted(set(column(db, lift, _values(target))))
            db.execute(
                f"""UPDATE documents SET status = 'retired' WHERE status = 'forgotten' AND row IN {EACH}
                AND row NOT IN (SELECT document FROM tombstones WHERE marks IS NULL)""",
                (as_json(documents),),
            )
            ask_again(db, documents)
        return len(documents)

    def tombstones(self) -> list[Tombstone]:
        sql = "SELECT target, count(DISTINCT document), max(created_at) FROM tombstones GROUP BY 1 ORDER BY 3"
        with self._database.reading() as db:
            return [
                Tombstone(label, count, times.to_datetime(at))
                for label, count, at in db.execute(sql)
            ]


def _empty_log(db: apsw.Connection) -> None:
    """SQLite waits for readers and writers here, but not for another process's checkpoint."""
    deadline = time.monotonic() + limits.PALACE_BUSY_SECS
    while db.execute("PRAGMA wal_checkpoint(TRUNCATE)").get[0]:
        if time.monotonic() > deadline:
            raise Conflict(
                "palace::busy",
                "the text is forgotten, but a process that is still reading keeps it in the palace's log",
                "Let that process finish, then run the command again.",
            )
        time.sleep(0.01)


def _values(target: Target) -> dict[str, str | None]:
    uris = [uri.lower() if uri.lower().startswith("http") else uri for uri in target.uris]
    return {"label": target.label, "sources": as_json(target.source_ids), "uris": as_json(uris)}


def _count(db: apsw.Connection, target: Target, doomed: _Doomed) -> Forgotten:
    copies = column(db, _COPIES, (as_json([*doomed.drawers]),) * 2)
    return Forgotten(target.label, len(doomed.documents), len(doomed.drawers), copies)


def _doomed(db: apsw.Connection, target: Target) -> _Doomed:
    doomed = _Doomed()
    if target.drawer_id is None:
        covered = f"SELECT row FROM documents WHERE status != 'forgotten' AND {_COVERED}"
        rows = column(db, covered, _values(target))
        # What was deleted before its parent moved still has the old address.
        doomed.documents = sorted({*rows, *column(db, _CHILDREN, (as_json(rows),))})
    else:
        doomed.drawers = set(chain_of(db, target.drawer_id))
        touched = (
            f"SELECT DISTINCT document FROM drawers WHERE document IS NOT NULL AND row IN {EACH}"
        )
        for document in column(db, touched, (as_json([*doomed.drawers]),)):
            _doom_part(db, doomed, document, target.whole_document)
    of_documents = f"SELECT row, superseded_by FROM drawers WHERE document IN {EACH}"
    for row, successor in db.execute(of_documents, (as_json(doomed.documents),)):
        doomed.drawers.add(row)
        # A replacement that was written by hand belongs to no document, but is a version too.
        by_hand = "SELECT 1 FROM drawers WHERE id = ? AND document IS NULL"
        if successor and db.execute(by_hand, (successor,)).get:
            doomed.drawers.update(chain_of(db, successor))
    return doomed


def _doom_part(db: apsw.Connection, doomed: _Doomed, document: int, whole: bool) -> None:
    texts = [(row, current, text) for row, current, text in db.execute(_TEXTS, (document,))]
    staying = [text for row, current, text in texts if current and row not in doomed.drawers]
    if whole or not staying:
        doomed.documents.append(document)
        return
    going = forgetting.marks_of(text for row, _, text in texts if row in doomed.drawers)
    doomed.marks[document] = marks = going - forgetting.marks_of(staying)
    # Earlier cuts may have put the same words into drawers of another chain.
    doomed.drawers.update(
        row
        for row, current, text in texts
        if not current and forgetting.strike([text], marks) != [text]
    )


def _erase(db: apsw.Connection, doomed: _Doomed, label: str) -> None:
    if not doomed.drawers and not doomed.documents:
        return
    now = times.now()
    drawers = (as_json([*doomed.drawers]),)
    documents = (as_json(doomed.documents),)
    for link in ("supersedes", "superseded_by"):
        gone = f"(SELECT id FROM drawers WHERE row IN {EACH})"
        db.execute(f"UPDATE drawers SET {link} = NULL WHERE {link} IN {gone}", drawers)
    db.execute(f"DELETE FROM texts WHERE drawer IN {EACH}", drawers)
    db.execute(f"DELETE FROM drawers WHERE row IN {EACH}", drawers)
    db.execute(
        f"DELETE FROM links WHERE document IN {EACH}",
        (as_json([*doomed.documents, *doomed.marks]),),
    )
    db.execute(
        f"""UPDATE documents SET status = 'forgotten', {_BLANK}, revision = '', state = '',
            name = NULL, tags = '[]' WHERE row IN {EACH}""",
        documents,
    )
    stones = [(row, label, None, now) for row in doomed.documents]
    partly = [(row, label, as_json(sorted(marks)), now) for row, marks in doomed.marks.items()]
    db.executemany("INSERT INTO tombstones VALUES (?, ?, ?, ?)", [*stones, *partly])
    db.execute("INSERT OR REPLACE INTO facts VALUES ('scrub_due', ?)", (str(now),))
    unindex_words(db, doomed.drawers)
    announce(db, "drawer", "deleted")
    for document in doomed.marks:
        db.execute(f"UPDATE documents SET {_BLANK} WHERE row = ?", (document,))
        untitled = [(row, None, text) for row, _, text in db.execute(_TEXTS, (document,))]
        unindex_words(db, (row for row, _, _ in untitled))
        index_words(db, untitled)
