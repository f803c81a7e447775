"""Take queued jobs, and attend to triggers."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace

from memcastle.catalog.auth.references import read_secret
from memcastle.config.automation import WebhookTrigger
from memcastle.model.errors import Conflict, invalid
from memcastle.model.firings import Fired
from memcastle.model.jobs import Job
from memcastle.palace.lease import Lease
from memcastle.scheduling import proofs
from memcastle.scheduling.firing import Firing
from memcastle.scheduling.scheduler import Scheduler
from memcastle.scheduling.worker import Worker
from memcastle.services import mining
from memcastle.services.context import Context


class Unattended:
    def __init__(self, context: Context) -> None:
        self._context = context
        self.firing = Firing(context.palace, context.queue)
        self._scheduler = Scheduler(context.palace, self.firing)

    @property
    def may_write(self) -> bool:
        return self._context.mode == "full"

    @contextmanager
    def working(
        self, takes: Callable[[Job], bool] = lambda job: True, drain_secs: float | None = None
    ) -> Iterator[None]:
        context, settings = self._context, self._context.config.settings.jobs
        worker = Worker(context.palace.jobs, settings, self._work, takes)
        if self.may_write:
            context.queue.start(worker)
        try:
            yield
        finally:
            self._scheduler.close()
            context.queue.stop()
            worker.drain(settings.drain_timeout_secs if drain_secs is None else drain_secs)

    def tick(self) -> None:
        """Take up edits to the config, and fire what is due."""
        self._context.live.refresh()
        if self.may_write:
            self._scheduler.tick(self._context.catalog)

    def webhooks(self) -> dict[str, WebhookTrigger]:
        active = self._scheduler.active.items()
        return {
            name: trigger for name, (trigger, _) in active if isinstance(trigger, WebhookTrigger)
        }

    def deliver(self, name: str, headers: Mapping[str, str], body: bytes) -> Fired | None:
        """`None` for a wrong name or a wrong proof alike. The body goes no further than the proof."""
        trigger, miner = self._scheduler.active.get(name, (None, None))
        if not (isinstance(trigger, WebhookTrigger) and trigger.credential and miner):
            return None
        try:
            secret = read_secret(trigger.credential, self._context.config)
        except Conflict as error:
            self.firing.report(name, error.message, is_failing=True)
            return None
        self.firing.report(name, None)
        if not proofs.is_genuine(trigger, secret, headers, body):
            return None
        return self.firing.fire(
            name, miner, proofs.occasion_of(trigger, headers, self.firing.now())
        )

    def _work(self, lease: Lease) -> None:
        self._context.live.refresh()  # Its miner may have been saved a moment ago.
        if (kind := lease.job.kind["type"]) != "mine":
            raise invalid(
                f"a {kind} job keeps nothing from which it could run again", "Send it again."
            )
        mining.work(replace(self._context), lease)
