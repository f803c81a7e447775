"""Identities, and whose turn it is to file for each."""

import json
from dataclasses import asdict
from typing import Any

from memcastle.model import times
from memcastle.model.errors import Conflict
from memcastle.model.identities import Bookmark, MinedSource, SourceKey
from memcastle.model.jobs import Fence, Progress
from memcastle.model.times import to_optional_datetime
from memcastle.palace.sql.dialect import Database, Part, Session, reads, writes
from memcastle.palace.sql.jobs import SqlJobs, load_job, save_progress
from memcastle.palace.sql.rows import as_json

_GIVE_TURN = """
    INSERT INTO sources (id, source, account, locator, machine, last_job, last_run_at)
    VALUES (:id, :source, :account, :locator, :machine, :job, :now)
    ON CONFLICT (id) DO UPDATE SET last_job = :job, last_run_at = :now
"""
_TURN = "SELECT last_job FROM sources WHERE id = :id"
_SOURCES = """
    SELECT id, source, account, locator, wing, cursor, last_job, last_run_at,
        (SELECT count(*) FROM documents WHERE owner = sources.id AND status = 'filed'), covers, machine
    FROM sources ORDER BY source, locator, account NULLS FIRST, id
"""
_BOOKMARK = """
    UPDATE sources SET cursor = :cursor, recipe = :recipe, wing = :wing, covers = :covers,
        cursor_job = :job_id
    WHERE id = :id
"""


class SqlRuns(Part):
    def __init__(self, database: Database, jobs: SqlJobs) -> None:
        super().__init__(database)
        self._jobs = jobs

    @writes
    def take_turn(self, db: Session, key: SourceKey, fence: Fence) -> bool:
        db.lock(f"turn {key.id}")
        save_progress(db, fence, None)
        holder, now = load_job(db, db.value(_TURN, id=key.id)), times.now()
        if (
            holder
            and holder.status == "running"
            and holder.id != fence.job_id
            and not holder.has_lapsed(times.to_datetime(now))
            and not self._jobs.is_orphan(holder)
        ):
            return False
        db.run(_GIVE_TURN, id=key.id, job=fence.job_id, now=now, **asdict(key))
        return True

    @reads
    def bookmark(self, db: Session, key: SourceKey) -> Bookmark:
        sql = "SELECT cursor, recipe, wing, cursor_job FROM sources WHERE id = :id"
        for cursor, recipe, wing, job in db.rows(sql, id=key.id):
            return Bookmark(cursor, recipe, wing, job_id=job)
        return Bookmark()

    @reads
    def sources(self, db: Session) -> list[MinedSource]:
        return [_mined_source(*row) for row in db.rows(_SOURCES)]


def _mined_source(*row: Any) -> MinedSource:
    id, source, account, locator, wing, cursor, job, at, documents, covers, machine = row
    position, covers = json.loads(cursor or "null"), json.loads(covers)
    return MinedSource(
        id, source, account, locator, wing, position, job, to_optional_datetime(at), documents, covers, machine
    )


def advance(db: Session, source_id: str, fence: Fence, progress: Progress, bookmark: Bookmark | None) -> str:
    """Check the lease and the turn, and save how far the job has come. Returns who requested it."""
    requested_by = save_progress(db, fence, progress)
    if db.value(f"{_TURN} FOR UPDATE", id=source_id) != fence.job_id:
        raise Conflict(
            "job::turn_lost",
            "another run has taken over this source",
            "Let that run finish; it will file whatever this one did not.",
        )
    if bookmark:
        saved = asdict(bookmark) | {"covers": as_json(bookmark.covers), "job_id": fence.job_id}
        db.run(_BOOKMARK, id=source_id, **saved)
    return requested_by
