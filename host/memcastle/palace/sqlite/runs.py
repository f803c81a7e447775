"""Jobs and turns.

A turn is a lock on a file, which the system frees the moment its process dies, and a job id in the
identity's row, which every commit checks.
"""

import json
import os
from dataclasses import astuple
from datetime import datetime
from pathlib import Path
from typing import Any

import apsw

from memcastle.model import times
from memcastle.model.errors import Conflict
from memcastle.model.jobs import Bookmark, Job, MinedSource, Progress, SourceKey
from memcastle.palace.sqlite.database import Database
from memcastle.palace.sqlite.rows import as_json, column, when
from memcastle.private_files import take_lock

_JOB_COLUMNS = (
    "id, kind, status, requested_by, created_at, started_at, completed_at, progress, result, error"
)
_SAVE_JOB = f"""
    INSERT INTO jobs ({_JOB_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
    ON CONFLICT (id) DO UPDATE SET (status, completed_at, progress, result, error) =
        (excluded.status, excluded.completed_at, excluded.progress, excluded.result, excluded.error)
"""
_FAIL_DEAD_JOB = """
    UPDATE jobs SET status = 'failed', completed_at = ?, error = 'its process ended before it did'
    WHERE id = (SELECT turn FROM sources WHERE id = ?)
"""
_GIVE_TURN = """
    INSERT INTO sources (id, source, account, locator, turn, last_job, last_run_at)
    VALUES (?1, ?2, ?3, ?4, ?5, ?5, ?6)
    ON CONFLICT (id) DO UPDATE SET turn = ?5, last_job = ?5, last_run_at = ?6
"""
_SOURCES = """
    SELECT id, source, account, locator, wing, cursor, last_job, last_run_at,
        (SELECT count(*) FROM documents WHERE owner = sources.id AND status = 'filed'), covers
    FROM sources ORDER BY source, locator, account
"""


class SqliteRuns:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._locks: dict[str, int] = {}

    def take_turn(self, key: SourceKey, job: Job) -> bool:
        lock = None
        try:
            with self._database.writing() as db:
                if (lock := take_lock(self._lock_file(key.id), wait=False)) is None:
                    return False
                db.execute(_FAIL_DEAD_JOB, (times.now(), key.id))
                db.execute(_GIVE_TURN, (key.id, *astuple(key), job.id, times.now()))
                _save(db, job)
            self._locks[job.id], lock = lock, None
            return True
        finally:
            if lock is not None:
                os.close(lock)

    def finish(self, job: Job) -> None:
        try:
            with self._database.writing() as db:
                _save(db, job)
                db.execute("UPDATE sources SET turn = NULL WHERE turn = ?", (job.id,))
        finally:
            if (lock := self._locks.pop(job.id, None)) is not None:
                os.close(lock)

    def running(self) -> int:
        with self._database.reading() as db:
            busy = column(db, "SELECT id FROM sources WHERE turn IS NOT NULL")
        return sum(map(self._is_held, busy))

    def _is_held(self, source_id: str) -> bool:
        if (lock := take_lock(self._lock_file(source_id), wait=False)) is not None:
            os.close(lock)
        return lock is None

    def _lock_file(self, source_id: str) -> Path:
        return self._database.folder / "turns" / source_id

    def bookmark(self, key: SourceKey) -> Bookmark:
        with self._database.reading() as db:
            found = db.execute(
                "SELECT cursor, recipe, wing FROM sources WHERE id = ?", (key.id,)
            ).get
        return Bookmark(*found or ())

    def job(self, id: str) -> Job | None:
        with self._database.reading() as db:
            row = db.execute(f"SELECT {_JOB_COLUMNS} FROM jobs WHERE id = ?", (id,)).get
        if row is None:
            return None
        _, kind, status, by, created, started, completed, progress, result, error = row
        moments = times.to_datetime(created), when(started), when(completed)
        outcome = Progress(**json.loads(progress)), json.loads(result or "null"), error
        return Job(id, json.loads(kind), status, by, *moments, *outcome)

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
    db: apsw.Connection, source_id: str, job_id: str, progress: Progress, bookmark: Bookmark | None
) -> str:
    """Check the turn, and save how far the job has come. Returns who requested the job."""
    if db.execute("SELECT turn FROM sources WHERE id = ?", (source_id,)).get != job_id:
        raise Conflict(
            "job::turn_lost",
            "another run has taken over this source",
            "Let that run finish; it will file whatever this one did not.",
        )
    if bookmark:
        sql = "UPDATE sources SET (cursor, recipe, wing, covers) = (?, ?, ?, ?) WHERE id = ?"
        db.execute(sql, (*astuple(bookmark)[:3], as_json(bookmark.covers), source_id))
    sql = "UPDATE jobs SET progress = ? WHERE id = ? RETURNING requested_by"
    return str(db.execute(sql, (as_json(progress.to_json()), job_id)).get)


def _save(db: apsw.Connection, job: Job) -> None:
    moments = map(_micros, (job.created_at, job.started_at, job.completed_at))
    outcome = as_json(job.progress.to_json()), job.result and as_json(job.result), job.error
    db.execute(
        _SAVE_JOB, (job.id, as_json(job.kind), job.status, job.requested_by, *moments, *outcome)
    )


def _micros(moment: datetime | None) -> int | None:
    return None if moment is None else times.to_micros(moment)
