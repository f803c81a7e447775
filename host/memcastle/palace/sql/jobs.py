"""Job records.

A process holds a lock on a file for each job that it runs. The system frees that the moment the
process dies, so nobody on its machine has to wait for its lease to run out.
"""

import json
import os
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from memcastle.model import limits, times
from memcastle.model.errors import Conflict
from memcastle.model.jobs import Fence, Job, JobFilter, Progress, Stopped
from memcastle.model.times import to_optional_datetime
from memcastle.palace.sql.dialect import Database, Part, Session, reads, writes
from memcastle.palace.sql.rows import as_json
from memcastle.private_files import is_locked, take_lock

QUEUE = "queue"
"""The lock under which jobs are queued, so that equal ones join."""

_COLUMNS = [field.name for field in fields(Job)]
_OF_KIND = ["type", "miner", "machine"]
_JSON = ("kind", "progress", "result")
_TIMES = ("created_at", "started_at", "completed_at", "not_before", "lease_expires_at")
_FLAGS = ("background", "pause_requested", "cancel_requested")
_SAVE = f"""
    INSERT INTO jobs ({", ".join(_COLUMNS + _OF_KIND)})
    VALUES ({", ".join(f":{name}" for name in _COLUMNS + _OF_KIND)})
    ON CONFLICT (id) DO UPDATE SET {", ".join(f"{name} = excluded.{name}" for name in _COLUMNS[2:])}
"""
_CONDITIONS = {
    "statuses": "status IN :statuses",
    "type": "type = :type",
    "miner": "miner = :miner AND (machine IS NULL OR machine = :machine)",
}
_TRIM = """
    DELETE FROM jobs WHERE status IN ('completed', 'failed', 'cancelled')
    AND completed_at < (
        SELECT completed_at FROM jobs WHERE completed_at IS NOT NULL
        ORDER BY completed_at DESC LIMIT 1 OFFSET :last
    )
    AND (miner IS NULL OR EXISTS (
        SELECT 1 FROM jobs later WHERE later.miner = jobs.miner AND later.status = jobs.status
        AND later.row > jobs.row AND later.machine IS NOT DISTINCT FROM jobs.machine
    ))
"""
_PROGRESS = """
    UPDATE jobs SET progress = coalesce(:progress, progress)
    WHERE id = :job_id AND attempt = :attempt AND status = 'running' RETURNING requested_by
"""


class SqlJobs(Part):
    def __init__(self, database: Database) -> None:
        super().__init__(database)
        self._locks: dict[Fence, int] = {}

    def add(self, job: Job) -> Job:
        with self._holding() as taken:
            return self._add(job, taken)

    @writes
    def _add(self, db: Session, job: Job, taken: list[Fence]) -> Job:
        if job.status == "running":
            self._lock(job, taken)
        return add_job(db, job)

    def change(self, id: str, rule: Callable[[Job], Job]) -> Job | None:
        with self._holding() as taken:
            before, job = self._change(id, rule, taken)
        if before and job and before.status == "running" != job.status:
            with suppress(OSError):
                self._lock_file(before).unlink()
        return job

    @writes
    def _change(
        self, db: Session, id: str, rule: Callable[[Job], Job], taken: list[Fence]
    ) -> tuple[Job | None, Job | None]:
        before = next(iter(_select(db, "id = :id FOR UPDATE", id=id)), None)
        if before is None or (job := rule(before)) == before:
            return before, before
        _save(db, job)
        if job.status != before.status:
            _announce(db, job, "updated")
            if job.status == "running":
                self._lock(job, taken)
        return before, job

    def release(self, fence: Fence) -> None:
        if (lock := self._locks.pop(fence, None)) is not None:
            os.close(lock)

    def is_orphan(self, job: Job) -> bool:
        file = self._lock_file(job)
        return (not self._database.is_shared or file.exists()) and not is_locked(file)

    def evict(self, job: Job) -> None:
        if job.lease_owner:
            self._database.evict(job.lease_owner)

    @reads
    def get(self, db: Session, id: str) -> Job | None:
        return load_job(db, id)

    @reads
    def newest(self, db: Session, where: JobFilter, limit: int | None = None) -> list[Job]:
        values = {name: value for name, value in where._asdict().items() if value}
        sql = " AND ".join(_CONDITIONS[name] for name in values) or "true"
        values["machine"] = where.miner and self._database.machine(db)
        return _select(db, f"{sql} ORDER BY row DESC LIMIT :limit", limit=limit or 1 << 62, **values)

    @reads
    def counts(self, db: Session) -> dict[str, int]:
        return dict(db.rows("SELECT status, count(*) FROM jobs GROUP BY 1"))

    def trim(self, keep: int) -> None:
        if sum(self.counts().values()) > keep:
            self._trim(keep)

    @writes
    def _trim(self, db: Session, keep: int) -> None:
        db.lock("history")
        db.run(_TRIM, last=keep - 1)

    def _lock(self, job: Job, taken: list[Fence]) -> None:
        if (fence := job.fence) not in self._locks:
            lock = take_lock(self._lock_file(job), wait=True)
            assert lock is not None
            self._locks[fence] = lock
            taken.append(fence)

    @contextmanager
    def _holding(self) -> Iterator[list[Fence]]:
        """Frees the listed locks again if the transaction that took them fails."""
        taken: list[Fence] = []
        try:
            yield taken
        except BaseException:
            for fence in taken:
                self.release(fence)
            raise

    def _lock_file(self, job: Job) -> Path:
        """A claim that was rolled back leaves its file, and another process gets the same attempt."""
        owner = zlib.crc32(str(job.lease_owner).encode())
        return self._database.folder / "running" / f"{job.id}.{job.attempt}.{owner:x}"


def add_job(db: Session, job: Job) -> Job:
    if job.status == "queued":
        db.lock(QUEUE)
        waiting = "status = 'queued' AND kind = :kind ORDER BY row LIMIT 1 FOR UPDATE"
        if equal := _select(db, waiting, kind=_kind(job)):
            if job.priority > equal[0].priority:
                _save(db, raised := replace(equal[0], priority=job.priority))
                return raised
            return equal[0]
        if db.value("SELECT count(*) FROM jobs WHERE status = 'queued'") >= limits.JOBS_QUEUED:
            raise Conflict(
                "job::queue_full",
                f"{limits.JOBS_QUEUED:,} jobs are waiting already",
                "Start a daemon or a worker, or cancel some.",
            )
    if earlier := load_job(db, job.id):  # Its commit was thought lost.
        return earlier
    _save(db, job)
    _announce(db, job, "created")
    return job


def save_progress(db: Session, fence: Fence, progress: Progress | None) -> str:
    """Raises `Stopped` unless this attempt still holds the job. Returns who requested the job."""
    by = db.value(_PROGRESS, progress=progress and as_json(progress.to_json()), **fence._asdict())
    if by is None:
        raise Stopped
    return str(by)


def load_job(db: Session, id: str | None) -> Job | None:
    return next(iter(_select(db, "id = :id", id=id)), None)


def _select(db: Session, condition: str, **values: Any) -> list[Job]:
    found = db.rows(f"SELECT {', '.join(_COLUMNS)} FROM jobs WHERE {condition}", **values)
    return [_job(dict(zip(_COLUMNS, row, strict=True))) for row in found]


def _job(row: dict[str, Any]) -> Job:
    row |= {name: json.loads(row[name]) for name in _JSON}
    row |= {name: to_optional_datetime(row[name]) for name in _TIMES}
    row |= {name: bool(row[name]) for name in _FLAGS}
    row["progress"] = Progress(**row["progress"])
    return Job(**row)


def _save(db: Session, job: Job) -> None:
    values = {name: getattr(job, name) for name in _COLUMNS}
    values |= {name: values[name] and times.to_micros(values[name]) for name in _TIMES}
    values |= {name: job.kind.get(name) for name in _OF_KIND}
    texts = {"progress": as_json(job.progress.to_json()), "result": as_json(job.result)}
    db.run(_SAVE, **values | texts | {"kind": _kind(job)})


def _kind(job: Job) -> str:
    """Equal kinds are equal texts."""
    return json.dumps(job.kind, sort_keys=True)


def _announce(db: Session, job: Job, action: str) -> None:
    db.announce("job", action, job.id, job_kind=job.kind["type"], status=job.status)
