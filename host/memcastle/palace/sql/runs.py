"""Keep each identity's bookmark, and record which job has the turn to file for it.

Identities are the rows of the table `sources`. The job that has the turn is their `last_job`.
"""

import json
from typing import Any

from memcastle.model import times
from memcastle.model.errors import Conflict
from memcastle.model.identities import Bookmark, MinedSource, SourceKey
from memcastle.model.jobs import Fence, Job, Progress
from memcastle.model.times import to_optional_datetime
from memcastle.palace.sql.dialect import Database, Part, Session, reads, writes
from memcastle.palace.sql.jobs import SqlJobs, load_job, save_progress
from memcastle.palace.sql.rows import as_json

# Give a job an identity's turn, and add the identity if it is new.
_GIVE_TURN = """
    INSERT INTO sources (id, source, account, locator, machine, last_job, last_run_at)
    VALUES (:id, :source, :account, :locator, :machine, :job, :now)
    ON CONFLICT (id) DO UPDATE SET last_job = :job, last_run_at = :now
"""

_TURN_HOLDER = "SELECT last_job FROM sources WHERE id = :id"

# Every identity, with the number of filed documents that it owns.
_SOURCES = """
    SELECT id, source, account, locator, wing, cursor, last_job, last_run_at,
        (SELECT count(*) FROM documents WHERE owner = sources.id AND status = 'filed' AND pruned IS NULL),
        covers, machine
    FROM sources ORDER BY source, locator, account NULLS FIRST, id
"""

_SAVE_BOOKMARK = """
    UPDATE sources SET cursor = :cursor, recipe = :recipe, wing = :wing, covers = :covers,
        cursor_job = :job_id
    WHERE id = :id
"""


class SqlRuns(Part):
    """The `Runs` part of the backend protocol."""

    def __init__(self, database: Database, jobs: SqlJobs) -> None:
        super().__init__(database)
        self._jobs = jobs

    @writes
    def take_turn(self, db: Session, key: SourceKey, fence: Fence) -> bool:
        db.lock(f"turn {key.id}")
        save_progress(db, fence, None)  # This only checks that the attempt still holds its job.
        holder = load_job(db, db.value(_TURN_HOLDER, id=key.id))
        now = times.now()
        if holder and holder.id != fence.job_id and self._is_alive(holder, now):
            return False
        db.run(_GIVE_TURN, id=key.id, job=fence.job_id, now=now, **vars(key))
        return True

    def _is_alive(self, job: Job, now: times.Micros) -> bool:
        return job.status == "running" and not job.has_lapsed(times.to_datetime(now)) and not self._jobs.is_orphan(job)

    @reads
    def bookmark(self, db: Session, key: SourceKey) -> Bookmark:
        rows = db.rows("SELECT cursor, recipe, wing, cursor_job FROM sources WHERE id = :id", id=key.id)
        if not rows:
            return Bookmark()
        cursor, recipe, wing, job_id = rows[0]
        return Bookmark(cursor, recipe, wing, job_id=job_id)

    @reads
    def sources(self, db: Session) -> list[MinedSource]:
        return [_mined_source(row) for row in db.rows(_SOURCES)]


def _mined_source(row: tuple[Any, ...]) -> MinedSource:
    id, source, account, locator, wing, cursor, last_job, last_run_at, documents, covers, machine = row
    return MinedSource(
        id=id,
        source=source,
        account=account,
        locator=locator,
        wing=wing,
        cursor=json.loads(cursor) if cursor else None,
        last_job=last_job,
        last_run_at=to_optional_datetime(last_run_at),
        documents=documents,
        covers=json.loads(covers),
        machine=machine,
    )


def advance(db: Session, source_id: str, fence: Fence, progress: Progress, bookmark: Bookmark | None) -> str:
    """Save a job's progress and, if given, its bookmark. Return who requested the job.

    Raises `Stopped` if the attempt has lost its job, or `Conflict` if the job has lost the identity's turn.
    """
    requested_by = save_progress(db, fence, progress)
    if db.value(f"{_TURN_HOLDER} FOR UPDATE", id=source_id) != fence.job_id:
        raise Conflict(
            "job::turn_lost",
            "another run has taken over this source",
            "Let that run finish; it will file whatever this one did not.",
        )
    if bookmark:
        db.run(
            _SAVE_BOOKMARK,
            id=source_id,
            cursor=bookmark.cursor,
            recipe=bookmark.recipe,
            wing=bookmark.wing,
            covers=as_json(bookmark.covers),
            job_id=fence.job_id,
        )
    return requested_by
