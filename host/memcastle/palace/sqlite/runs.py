"""Identities, and whose turn it is to file for each."""

import json
from dataclasses import astuple
from typing import Any

import apsw

from memcastle.model import times
from memcastle.model.errors import Conflict
from memcastle.model.identities import Bookmark, MinedSource, SourceKey
from memcastle.model.jobs import Fence, Progress
from memcastle.palace.sqlite.database import Database
from memcastle.palace.sqlite.jobs import SqliteJobs, load_job, save_progress
from memcastle.palace.sqlite.rows import as_json, when

_GIVE_TURN = """
    INSERT INTO sources (id, source, account, locator, last_job, last_run_at)
    VALUES (?1, ?2, ?3, ?4, ?5, ?6)
    ON CONFLICT (id) DO UPDATE SET last_job = ?5, last_run_at = ?6
"""
_TURN = "SELECT last_job FROM sources WHERE id = ?"
_SOURCES = """
    SELECT id, source, account, locator, wing, cursor, last_job, last_run_at,
        (SELECT count(*) FROM documents WHERE owner = sources.id AND status = 'filed'), covers
    FROM sources ORDER BY source, locator, account
"""


class SqliteRuns:
    def __init__(self, database: Database, jobs: SqliteJobs) -> None:
        self._database, self._jobs = database, jobs

    def take_turn(self, key: SourceKey, fence: Fence) -> bool:
        with self._database.writing() as db:
            save_progress(db, fence, None)
            holder, now = load_job(db, db.execute(_TURN, (key.id,)).get), times.now()
            if (
                holder
                and holder.status == "running"
                and holder.id != fence.job_id
                and not holder.has_lapsed(times.to_datetime(now))
                and not self._jobs.is_orphan(holder)
            ):
                return False
            db.execute(_GIVE_TURN, (key.id, *astuple(key), fence.job_id, now))
            return True

    def bookmark(self, key: SourceKey) -> Bookmark:
        sql = "SELECT cursor, recipe, wing, cursor_job FROM sources WHERE id = ?"
        with self._database.reading() as db:
            found = db.execute(sql, (key.id,)).get
        return Bookmark(*found[:3], job_id=found[3]) if found else Bookmark()  # type: ignore[misc]

    def sources(self) -> list[MinedSource]:
        with self._database.reading() as db:
            return [_mined_source(*row) for row in db.execute(_SOURCES)]


def _mined_source(*row: Any) -> MinedSource:
    id, source, account, locator, wing, cursor, job, at, documents, covers = row
    position = json.loads(cursor or "null")
    return MinedSource(
        id, source, account, locator, wing, position, job, when(at), documents, json.loads(covers)
    )


def advance(
    db: apsw.Connection, source_id: str, fence: Fence, progress: Progress, bookmark: Bookmark | None
) -> str:
    """Check the lease and the turn, and save how far the job has come. Returns who requested it."""
    requested_by = save_progress(db, fence, progress)
    if db.execute(_TURN, (source_id,)).get != fence.job_id:
        raise Conflict(
            "job::turn_lost",
            "another run has taken over this source",
            "Let that run finish; it will file whatever this one did not.",
        )
    if bookmark:
        db.execute(
            "UPDATE sources SET (cursor, recipe, wing, covers, cursor_job) = (?, ?, ?, ?, ?) WHERE id = ?",
            (*astuple(bookmark)[:3], as_json(bookmark.covers), fence.job_id, source_id),
        )
    return requested_by
