"""Store job records, and tell whether the process of a running job is still alive.

A process holds a lock on a file for each job that it runs. The system frees that the moment the
process dies, so nobody on its machine has to wait for its lease to run out.
"""

import json
import os
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from memcastle.model import limits, times
from memcastle.model.agents import HOOK_REQUESTER
from memcastle.model.errors import Conflict
from memcastle.model.frozen import field_names, replace
from memcastle.model.jobs import AUTO_REQUESTER, Fence, Job, JobFilter, Progress, Stopped
from memcastle.model.times import to_optional_datetime
from memcastle.palace.sql.dialect import Database, Part, Session, reads, writes
from memcastle.palace.sql.rows import as_json
from memcastle.private_files import is_locked, take_lock

QUEUE_LOCK = "queue"
"""The lock under which jobs are queued, so that two equal ones cannot miss each other and both be added."""

_NO_LIMIT = 1 << 62

_JOB_COLUMNS = field_names(Job)
_JSON_COLUMNS = ("kind", "progress", "result")
_TIME_COLUMNS = ("created_at", "started_at", "completed_at", "not_before", "lease_expires_at")
_FLAG_COLUMNS = ("background", "pause_requested", "cancel_requested")
_KIND_COLUMNS = ["type", "miner", "machine"]  # Keys of a job's kind, copied out so that statements can filter by them.
_INSERTED_COLUMNS = _JOB_COLUMNS + _KIND_COLUMNS
_UPDATED_COLUMNS = [name for name in _JOB_COLUMNS if name not in ("id", "kind")]

# Insert a job, or update all of it but its id and its kind.
_SAVE = f"""
    INSERT INTO jobs ({", ".join(_INSERTED_COLUMNS)})
    VALUES ({", ".join(f":{name}" for name in _INSERTED_COLUMNS)})
    ON CONFLICT (id) DO UPDATE SET {", ".join(f"{name} = excluded.{name}" for name in _UPDATED_COLUMNS)}
"""

# The condition for each field of a `JobFilter`. It applies if the field is set.
_FIELD_CONDITIONS = {
    "statuses": "status IN :statuses",
    "type": "type = :type",
    "miner": "miner = :miner AND (machine IS NULL OR machine = :machine)",
}

# Delete the jobs that finished before the last few, but keep each miner's last job of each status on each machine.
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

_DELETE_FINISHED_OF = "DELETE FROM jobs WHERE requested_by = :requester AND status IN ('completed', 'failed')"
_DELETE_FINISHED_ALIKE = f"{_DELETE_FINISHED_OF} AND kind = :kind"

# Save a job's progress, if any is given. It returns no row unless this attempt is the one that is running.
_SAVE_PROGRESS = """
    UPDATE jobs SET progress = coalesce(:progress, progress)
    WHERE id = :job_id AND attempt = :attempt AND status = 'running' RETURNING requested_by
"""


class SqlJobs(Part):
    """The `Jobs` part of the backend protocol.

    A job's file is locked inside the transaction that makes it `running`, so that it is never seen as an orphan.
    """

    def __init__(self, database: Database) -> None:
        super().__init__(database)
        self._lock_descriptors: dict[Fence, int] = {}

    def add(self, job: Job) -> Job:
        with self._releasing_on_failure() as taken:
            return self._add(job, taken)

    @writes
    def _add(self, db: Session, job: Job, taken: list[Fence]) -> Job:
        if job.status == "running":
            self._take_file_lock(job, taken)
        return add_job(db, job)

    def change(self, id: str, rule: Callable[[Job], Job]) -> Job | None:
        with self._releasing_on_failure() as taken:
            before, after = self._change(id, rule, taken)
        if before and after and before.status == "running" and after.status != "running":
            with suppress(OSError):
                self._lock_file(before).unlink()
        return after

    @writes
    def _change(
        self, db: Session, id: str, rule: Callable[[Job], Job], taken: list[Fence]
    ) -> tuple[Job | None, Job | None]:
        """Apply the rule to a job, and return the job as it was before and after."""
        before = _select_one(db, "id = :id FOR UPDATE", id=id)
        if before is None:
            return None, None
        after = rule(before)
        if after == before:
            return before, before
        _save(db, after)
        if after.status != before.status:
            _announce(db, after, "updated")
            if after.status == "running":
                self._take_file_lock(after, taken)
        return before, after

    def release(self, fence: Fence) -> None:
        descriptor = self._lock_descriptors.pop(fence, None)
        if descriptor is not None:
            os.close(descriptor)

    def is_orphan(self, job: Job) -> bool:
        """Return whether nobody holds the job's lock file. In a shared palace, no file may mean another machine."""
        file = self._lock_file(job)
        if self._database.is_shared and not file.exists():
            return False
        return not is_locked(file)

    def evict(self, job: Job) -> None:
        if job.lease_owner:
            self._database.evict(job.lease_owner)

    @reads
    def get(self, db: Session, id: str) -> Job | None:
        return load_job(db, id)

    @reads
    def newest(self, db: Session, where: JobFilter, limit: int | None = None) -> list[Job]:
        values = {name: value for name, value in where._asdict().items() if value}
        passes_filter = " AND ".join(_FIELD_CONDITIONS[name] for name in values) or "true"
        if where.miner:
            values["machine"] = self._database.machine(db)
        return _select(db, f"{passes_filter} ORDER BY row DESC LIMIT :limit", limit=limit or _NO_LIMIT, **values)

    @reads
    def counts(self, db: Session) -> dict[str, int]:
        return dict(db.rows("SELECT status, count(*) FROM jobs GROUP BY 1"))

    def trim(self, keep: int) -> None:
        """Count the jobs first, so that a short history costs no writing transaction."""
        if sum(self.counts().values()) > keep:
            self._trim(keep)

    @writes
    def _trim(self, db: Session, keep: int) -> None:
        db.lock("history")
        db.run(_TRIM, last=keep - 1)

    def _take_file_lock(self, job: Job, taken: list[Fence]) -> None:
        """Lock the file of this attempt and list it in `taken`, unless this process holds it already."""
        fence = job.fence
        if fence in self._lock_descriptors:
            return
        descriptor = take_lock(self._lock_file(job), wait=True)
        assert descriptor is not None
        self._lock_descriptors[fence] = descriptor
        taken.append(fence)

    @contextmanager
    def _releasing_on_failure(self) -> Iterator[list[Fence]]:
        """Yield a list for the file locks that a transaction takes, and release them if it fails."""
        taken: list[Fence] = []
        try:
            yield taken
        except BaseException:
            for fence in taken:
                self.release(fence)
            raise

    def _lock_file(self, job: Job) -> Path:
        """Return the path of an attempt's lock file.

        It names the owner too: a claim that was rolled back leaves its file, and another process gets the same attempt.
        """
        owner = zlib.crc32(str(job.lease_owner).encode())
        return self._database.folder / "running" / f"{job.id}.{job.attempt}.{owner:x}"


def add_job(db: Session, job: Job) -> Job:
    """Do what `Jobs.add` does, inside the caller's transaction and without taking a file lock."""
    if job.status == "queued":
        db.lock(QUEUE_LOCK)
        joined = _join_equal_job(db, job)
        if joined:
            return joined
        _check_queue_has_room(db)
    already_saved = load_job(db, job.id)
    if already_saved:  # This transaction is a repeat of one whose commit was thought lost.
        return already_saved
    if job.requested_by == HOOK_REQUESTER:  # It takes the place of earlier ones, which would crowd out all other jobs.
        db.lock("history")
        db.run(_DELETE_FINISHED_OF, requester=HOOK_REQUESTER)
    elif job.requested_by == AUTO_REQUESTER:
        db.lock("history")
        db.run(_DELETE_FINISHED_ALIKE, requester=AUTO_REQUESTER, kind=_kind_json(job))
    _save(db, job)
    _announce(db, job, "created")
    return job


def _join_equal_job(db: Session, job: Job) -> Job | None:
    """Return the oldest queued job of the same kind, if there is one, raised to at least this job's priority."""
    waiting = _select_one(
        db, "status = 'queued' AND kind = :kind ORDER BY row LIMIT 1 FOR UPDATE", kind=_kind_json(job)
    )
    if waiting and job.priority > waiting.priority:
        waiting = replace(waiting, priority=job.priority)
        _save(db, waiting)
    return waiting


def _check_queue_has_room(db: Session) -> None:
    if db.value("SELECT count(*) FROM jobs WHERE status = 'queued'") >= limits.JOBS_QUEUED:
        raise Conflict(
            "job::queue_full",
            f"{limits.JOBS_QUEUED:,} jobs are waiting already",
            "Start a daemon or a worker, or cancel some.",
        )


def save_progress(db: Session, fence: Fence, progress: Progress | None) -> str:
    """Save a job's progress, if any is given, and return who requested the job.

    Raises `Stopped` unless this attempt still holds the job.
    """
    progress_json = as_json(progress.to_json()) if progress else None
    requested_by = db.value(_SAVE_PROGRESS, progress=progress_json, job_id=fence.job_id, attempt=fence.attempt)
    if requested_by is None:
        raise Stopped
    return str(requested_by)


def load_job(db: Session, id: str | None) -> Job | None:
    """Return the job of that id, or `None` if there is none."""
    return _select_one(db, "id = :id", id=id)


def _select_one(db: Session, condition: str, **values: Any) -> Job | None:
    jobs = _select(db, condition, **values)
    return jobs[0] if jobs else None


def _select(db: Session, condition: str, **values: Any) -> list[Job]:
    rows = db.rows(f"SELECT {', '.join(_JOB_COLUMNS)} FROM jobs WHERE {condition}", **values)
    return [_job_from_row(row) for row in rows]


def _job_from_row(row: tuple[Any, ...]) -> Job:
    values = dict(zip(_JOB_COLUMNS, row, strict=True))
    for name in _JSON_COLUMNS:
        values[name] = json.loads(values[name])
    for name in _TIME_COLUMNS:
        values[name] = to_optional_datetime(values[name])
    for name in _FLAG_COLUMNS:
        values[name] = bool(values[name])
    values["progress"] = Progress(**values["progress"])
    return Job(**values)


def _save(db: Session, job: Job) -> None:
    values = {name: getattr(job, name) for name in _JOB_COLUMNS}
    for name in _TIME_COLUMNS:
        if values[name] is not None:
            values[name] = times.to_micros(values[name])
    for name in _KIND_COLUMNS:
        values[name] = job.kind.get(name)
    values["progress"] = as_json(job.progress.to_json())
    values["result"] = as_json(job.result)
    values["kind"] = _kind_json(job)
    db.run(_SAVE, **values)


def _kind_json(job: Job) -> str:
    """Return a job's kind as it is stored. The keys are sorted, so that equal kinds are equal texts."""
    return json.dumps(job.kind, sort_keys=True)


def _announce(db: Session, job: Job, action: str) -> None:
    db.announce("job", action, job.id, job_kind=job.kind["type"], status=job.status)
