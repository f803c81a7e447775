"""Triggers' states, and the occasions on which they have fired."""

import json
from collections.abc import Callable
from dataclasses import asdict, replace

from memcastle.model import times
from memcastle.model.firings import Fired, Occasion, TriggerState
from memcastle.model.jobs import Job
from memcastle.palace.sql.dialect import Part, Session, reads, writes
from memcastle.palace.sql.jobs import QUEUE, add_job
from memcastle.palace.sql.rows import as_json

_SEEN = "SELECT job FROM occasions WHERE trigger = :trigger AND id = :id"
_SAVE = "INSERT INTO triggers VALUES (:name, :state) ON CONFLICT (name) DO UPDATE SET state = :state"


class SqlFirings(Part):
    @reads
    def states(self, db: Session) -> dict[str, TriggerState]:
        found = db.rows("SELECT name, state FROM triggers")
        return {name: TriggerState(**json.loads(state)) for name, state in found}

    @writes
    def change(self, db: Session, trigger: str, rule: Callable[[TriggerState], TriggerState]) -> None:
        if (state := rule(before := _load(db, trigger))) != before:
            _save(db, trigger, state)
            if state.is_failing != before.is_failing:
                _announce(db, trigger, "failed" if state.is_failing else "changed")

    @writes
    def fire(self, db: Session, trigger: str, job: Job, occasion: Occasion | None) -> Fired:
        state, now = _load(db, trigger), times.to_micros(job.created_at)
        db.run("DELETE FROM occasions WHERE forget_at < :now", now=now)
        if occasion and (earlier := db.value(_SEEN, trigger=trigger, id=occasion.id)):
            _save(db, trigger, replace(state, duplicates=state.duplicates + 1))
            return Fired("duplicate", earlier)
        id = add_job(db, job).id
        if occasion:
            db.insert("occasions", "trigger id forget_at job".split(), [(trigger, *occasion, id)])
        fired = Fired("queued" if id == job.id else "coalesced", id)
        state = replace(state, fired=state.fired + 1, coalesced=state.coalesced + (id != job.id))
        _save(db, trigger, replace(state, last_fired_at=now, last_job=id))
        _announce(db, trigger, fired.outcome)
        return fired


def _load(db: Session, trigger: str) -> TriggerState:
    db.lock(QUEUE)
    state = db.value("SELECT state FROM triggers WHERE name = :name", name=trigger)
    return TriggerState(**json.loads(state or "{}"))


def _save(db: Session, trigger: str, state: TriggerState) -> None:
    db.run(_SAVE, name=trigger, state=as_json(asdict(state)))


def _announce(db: Session, trigger: str, status: str) -> None:
    db.announce("trigger", "updated", trigger.partition("@")[0], status=status)
