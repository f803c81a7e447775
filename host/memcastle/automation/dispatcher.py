"""Queue a trigger's miner, and keep what there is to say about the trigger."""

import hashlib
import json
import logging
from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from memcastle.automation.miners import kind_of
from memcastle.automation.triggers import plan_of
from memcastle.catalog.catalog import Catalog
from memcastle.jobs.queue import Queue
from memcastle.model import times
from memcastle.model.errors import Conflict
from memcastle.model.firings import Fired, Occasion, TriggerState
from memcastle.model.jobs import new_job
from memcastle.palace.backend import Backend

log = logging.getLogger("memcastle")


class TriggerDispatcher:
    def __init__(
        self,
        palace: Backend,
        queue: Queue,
        catalog: Callable[[], Catalog],
        now: Callable[[], datetime] = lambda: datetime.now(UTC),
    ) -> None:
        self.now = now
        self._palace, self._queue, self._catalog = palace, queue, catalog
        self._said: dict[str, tuple[str | None, bool]] = {}
        self._known: tuple[Catalog | None, dict[str, tuple[str, dict[str, Any]]]] = None, {}

    def fire(self, trigger: str, occasion: Occasion | None = None) -> Fired:
        """Nothing is checked here. If the miner cannot run, its job fails, and that is on record."""
        key, kind = self._about(trigger)
        if not kind:
            raise Conflict("trigger::not_activatable", f"{trigger} has just been removed", "Save it again.")
        job = replace(new_job(kind, f"trigger:{trigger}"), created_at=self.now())
        fired = self._palace.firings.fire(key, job, occasion)
        if fired.outcome == "queued":
            self._queue.offer(job)
        log.debug("trigger %s: %s as job %s", trigger, fired.outcome, fired.job)
        return fired

    def states(self, triggers: Iterable[str]) -> dict[str, TriggerState]:
        """Of those that have one."""
        stored, keys = (self._palace.firings.states(), {each: self._about(each)[0] for each in triggers})
        return {trigger: stored[key] for trigger, key in keys.items() if key in stored}

    def change(self, trigger: str, rule: Callable[[TriggerState], TriggerState]) -> None:
        self._palace.firings.change(self._about(trigger)[0], rule)

    def _about(self, name: str) -> tuple[str, dict[str, Any]]:
        """The key of its state, and the kind of its jobs. Machines share a trigger, and fire it once
        between them, if they have it alike and it mines nothing that is bound to one of them."""
        if self._known[0] is not (catalog := self._catalog()):
            self._known = catalog, {}
        if name not in (known := self._known[1]):
            automation = catalog.config.automation
            if not (trigger := automation.triggers.get(name)) or trigger.miner not in automation.miners:
                return name, {}
            kind = kind_of(automation.miners[trigger.miner], catalog, self._palace).to_json()
            mark = hashlib.sha256(json.dumps([plan_of(trigger), kind], sort_keys=True).encode())
            known[name] = (f"{name}@{mark.hexdigest()[:12]}" if self._palace.is_shared else name, kind)
        return known[name]

    def report(self, trigger: str, reason: str | None, *, is_failing: bool = False) -> None:
        """Only news is written, so it is cheap to repeat."""
        if self._said.get(trigger) == (reason, is_failing):
            return
        if reason:
            log.warning("trigger %s: %s", trigger, reason)

        def rule(state: TriggerState) -> TriggerState:
            state = replace(state, reason=reason, is_failing=is_failing)
            now = times.to_micros(self.now())
            return replace(state, last_error=reason, last_error_at=now) if is_failing else state

        self.change(trigger, rule)
        self._said[trigger] = reason, is_failing
