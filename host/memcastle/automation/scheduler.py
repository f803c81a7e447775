"""Fire schedules and polls when they are due, and keep watches running.

All that must outlast a restart is in the palace.
"""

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

_RECHECK_INTERVAL = timedelta(seconds=5)  # Between looks at a trigger that has a problem.
_SLOT_MEMORY = timedelta(hours=1)  # How long the palace remembers that a slot has fired.

log = logging.getLogger("memcastle")


class Scheduler:
    """Attends to every enabled trigger, each time that `tick` is called."""

    def __init__(self, palace: Backend, dispatcher: TriggerDispatcher) -> None:
        self.active: dict[str, tuple[TriggerEntry, MinerEntry]] = {}
        """The triggers that are enabled and have no problem, with their miners, by name."""
        self._palace = palace
        self._dispatcher = dispatcher
        self._catalog: Catalog | None = None
        self._recheck_at: datetime | None = None
        self._watches: dict[str, Watch] = {}

    def tick(self, catalog: Catalog) -> None:
        """Follow any change to the catalog, and fire the triggers that are due.

        Call it about twice a second. An error in one trigger stops no other.
        """
        now = self._dispatcher.now()
        if catalog is not self._catalog or (self._recheck_at and now >= self._recheck_at):
            self._reload(catalog, now)
        states = self._dispatcher.states(self.active) if self.active else {}
        for name, (trigger, miner) in self.active.items():
            try:
                state = states.get(name, TriggerState())
                if isinstance(trigger, ScheduleTrigger):
                    self._tick_schedule(trigger, state, now)
                elif isinstance(trigger, PollTrigger):
                    self._tick_poll(trigger, miner, state, now)
                else:
                    continue  # Watches and webhooks fire from threads of their own.
                self._dispatcher.report(name, None)
            except MemcastleError as error:
                with suppress(MemcastleError):
                    self._dispatcher.report(name, error.message, is_failing=True)

    def close(self) -> None:
        """Stop every watch."""
        while self._watches:
            _, watch = self._watches.popitem()
            watch.close()

    def _reload(self, catalog: Catalog, now: datetime) -> None:
        """Work out which triggers are active, and start and stop watches to match."""
        automation = catalog.config.automation
        active = {}
        self._recheck_at = None
        for name, trigger in automation.triggers.items():
            if not trigger.enabled:
                # Once enabled, it owes nothing for the time it was off. Another machine may have it on.
                if not self._palace.is_shared:
                    self._save_plan(name, plan="", due=None)
                continue
            problem = triggers.find_problem(trigger, catalog)
            if problem:
                self._dispatcher.report(name, problem.message)
                self._recheck_at = now + _RECHECK_INTERVAL  # Installing a source changes no config.
            else:
                active[name] = trigger, automation.miners[trigger.miner]
        self._update_watches(active, catalog)
        self.active = active
        self._catalog = catalog

    def _update_watches(self, active: dict[str, tuple[TriggerEntry, MinerEntry]], catalog: Catalog) -> None:
        """Stop the watches whose trigger or miner has changed or gone, and start those that are missing."""
        for name in list(self._watches):
            if active.get(name) != self.active.get(name):
                self._watches.pop(name).close()
        for name, (trigger, _) in active.items():
            if isinstance(trigger, WatchTrigger) and name not in self._watches:
                fire = partial(self._dispatcher.fire, name)
                report = partial(self._dispatcher.report, name)
                self._watches[name] = Watch(trigger, catalog, fire, report)

    def _tick_schedule(self, trigger: ScheduleTrigger, state: TriggerState, now: datetime) -> None:
        """Fire if the planned slot has come, and plan the next. A new or changed schedule is only planned."""
        plan = triggers.plan_of(trigger)
        slot = None
        if state.plan == plan and state.next_due is not None:
            slot = times.to_datetime(state.next_due)
            if slot > now:
                return
            # As an occasion, a slot fires once though a crash follows, or another daemon has it too.
            occasion = Occasion(f"slot {state.next_due}", times.to_micros(now + _SLOT_MEMORY))
            self._dispatcher.fire(trigger.name, occasion)
        self._save_plan(trigger.name, plan, trigger.schedule().next(now, slot))

    def _tick_poll(self, trigger: PollTrigger, miner: MinerEntry, state: TriggerState, now: datetime) -> None:
        """Fire if the miner has been idle for long enough, and plan when to look again."""
        plan = triggers.plan_of(trigger)
        if state.plan == plan and (state.next_due or 0) > times.to_micros(now):
            return
        history = RunHistory.of(self._palace.jobs, miner.name)
        if history.pending:
            return
        due = triggers.poll_due(trigger, history, state)
        if due is None or due <= now:
            # Daemons that have seen the same last job name the same occasion, and so fire once between them.
            occasion = Occasion(f"poll after {state.last_job}", times.to_micros(now + trigger.every / 2))
            self._dispatcher.fire(trigger.name, occasion)
            due = now + trigger.every
        # No further ahead than one interval: a run by hand may end the back-off meanwhile.
        self._save_plan(trigger.name, plan, min(due, now + trigger.every))

    def _save_plan(self, trigger: str, plan: str, due: datetime | None) -> None:
        next_due = times.to_micros(due) if due else None
        self._dispatcher.change(trigger, lambda state: replace(state, plan=plan, next_due=next_due))
