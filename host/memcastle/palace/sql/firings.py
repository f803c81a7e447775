"""Keep the states of triggers, and the occasions on which they have fired."""

import json
from collections.abc import Callable
from dataclasses import asdict, replace

from memcastle.model import times
from memcastle.model.firings import Fired, Occasion, TriggerState
from memcastle.model.jobs import Job
from memcastle.palace.sql.dialect import Part, Session, reads, writes
from memcastle.palace.sql.jobs import QUEUE_LOCK, add_job
from memcastle.palace.sql.rows import as_json

_OCCASION_COLUMNS = ("trigger", "id", "forget_at", "job")
_JOB_OF_OCCASION = "SELECT job FROM occasions WHERE trigger = :trigger AND id = :id"
_SAVE_STATE = "INSERT INTO triggers VALUES (:name, :state) ON CONFLICT (name) DO UPDATE SET state = :state"


class SqlFirings(Part):
    """The `Firings` part of the backend protocol."""

    @reads
    def states(self, db: Session) -> dict[str, TriggerState]:
        rows = db.rows("SELECT name, state FROM triggers")
        return {name: TriggerState(**json.loads(state)) for name, state in rows}

    @writes
    def change(self, db: Session, trigger: str, rule: Callable[[TriggerState], TriggerState]) -> None:
        before = _lock_and_load(db, trigger)
        after = rule(before)
        if after == before:
            return
        _save(db, trigger, after)
        if after.is_failing != before.is_failing:
            _announce(db, trigger, "failed" if after.is_failing else "changed")

    @writes
    def fire(self, db: Session, trigger: str, job: Job, occasion: Occasion | None) -> Fired:
        state = _lock_and_load(db, trigger)
        now = times.to_micros(job.created_at)
        db.run("DELETE FROM occasions WHERE forget_at < :now", now=now)
        earlier_job_id = db.value(_JOB_OF_OCCASION, trigger=trigger, id=occasion.id) if occasion else None
        if earlier_job_id:
            _save(db, trigger, replace(state, duplicates=state.duplicates + 1))
            return Fired("duplicate", earlier_job_id)

        job_id = add_job(db, job).id
        if occasion:
            db.insert("occasions", _OCCASION_COLUMNS, [(trigger, occasion.id, occasion.forget_at, job_id)])
        if job_id == job.id:
            fired = Fired("queued", job_id)
        else:
            fired = Fired("coalesced", job_id)
            state = replace(state, coalesced=state.coalesced + 1)
        _save(db, trigger, replace(state, fired=state.fired + 1, last_fired_at=now, last_job=job_id))
        _announce(db, trigger, fired.outcome)
        return fired


def _lock_and_load(db: Session, trigger: str) -> TriggerState:
    """Take the queue's lock, which guards the states of triggers too, and return this trigger's state."""
    db.lock(QUEUE_LOCK)
    state = db.value("SELECT state FROM triggers WHERE name = :name", name=trigger)
    return TriggerState(**json.loads(state)) if state else TriggerState()


def _save(db: Session, trigger: str, state: TriggerState) -> None:
    db.run(_SAVE_STATE, name=trigger, state=as_json(asdict(state)))


def _announce(db: Session, trigger: str, status: str) -> None:
    name, _, _ = trigger.partition("@")  # In a shared palace, a mark of its settings follows the name.
    db.announce("trigger", "updated", name, status=status)
