"""Take queued jobs, and attend to triggers."""

import logging
from collections.abc import Container, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace

from memcastle.automation import webhook_auth
from memcastle.automation.scheduler import Scheduler
from memcastle.catalog.auth.references import read_secret
from memcastle.config.automation import WebhookTrigger
from memcastle.config.profiles import all_profiles
from memcastle.embedding.embedder import model_fingerprint
from memcastle.graph.providers.provider import extractor_names
from memcastle.jobs.lease import Lease
from memcastle.jobs.queue import PalaceQueue
from memcastle.jobs.worker import Worker
from memcastle.model.errors import Conflict, MemcastleError
from memcastle.model.events import Observer
from memcastle.model.firings import Fired
from memcastle.model.job_kinds import read_kind, routes_offered
from memcastle.model.jobs import Job
from memcastle.services.context import Context, find_work
from memcastle.services.jobs.auto_embed import AutoEmbedding
from memcastle.services.jobs.auto_extract import AutoExtraction


class BackgroundServices:
    """The work that a daemon or a worker does unasked. Enter `serving` or `working`, and call `tick` often."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self.dispatcher = context.dispatcher()
        self._scheduler = Scheduler(context.palace, self.dispatcher)
        self._is_serving = False
        self._automatic: list[AutoEmbedding | AutoExtraction] = []

    @contextmanager
    def serving(self) -> Iterator[None]:
        """Attend to triggers and run jobs during the block, as a daemon does. It does so only in the full mode.

        Unless `jobs.run_in_daemon` says otherwise, it leaves a shared palace's jobs to the workers.
        """
        context = self._context
        runs_jobs = context.config.settings.jobs.run_in_daemon
        if runs_jobs is None:
            runs_jobs = not context.palace.is_shared
        self._is_serving = context.mode == "full"
        with ExitStack() as stack:
            if self._is_serving and runs_jobs:
                stack.enter_context(self.working())
            with closing(self._scheduler):
                yield

    @contextmanager
    def working(self, only: Container[str] | None = None) -> Iterator[None]:
        """Run queued jobs during the block: any job, or `only` those with these ids.

        At the end, running jobs are given time to finish. With `only`, they are stopped at once.
        """
        context = self._context
        settings = context.config.settings.jobs
        palace = context.writable_palace()
        machine = palace.machine()
        worker = Worker(palace, settings, self._work, lambda: self._routes(machine))
        if only is None:
            queue = context.queue
            self._automatic = [AutoEmbedding(context), AutoExtraction(context)]
            drain_secs = settings.drain_timeout_secs
        else:
            queue = PalaceQueue(palace.jobs, only)
            self._automatic = []
            drain_secs = 0
        queue.start(worker)
        try:
            yield
        finally:
            queue.stop()
            worker.drain(drain_secs)

    def tick(self) -> None:
        """Take up edits to the config, fire what is due, and have what is new embedded and extracted from."""
        self._context.live.refresh()
        if self._is_serving:
            self._scheduler.tick(self._context.catalog)
        for rule in self._automatic:
            rule.tick()

    def webhooks(self) -> dict[str, WebhookTrigger]:
        """Return the active webhook triggers, by name."""
        active = self._scheduler.active.items()
        return {name: trigger for name, (trigger, _) in active if isinstance(trigger, WebhookTrigger)}

    def begin_delivery(self, name: str) -> webhook_auth.Delivery | None:
        """Return a delivery to which its body can be added, or `None` if no such trigger can take one."""
        trigger = self.webhooks().get(name)
        if trigger is None or not trigger.credential:
            return None
        try:
            secret = read_secret(trigger.credential, self._context.config)
        except Conflict as error:
            self.dispatcher.report(name, error.message, is_failing=True)
            return None
        self.dispatcher.report(name, None)
        return webhook_auth.Delivery(trigger, secret)

    def deliver(self, name: str, headers: Mapping[str, str], delivery: webhook_auth.Delivery) -> Fired | None:
        """Fire a webhook trigger, or return `None` unless the delivery proves that its sender has the secret."""
        if name not in self.webhooks() or not delivery.is_genuine(headers):
            return None
        occasion = webhook_auth.occasion_of(delivery.trigger, headers, self.dispatcher.now())
        return self.dispatcher.fire(name, occasion)

    def _routes(self, machine: str) -> list[str]:
        """Return the routes of the jobs that this process could run, with the config as it is now."""
        self._context.live.refresh()
        catalog = self._context.catalog
        sources = []
        for name in catalog.names():
            with suppress(MemcastleError):  # One damaged source keeps no other from being offered.
                if catalog.get(name).state == "enabled":
                    sources.append(name)
        profiles = all_profiles(self._context.config.settings.embeddings)
        models = {model_fingerprint(profile) for profile in profiles if profile.is_on}
        extractors = extractor_names(self._context.config.settings.extraction)
        return list(routes_offered({"source": sources, "model": sorted(models), "extractor": extractors}, machine))

    def _work(self, lease: Lease) -> None:
        """Do a job that the worker has claimed."""
        self._context.live.refresh()  # Its miner may have been saved a moment ago.
        kind = read_kind(lease.job.kind)
        work = find_work(kind)
        work(replace(self._context), kind, lease, _LoggingObserver(lease.job))


class _LoggingObserver(Observer):
    """Writes a job's messages to the log, since no user is watching."""

    def __init__(self, job: Job) -> None:
        self._logger = logging.getLogger("memcastle")
        self._job_id = job.id

    def notice(self, message: str) -> None:
        self.log("info", message)

    def log(self, level: str, message: str) -> None:
        self._logger.log(getattr(logging, level.upper()), "job %s: %s", self._job_id, message)
