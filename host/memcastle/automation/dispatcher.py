"""Fire a trigger by queueing its miner, and keep the trigger's state in the palace."""

import hashlib
import json
import logging
from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any, NamedTuple

from memcastle.automation.miners import kind_of
from memcastle.automation.triggers import plan_of
from memcastle.catalog.catalog import Catalog
from memcastle.jobs.queue import Queue
from memcastle.model import times
from memcastle.model.errors import Conflict
from memcastle.model.firings import Fired, Occasion, TriggerState
from memcastle.model.jobs import new_job
from memcastle.palace.backend import Backend

_DIGEST_CHARS = 12

log = logging.getLogger("memcastle")


class _Resolved(NamedTuple):
    """What a trigger's name stands for in one catalog."""

    state_key: str
    """The key under which the palace keeps its state."""
    kind: dict[str, Any]
    """The stored kind of its jobs. It is empty if the trigger or its miner has been removed."""


class TriggerDispatcher:
    """Fires triggers by name, and reads and writes their states. Schedules, watches and webhooks all go through it."""

    def __init__(
        self,
        palace: Backend,
        queue: Queue,
        catalog: Callable[[], Catalog],
        now: Callable[[], datetime] = lambda: datetime.now(UTC),
    ) -> None:
        self.now = now
        self._palace = palace
        self._queue = queue
        self._catalog = catalog
        self._last_reports: dict[str, tuple[str | None, bool]] = {}
        # A catalog, and the triggers that were resolved in it. Several threads use them, so they are replaced as one.
        self._cache: tuple[Catalog | None, dict[str, _Resolved]] = None, {}

    def fire(self, trigger: str, occasion: Occasion | None = None) -> Fired:
        """Queue a run of the trigger's miner, unless one is queued already or the occasion has fired before.

        The miner is not checked here. If it cannot run, its job fails, and that is on record.
        """
        state_key, kind = self._resolve(trigger)
        if not kind:
            raise Conflict("trigger::not_activatable", f"{trigger} has just been removed", "Save it again.")
        job = replace(new_job(kind, f"trigger:{trigger}"), created_at=self.now())
        fired = self._palace.firings.fire(state_key, job, occasion)
        if fired.outcome == "queued":
            self._queue.offer(job)
        log.debug("trigger %s: %s as job %s", trigger, fired.outcome, fired.job)
        return fired

    def states(self, triggers: Iterable[str]) -> dict[str, TriggerState]:
        """Return the states of those triggers that have one, by name."""
        stored = self._palace.firings.states()
        keys = {trigger: self._resolve(trigger).state_key for trigger in triggers}
        return {trigger: stored[key] for trigger, key in keys.items() if key in stored}

    def change(self, trigger: str, rule: Callable[[TriggerState], TriggerState]) -> None:
        """Replace a trigger's state by what the rule makes of it."""
        self._palace.firings.change(self._resolve(trigger).state_key, rule)

    def report(self, trigger: str, reason: str | None, *, is_failing: bool = False) -> None:
        """Record and log a trigger's problem or warning or, with `None`, that it has none.

        Only a change is written, so this is cheap to repeat.
        """
        if self._last_reports.get(trigger) == (reason, is_failing):
            return
        if reason:
            log.warning("trigger %s: %s", trigger, reason)

        def rule(state: TriggerState) -> TriggerState:
            state = replace(state, reason=reason, is_failing=is_failing)
            now = times.to_micros(self.now())
            return replace(state, last_error=reason, last_error_at=now) if is_failing else state

        self.change(trigger, rule)
        self._last_reports[trigger] = reason, is_failing

    def _resolve(self, name: str) -> _Resolved:
        """Return the key of a trigger's state, and the kind of its jobs.

        In a shared palace the key has a digest of the trigger's settings and job. So machines share a trigger, and fire
        it once between them, if they have it alike and it mines nothing that is bound to one of them.
        """
        catalog = self._catalog()
        cached_catalog, resolved = self._cache
        if cached_catalog is not catalog:
            resolved = {}
            self._cache = catalog, resolved
        if name in resolved:
            return resolved[name]

        automation = catalog.config.automation
        trigger = automation.triggers.get(name)
        if not trigger or trigger.miner not in automation.miners:
            return _Resolved(name, kind={})
        kind = kind_of(automation.miners[trigger.miner], catalog, self._palace).to_json()
        digest = hashlib.sha256(json.dumps([plan_of(trigger), kind], sort_keys=True).encode()).hexdigest()
        state_key = f"{name}@{digest[:_DIGEST_CHARS]}" if self._palace.is_shared else name
        resolved[name] = _Resolved(state_key, kind)
        return resolved[name]
