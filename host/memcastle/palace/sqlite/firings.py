"""Triggers' states, and the occasions on which they have fired."""

import json
from collections.abc import Callable
from dataclasses import asdict, replace

import apsw

from memcastle.model import times
from memcastle.model.firings import Fired, Occasion, TriggerState
from memcastle.model.jobs import Job
from memcastle.palace.sqlite.changes import announce
from memcastle.palace.sqlite.database import Database
from memcastle.palace.sqlite.jobs import add_job
from memcastle.palace.sqlite.rows import as_json


class SqliteFirings:
    def __init__(self, database: Database) -> None:
        self._database = database

    def states(self) -> dict[str, TriggerState]:
        with self._database.reading() as db:
            found = db.execute("SELECT name, state FROM triggers")
            return {name: TriggerState(**json.loads(state)) for name, state in found}

    def change(self, trigger: str, rule: Callable[[TriggerState], TriggerState]) -> None:
        with self._database.writing() as db:
            if (state := rule(before := _load(db, trigger))) != before:
                _save(db, trigger, state)
                if state.is_failing != before.is_failing:
                    status = "failed" if state.is_failing else "changed"
                    announce(db, "trigger", "updated", trigger, status=status)

    def fire(self, trigger: str, job: Job, occasion: Occasion | None) -> Fired:
        with self._database.writing() as db:
            state, now = _load(db, trigger), times.to_micros(job.created_at)
            db.execute("DELETE FROM occasions WHERE forget_at < ?", (now,))
            seen = "SELECT job FROM occasions WHERE trigger = ? AND id = ?"
            if occasion and (earlier := db.execute(seen, (trigger, occasion.id)).get):
                _save(db, trigger, replace(state, duplicates=state.duplicates + 1))
                return Fired("duplicate", earlier)
            id = add_job(db, job).id
            if occasion:
                db.execute("INSERT INTO occasions VALUES (?, ?, ?, ?)", (trigger, *occasion, id))
            fired = Fired("queued" if id == job.id else "coalesced", id)
            counts = {"fired": state.fired + 1, "coalesced": state.coalesced + (id != job.id)}
            _save(db, trigger, replace(state, last_fired_at=now, last_job=id, **counts))  # type: ignore[arg-type]
            announce(db, "trigger", "updated", trigger, status=fired.outcome)
            return fired


def _load(db: apsw.Connection, trigger: str) -> TriggerState:
    state = db.execute("SELECT state FROM triggers WHERE name = ?", (trigger,)).get
    return TriggerState(**json.loads(state or "{}"))


def _save(db: apsw.Connection, trigger: str, state: TriggerState) -> None:
    db.execute("INSERT OR REPLACE INTO triggers VALUES (?, ?)", (trigger, as_json(asdict(state))))
