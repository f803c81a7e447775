"""The queue for several machines: Procrastinate delivers the ids of the palace's queued jobs.

A job's route is its Procrastinate queue, its lane the `lock`, and its whole stored kind, arguments included, the
`queueing_lock`. The palace stays the truth. A sweep makes the deliveries agree with it again after whatever has gone
wrong.
"""

import asyncio
import hashlib
import json
import logging
import threading
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any

from memcastle.config.settings import JobsTable
from memcastle.model.errors import MemcastleError
from memcastle.model.jobs import PENDING, Job, JobFilter
from memcastle.palace.backend import Backend
from memcastle.palace.postgres import PostgresPalace
from memcastle.palace.postgres.server import CONNECTION_SETUP_SQL

# Procrastinate is imported where it is used, so that a command which neither queues nor runs a job does not load it.
if TYPE_CHECKING:
    import procrastinate

    from memcastle.jobs.worker import Worker


_TASK = "memcastle.job"
_POLL_SECS = 1
_FREE_SLOT_POLL_SECS = 0.05
_MAX_SWEEP_INTERVAL_SECS = 5
_STOP_TIMEOUT_SECS = 5
_HEARTBEATS_PER_TTL = 3
_DIGEST_CHARS = 32

log = logging.getLogger("memcastle")


class ProcrastinateQueue:
    """The `Queue` of a palace in PostgreSQL. A Procrastinate job, which carries one id, is a *delivery*."""

    def __init__(self, palace: Backend, settings: JobsTable) -> None:
        assert isinstance(palace, PostgresPalace)
        self._server = palace.server
        self._jobs = palace.jobs
        self._ttl = settings.lease_ttl_secs
        self._stopping = threading.Event()
        self._thread: threading.Thread | None = None
        # The deliveries that were taken, but whose jobs were not running, at the last sweep.
        self._idle_delivery_ids: set[int | None] = set()

    @cached_property
    def _manager(self) -> "procrastinate.manager.JobManager":
        """Procrastinate's job manager. It has no pool, and is lent one of the palace's connections for each call."""
        from procrastinate import SyncPsycopgConnector
        from procrastinate.manager import JobManager

        return JobManager(SyncPsycopgConnector())

    def offer(self, job: Job) -> None:
        """Add a delivery for the job. If that fails, the next sweep does it."""
        from procrastinate import exceptions, jobs

        delivery = jobs.Job(
            queue=_digest(job.route),
            lock=_digest(job.lane),
            queueing_lock=_digest(job.kind),
            task_name=_TASK,
            task_kwargs={"id": job.id},
            priority=job.priority,
            scheduled_at=job.not_before,
        )
        try:
            with suppress(exceptions.AlreadyEnqueued), self._server.connection() as connection:
                self._manager.defer_job(delivery, connection=connection)
        except (exceptions.ProcrastinateException, MemcastleError) as error:
            log.debug("job %s waits for a sweep: %s", job.id, type(error).__name__)

    def start(self, worker: "Worker") -> None:
        logging.getLogger("procrastinate").setLevel(logging.CRITICAL)  # Its failures are logged here.
        self._stopping.clear()
        self._thread = threading.Thread(target=self._supervise, args=(worker,), name="queue", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        if self._thread:
            self._thread.join(_STOP_TIMEOUT_SECS)

    def _supervise(self, worker: "Worker") -> None:
        """Start Procrastinate's worker again whenever it ends, as it does when it loses its connection.

        Running jobs go on meanwhile.
        """
        while not self._stopping.is_set():
            try:
                asyncio.run(self._work(worker))
            except Exception as error:
                cause = error.message if isinstance(error, MemcastleError) else type(error).__name__
                log.warning("the queue was interrupted, and starts again: %s", cause)
            self._stopping.wait(_POLL_SECS)

    async def _work(self, worker: "Worker") -> None:
        """Run Procrastinate's worker and sweep beside it, until it fails, the routes change or the queue stops."""
        import procrastinate

        async def set_up(connection: Any) -> None:
            await connection.execute(CONNECTION_SETUP_SQL)
            await connection.commit()

        async def deliver(id: str) -> None:
            await self._deliver(worker, id)

        # Its tasks fail unheard when a delivery has been swept away, or the server has gone.
        asyncio.get_running_loop().set_exception_handler(lambda _, context: log.debug(context["message"]))
        await asyncio.to_thread(self._jobs.counts)  # Waits for a server that is restarting.
        parameters = self._server.parameters | {"prepare_threshold": None}
        app = procrastinate.App(
            connector=procrastinate.PsycopgConnector(kwargs=parameters, configure=set_up, min_size=1, max_size=2)
        )
        app.task(name=_TASK)(deliver)
        queues = _queues_of(worker)
        heartbeat_secs = self._ttl / _HEARTBEATS_PER_TTL
        async with app.open_async():
            working = asyncio.create_task(
                app.run_worker_async(
                    queues=queues,
                    concurrency=worker.concurrency,
                    fetch_job_polling_interval=_POLL_SECS,
                    shutdown_graceful_timeout=0,
                    delete_jobs="always",
                    install_signal_handlers=False,
                    update_heartbeat_interval=heartbeat_secs,
                    stalled_worker_timeout=self._ttl,
                )
            )
            try:
                sweep_interval = min(heartbeat_secs, _MAX_SWEEP_INTERVAL_SECS)
                while not working.done() and _queues_of(worker) == queues:
                    await self._sweep(app.job_manager, worker)
                    if await asyncio.to_thread(self._stopping.wait, sweep_interval):
                        return
                if working.done():
                    raise ConnectionError  # Procrastinate's worker ended by itself, so `_supervise` starts it again.
            finally:
                working.cancel()
                with suppress(asyncio.CancelledError):
                    await working

    async def _deliver(self, worker: "Worker", id: str) -> None:
        """Have the worker run a job, and wait until it stops. The delivery holds its lane's lock until this returns."""
        loop = asyncio.get_running_loop()
        stopped = asyncio.Event()

        def on_stopped() -> None:
            with suppress(RuntimeError):  # The loop has gone.
                loop.call_soon_threadsafe(stopped.set)

        def begin() -> bool:
            job = self._jobs.get(id)
            if job is None:
                return False
            is_due = job.not_before is None or job.not_before <= datetime.now(UTC)
            if not is_due or not worker.takes(job) or self._stopping.is_set():
                return False
            return worker.begin(id, then=on_stopped)

        while not worker.has_room():
            await asyncio.sleep(_FREE_SLOT_POLL_SECS)
        if not await asyncio.to_thread(begin):
            return  # If it is still waiting, the next sweep offers it again.
        await stopped.wait()
        job = await asyncio.to_thread(self._jobs.get, id)
        if job and job.status == "queued":
            await asyncio.to_thread(self.offer, job)

    async def _sweep(self, manager: "procrastinate.manager.JobManager", worker: "Worker") -> None:
        """Make the deliveries agree with the palace: one for each queued job, and no lock held for nothing."""
        from procrastinate import exceptions, jobs

        await asyncio.to_thread(worker.recover)
        stalled = await manager.get_stalled_jobs(task_name=_TASK, seconds_since_heartbeat=self._ttl)
        taken = await manager.list_jobs_async(task=_TASK, status="doing")
        waiting = await manager.list_jobs_async(task=_TASK, status="todo")
        pending = await asyncio.to_thread(self._jobs.newest, JobFilter(PENDING))
        queued = {job.id: job for job in pending if job.status == "queued"}
        running_ids = {job.id for job in pending if job.status == "running"}

        # A delivery keeps its lock if its worker has died, or could not record that it had finished. One whose job is
        # not running may only be about to start it, so it counts as stuck once two sweeps have found it so.
        idle = [delivery for delivery in taken if delivery.task_kwargs["id"] not in running_ids]
        stuck = [delivery for delivery in idle if delivery.id in self._idle_delivery_ids]
        self._idle_delivery_ids = {delivery.id for delivery in idle}
        for delivery in (*stalled, *stuck):
            with suppress(exceptions.ConnectorException):  # Another sweep was first.
                await manager.finish_job(delivery, jobs.Status.ABORTED, delete_job=True)
        await asyncio.to_thread(worker.fail_unknown, list(queued.values()))

        # Cancel the deliveries that no longer fit a queued job. Then offer the jobs that have none, oldest first.
        undelivered = dict(queued)
        for delivery in waiting:
            job = undelivered.get(str(delivery.task_kwargs["id"]))
            if job and (job.priority, job.not_before) == (delivery.priority, delivery.scheduled_at):
                del undelivered[job.id]
            elif delivery.id:
                await manager.cancel_job_by_id_async(delivery.id, delete_job=True)
        for job in reversed(undelivered.values()):
            await asyncio.to_thread(self.offer, job)


def _queues_of(worker: "Worker") -> list[str]:
    return [_digest(route) for route in worker.routes()]


def _digest(value: object) -> str:
    """Return a name of fixed length for a route, a lane or a kind, to use as a queue or a lock."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:_DIGEST_CHARS]
