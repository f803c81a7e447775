"""Queue a trigger's miner, and keep what there is to say about the trigger."""

import logging
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime

from memcastle.config.automation import MinerEntry
from memcastle.model import times
from memcastle.model.firings import Fired, Occasion, TriggerState
from memcastle.model.jobs import new_job
from memcastle.palace.backend import Backend
from memcastle.scheduling.miners import kind_of
from memcastle.scheduling.queue import Queue

log = logging.getLogger("memcastle")


class Firing:
    def __init__(
        self, palace: Backend, queue: Queue, now: Callable[[], datetime] = lambda: datetime.now(UTC)
    ) -> None:
        self.now = now
        self._palace, self._queue = palace, queue
        self._said: dict[str, tuple[str | None, bool]] = {}

    def fire(self, trigger: str, miner: MinerEntry, occasion: Occasion | None = None) -> Fired:
        """Nothing is checked here. If the miner cannot run, its job fails, and that is on record."""
        job = replace(new_job(kind_of(miner), f"trigger:{trigger}"), created_at=self.now())
        fired = self._palace.firings.fire(trigger, job, occasion)
        if fired.outcome == "queued":
            self._queue.offer(job)
        log.debug("trigger %s: %s as job %s", trigger, fired.outcome, fired.job)
        return fired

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

        self._palace.firings.change(trigger, rule)
        self._said[trigger] = reason, is_failing
