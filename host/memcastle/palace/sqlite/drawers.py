"""Read, search and write drawers."""

from collections.abc import Iterator, Sequence
from typing import Any

import apsw

from memcastle.model import times
from memcastle.model.drawers import (
    Drawer,
    DrawerSource,
    NewDrawer,
    Superseded,
    Written,
    content_hash,
)
from memcastle.model.errors import Conflict
from memcastle.model.ids import new_id
from memcastle.model.queries import WRITTEN_WEIGHT, Filter, Match, Phrase
from memcastle.palace.sqlite.changes import announce
from memcastle.palace.sqlite.database import Database
from memcastle.palace.sqlite.hierarchy import open_room
from memcastle.palace.sqlite.rows import as_json, chain_of, column, load_drawers, store_texts

_EXPORT_BATCH = 500
_TITLE_WEIGHT = 2.0
_CONDITIONS = {
    "wing": ":wing IN (d.wing, d.wing_id)",
    "room": ":room IN (d.room, d.room_id)",
    "project": "d.project = :project COLLATE NOCASE",
    "source": "d.source = :source",
    "source_kind": "d.kind = :source_kind",
    "agent": "d.agent = :agent",
    "checkpointed": "d.chunk IS NULL AND d.job_id IS NOT NULL",
    "tags": "NOT EXISTS (SELECT value FROM json_each(:tags) EXCEPT SELECT value FROM json_each(d.tags))",
}
_VALID = "d.valid_from < :until AND (d.valid_to IS NULL OR d.valid_to > max(:since, d.valid_from))"
_NAMED = """
    SELECT row FROM drawer_details WHERE room_row = (SELECT row FROM rooms WHERE id = ?) AND name = ?
    ORDER BY valid_to IS NULL DESC, row DESC LIMIT 1
"""
_EVERY = """
    SELECT row FROM drawer_details WHERE ? OR valid_to IS NULL
    ORDER BY wing, room, source, collection, document, chunk, valid_from, row
"""
_TWIN = """
    SELECT row FROM drawers INDEXED BY written_drawers
    WHERE content_hash = :hash AND room = :room AND valid_to IS NULL AND agent IS :agent
        AND document IS NULL AND (:name IS NULL OR name = :name)
"""
_INSERT = """
    INSERT INTO drawers (
        id, room, name, valid_from, supersedes, content_hash, requested_by, created_at, updated_at,
        kind, project, uri, agent, tags, job_id
    ) VALUES (
        :id, :room, :name, :at, :supersedes, :hash, :requested_by, :at, :at,
        :kind, :project, :uri, :agent, :tags, :job_id
    )
"""


class SqliteDrawers:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, id: str) -> Drawer | None:
        return next(iter(self._select("SELECT row FROM drawers WHERE id = ?", (id,))), None)

    def named(self, room_id: str, name: str) -> Drawer | None:
        return next(iter(self._select(_NAMED, (room_id, name))), None)

    def newest(self, where: Filter, limit: int) -> list[Drawer]:
        condition, values = _sql_for(where)
        sql = f"SELECT row FROM drawer_details d WHERE {condition} ORDER BY valid_from DESC, row LIMIT :limit"
        return self._select(sql, values | {"limit": limit})

    def _select(self, sql: str, values: Any) -> list[Drawer]:
        with self._database.reading() as db:
            return load_drawers(db, column(db, sql, values))

    def every(self, *, historical: bool) -> Iterator[Drawer]:
        with self._database.reading() as db:
            rows = column(db, _EVERY, (historical,))
            for start in range(0, len(rows), _EXPORT_BATCH):
                yield from load_drawers(db, rows[start : start + _EXPORT_BATCH])

    def versions(self, id: str) -> list[Drawer]:
        with self._database.reading() as db:
            return load_drawers(db, chain_of(db, id))

    def search(self, match: Match, where: Filter, limit: int) -> list[tuple[Drawer, float]]:
        condition, values = _sql_for(where)
        sql = f"""
            SELECT d.row,
                -bm25(words, {_TITLE_WEIGHT}, 1.0) * iif(d.chunk IS NULL, {WRITTEN_WEIGHT}, 1) AS score
            FROM words CROSS JOIN drawer_details d ON d.row = words.rowid
            WHERE words MATCH :match AND {condition} ORDER BY score DESC, d.row LIMIT :limit
        """
        with self._database.reading() as db:
            scores: dict[Any, Any] = dict(
                db.execute(sql, values | {"match": _fts(match), "limit": limit})
            )
            return list(zip(load_drawers(db, [*scores]), scores.values(), strict=True))

    def write(self, drawers: Sequence[NewDrawer]) -> list[Written]:
        with self._database.writing() as db:
            return [_write(db, new) for new in drawers]

    def supersede(
        self, id: str, content: str | None, requested_by: str, tags: list[str] | None
    ) -> Superseded:
        with self._database.writing() as db:
            successor = None if content is None else new_id()
            close = """UPDATE drawers SET valid_to = max(valid_from, ?1), updated_at = ?1, superseded_by = ?2
                WHERE id = ?3 AND valid_to IS NULL RETURNING row"""
            if not (closed := load_drawers(db, column(db, close, (times.now(), successor, id)))):
                raise Conflict(
                    "palace::drawer_superseded",
                    f"the drawer {id} is no longer current",
                    f"See what replaced it with `memcastle drawer history {id}`.",
                )
            old = closed[0]
            announce(db, "drawer", "deleted" if content is None else "updated", id)
            if content is None:
                return Superseded(old, None)
            assert old.valid_to is not None
            source = DrawerSource(
                "manual" if old.source.origin else old.source.kind, old.source.uri, old.source.agent
            )
            new = NewDrawer(
                old.wing_name,
                old.room_name,
                content,
                source,
                requested_by,
                old.name,
                old.project,
                old.tags if tags is None else tags,
            )
            values = _values(db, new, times.to_micros(old.valid_to)) | {
                "id": successor,
                "supersedes": id,
            }
            return Superseded(old, _insert(db, new, values))


def _write(db: apsw.Connection, new: NewDrawer) -> Written:
    values = _values(db, new, times.now())
    if twins := column(db, _TWIN, values):
        return Written(False, load_drawers(db, twins[:1])[0])
    try:
        return Written(True, _insert(db, new, values))
    except apsw.ConstraintError:
        raise Conflict(
            "palace::drawer_name_taken",
            f"{new.wing}/{new.room} already has a drawer named {new.name}",
            "Choose another name, or replace its text with `memcastle drawer supersede`.",
        ) from None


def _values(db: apsw.Connection, new: NewDrawer, at: times.Micros) -> dict[str, Any]:
    return {
        "id": new_id(),
        "room": open_room(db, new.wing, new.room),
        "name": new.name,
        "at": at,
        "supersedes": None,
        "hash": bytes.fromhex(content_hash(new.content)),
        "requested_by": new.requested_by,
        "kind": new.source.kind,
        "project": new.project,
        "uri": new.source.uri,
        "agent": new.source.agent,
        "tags": as_json(new.tags),
        "job_id": new.job_id,
    }


def _insert(db: apsw.Connection, new: NewDrawer, values: dict[str, Any]) -> Drawer:
    db.execute(_INSERT, values)
    row = db.last_insert_rowid()
    store_texts(db, [(row, new.name, new.content)])
    announce(db, "drawer", "created", values["id"])
    return load_drawers(db, [row])[0]


def _sql_for(where: Filter) -> tuple[str, dict[str, Any]]:
    values = {name: value for name in _CONDITIONS if (value := getattr(where, name))}
    conditions = [_CONDITIONS[name] for name in values]
    if where.tags:
        values["tags"] = as_json(where.tags)
    if where.valid:
        values["since"], values["until"] = where.valid
        conditions.append(_VALID)
    elif not where.historical:
        conditions.append("d.valid_to IS NULL")
    return " AND ".join(conditions) or "true", values


def _fts(match: Match) -> str:
    """Each phrase is a quoted string, so nothing that a user types is an operator."""
    required = [_quoted(phrase) for phrase in match.required]
    if not match.optional:
        return " AND ".join(required)
    # Repeating a required phrase makes the others optional, while they still add to the score.
    either = " OR ".join([*required[:1], *map(_quoted, match.optional)])
    return " AND ".join([*required, f"({either})"])


def _quoted(phrase: Phrase) -> str:
    return '"' + phrase.words.replace('"', '""') + ('"*' if phrase.prefix else '"')
