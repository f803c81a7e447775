"""Attend to every enabled trigger. All that it must remember is in the palace."""

import logging
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial

from memcastle.automation import triggers
from memcastle.automation.dispatcher import TriggerDispatcher
from memcastle.automation.miners import RunHistory
from memcastle.automation.watch import Watch
from memcastle.catalog.catalog import Catalog
from memcastle.config.automation import MinerEntry, PollTrigger, ScheduleTrigger, TriggerEntry, WatchTrigger
from memcastle.model import times
from memcastle.model.errors import MemcastleError
from memcastle.model.firings import Occasion, TriggerState
from memcastle.palace.backend import Backend

_RECHECK = timedelta(seconds=5)
_SLOT_MEMORY = timedelta(hours=1)

log = logging.getLogger("memcastle")


class Scheduler:
    def __init__(self, palace: Backend, firing: TriggerDispatcher) -> None:
        self.active: dict[str, tuple[TriggerEntry, MinerEntry]] = {}
        self._palace, self._firing = palace, firing
        self._catalog: Catalog | None = None
        self._recheck_at: datetime | None = None
        self._watches: dict[str, Watch] = {}

    def tick(self, catalog: Catalog) -> None:
        """Call it about twice a second. One trigger's fault stops no other."""
        now = self._firing.now()
        if catalog is not self._catalog or (self._recheck_at and now >= self._recheck_at):
            self._arrange(catalog, now)
        states = self._firing.states(self.active) if self.active else {}
        for name, (trigger, miner) in self.active.items():
            try:
                state = states.get(name, TriggerState())
                if isinstance(trigger, ScheduleTrigger):
                    self._keep_schedule(trigger, state, now)
                elif isinstance(trigger, PollTrigger):
                    self._poll(trigger, miner, state, now)
                else:
                    continue
                self._firing.report(name, None)
            except MemcastleError as error:
                with suppress(MemcastleError):
                    self._firing.report(name, error.message, is_failing=True)

    def close(self) -> None:
        while self._watches:
            self._watches.popitem()[1].close()

    def _arrange(self, catalog: Catalog, now: datetime) -> None:
        automation, active = catalog.config.automation, {}
        self._recheck_at = None
        for name, trigger in automation.triggers.items():
            if not trigger.enabled:
                # Once enabled, it owes nothing for the time it was off. Another machine may have it on.
                if not self._palace.is_shared:
                    self._plan(name, "", None)
            elif fault := triggers.find_problem(trigger, catalog):
                self._firing.report(name, fault.message)
                self._recheck_at = now + _RECHECK  # Installing a source changes no config.
            else:
                active[name] = trigger, automation.miners[trigger.miner]
        for name in [*self._watches]:
            if active.get(name) != self.active.get(name):
                self._watches.pop(name).close()
        for name, (trigger, _) in active.items():
            if isinstance(trigger, WatchTrigger) and name not in self._watches:
                fire = partial(self._firing.fire, name)
                report = partial(self._firing.report, name)
                self._watches[name] = Watch(trigger, catalog, fire, report)
        self.active, self._catalog = active, catalog

    def _keep_schedule(self, trigger: ScheduleTrigger, state: TriggerState, now: datetime) -> None:
        plan, slot = triggers.plan_of(trigger), None
        if state.plan == plan and state.next_due is not None:
            if (slot := times.to_datetime(state.next_due)) > now:
                return
            # As an occasion, a slot fires once though a crash follows, or another daemon has it too.
            occasion = Occasion(f"slot {state.next_due}", times.to_micros(now + _SLOT_MEMORY))
            self._firing.fire(trigger.name, occasion)
        self._plan(trigger.name, plan, trigger.schedule().next(now, slot))

    def _poll(self, trigger: PollTrigger, miner: MinerEntry, state: TriggerState, now: datetime) -> None:
        plan = triggers.plan_of(trigger)
        if state.plan == plan and (state.next_due or 0) > times.to_micros(now):
            return
        if (history := RunHistory.of(self._palace.jobs, miner.name)).pending:
            return
        if (due := triggers.poll_due(trigger, history, state)) is None or due <= now:
            occasion = Occasion(f"poll after {state.last_job}", times.to_micros(now + trigger.every / 2))
            self._firing.fire(trigger.name, occasion)
            due = now + trigger.every
        # No further ahead than one interval: a run by hand may end the back-off meanwhile.
        self._plan(trigger.name, plan, min(due, now + trigger.every))

    def _plan(self, trigger: str, plan: str, due: datetime | None) -> None:
        micros = times.to_micros(due) if due else None
        self._firing.change(trigger, lambda state: replace(state, plan=plan, next_due=micros))
