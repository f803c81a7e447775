"""Job records.

A process holds a lock on a file for each job that it runs. The system frees that the moment the
process dies, so nobody has to wait for its lease to run out.
"""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import apsw

from memcastle.model import limits, times
from memcastle.model.errors import Conflict
from memcastle.model.jobs import Fence, Job, JobFilter, Progress, Stopped
from memcastle.palace.sqlite.changes import announce
from memcastle.palace.sqlite.database import Database
from memcastle.palace.sqlite.rows import as_json, when
from memcastle.private_files import is_locked, take_lock

_COLUMNS = [field.name for field in fields(Job)]
_JSON = ("kind", "progress", "result")
_TIMES = ("created_at", "started_at", "completed_at", "not_before", "lease_expires_at")
_FLAGS = ("background", "pause_requested", "cancel_requested")
_SAVE = f"""
    INSERT INTO jobs ({", ".join(_COLUMNS)}) VALUES ({", ".join(f":{name}" for name in _COLUMNS)})
    ON CONFLICT (id) DO UPDATE SET {", ".join(f"{name} = :{name}" for name in _COLUMNS[2:])}
"""
_CONDITIONS = {
    "statuses": "status IN (SELECT value FROM json_each(:statuses))",
    "type": "kind ->> 'type' = :type",
    "miner": "miner = :miner",
}
_FINISHED = "status IN ('completed', 'failed', 'cancelled')"
_TRIM = f"""
    DELETE FROM jobs WHERE {_FINISHED}
    AND completed_at < (
        SELECT completed_at FROM jobs WHERE completed_at IS NOT NULL
        ORDER BY completed_at DESC LIMIT 1 OFFSET ? - 1
    )
    AND (miner IS NULL OR row < (
        SELECT max(row) FROM jobs later WHERE (later.miner, later.status) = (jobs.miner, jobs.status)
    ))
"""


class SqliteJobs:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._locks: dict[Fence, int] = {}

    def add(self, job: Job) -> Job:
        with self._holding(job.fence), self._database.writing() as db:
            if job.status == "running":
                self._lock(job.fence)
            return add_job(db, job)

    def change(self, id: str, rule: Callable[[Job], Job]) -> Job | None:
        with self._holding() as taken, self._database.writing() as db:
            if (before := load_job(db, id)) is None or (job := rule(before)) == before:
                return before
            _save(db, job)
            if job.status != before.status:
                _announce(db, job, "updated")
                if job.status == "running":
                    self._lock(job.fence)
                    taken.append(job.fence)
        if before.status == "running" != job.status:
            with suppress(OSError):
                self._lock_file(before.fence).unlink()
        return job

    def release(self, fence: Fence) -> None:
        if (lock := self._locks.pop(fence, None)) is not None:
            os.close(lock)

    def is_orphan(self, job: Job) -> bool:
        return not is_locked(self._lock_file(job.fence))

    def get(self, id: str) -> Job | None:
        with self._database.reading() as db:
            return load_job(db, id)

    def newest(self, where: JobFilter, limit: int | None = None) -> list[Job]:
        values = {name: value for name, value in where._asdict().items() if value}
        condition = " AND ".join(_CONDITIONS[name] for name in values) or "true"
        values |= {"statuses": as_json(where.statuses), "limit": limit or -1}
        with self._database.reading() as db:
            return _select(db, f"{condition} ORDER BY row DESC LIMIT :limit", values)

    def counts(self) -> dict[str, int]:
        with self._database.reading() as db:
            return dict(db.execute("SELECT status, count(*) FROM jobs GROUP BY 1"))

    def trim(self, keep: int) -> None:
        with self._database.reading() as db:
            if db.execute("SELECT count(completed_at) FROM jobs").get <= keep:
                return
        with self._database.writing() as db:
            db.execute(_TRIM, (keep,))

    def _lock(self, fence: Fence) -> None:
        lock = take_lock(self._lock_file(fence), wait=True)
        assert lock is not None
        self._locks[fence] = lock

    @contextmanager
    def _holding(self, *fences: Fence) -> Iterator[list[Fence]]:
        """Frees the listed locks again if the transaction that took them fails."""
        taken = [*fences]
        try:
            yield taken
        except BaseException:
            for fence in taken:
                self.release(fence)
            raise

    def _lock_file(self, fence: Fence) -> Path:
        return self._database.folder / "running" / f"{fence.job_id}.{fence.attempt}"


def add_job(db: apsw.Connection, job: Job) -> Job:
    if job.status == "queued":
        if equal := _select(db, "status = 'queued' AND kind = ? LIMIT 1", (_kind(job),)):
            if job.priority > equal[0].priority:
                _save(db, raised := replace(equal[0], priority=job.priority))
                return raised
            return equal[0]
        if (
            db.execute("SELECT count(*) FROM jobs WHERE status = 'queued'").get
            >= limits.JOBS_QUEUED
        ):
            raise Conflict(
                "job::queue_full",
                f"{limits.JOBS_QUEUED:,} jobs are waiting already",
                "Start a daemon with `memcastle daemon start`, or cancel some.",
            )
    _save(db, job)
    _announce(db, job, "created")
    return job


def save_progress(db: apsw.Connection, fence: Fence, progress: Progress | None) -> str:
    """Raises `Stopped` unless this attempt still holds the job. Returns who requested the job."""
    sql = """UPDATE jobs SET progress = coalesce(?, progress)
        WHERE id = ? AND attempt = ? AND status = 'running' RETURNING requested_by"""
    if (by := db.execute(sql, (progress and as_json(progress.to_json()), *fence)).get) is None:
        raise Stopped
    return str(by)


def load_job(db: apsw.Connection, id: str | None) -> Job | None:
    return next(iter(_select(db, "id = ?", (id,))), None)


def _select(db: apsw.Connection, condition: str, values: Any) -> list[Job]:
    found = db.execute(f"SELECT {', '.join(_COLUMNS)} FROM jobs WHERE {condition}", values)
    return [_job(dict(zip(_COLUMNS, row, strict=True))) for row in found]


def _job(row: dict[str, Any]) -> Job:
    row |= {name: json.loads(row[name]) for name in _JSON}
    row |= {name: when(row[name]) for name in _TIMES}
    row |= {name: bool(row[name]) for name in _FLAGS}
    row["progress"] = Progress(**row["progress"])
    return Job(**row)


def _save(db: apsw.Connection, job: Job) -> None:
    values = {name: getattr(job, name) for name in _COLUMNS}
    values |= {name: values[name] and times.to_micros(values[name]) for name in _TIMES}
    texts = {"progress": as_json(job.progress.to_json()), "result": as_json(job.result)}
    db.execute(_SAVE, values | texts | {"kind": _kind(job)})


def _kind(job: Job) -> str:
    """Equal kinds are equal texts."""
    return json.dumps(job.kind, sort_keys=True)


def _announce(db: apsw.Connection, job: Job, action: str) -> None:
    announce(db, "job", action, job.id, job_kind=job.kind["type"], status=job.status)
