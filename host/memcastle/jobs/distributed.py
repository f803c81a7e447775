"""The queue for several machines: Procrastinate delivers the ids of the palace's queued jobs.

A job's route is its Procrastinate queue, its lane the `lock`, and its kind the `queueing_lock`. The
palace stays the truth. A sweep makes the deliveries agree with it again after whatever has gone wrong.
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
from memcastle.palace.postgres.server import SET_UP

if TYPE_CHECKING:
    import procrastinate

    from memcastle.jobs.worker import Worker


_TASK = "memcastle.job"
_POLL_SECS = 1
_LONGEST_SWEEP_SECS = 5
log = logging.getLogger("memcastle")


class ProcrastinateQueue:
    def __init__(self, palace: Backend, settings: JobsTable) -> None:
        assert isinstance(palace, PostgresPalace)
        self._server, self._jobs, self._ttl = palace.server, palace.jobs, settings.lease_ttl_secs
        self._stopping = threading.Event()
        self._thread: threading.Thread | None = None
        self._idle: set[int | None] = set()

    @cached_property
    def _manager(self) -> "procrastinate.manager.JobManager":
        """It is lent one of the palace's connections for each call."""
        from procrastinate import SyncPsycopgConnector
        from procrastinate.manager import JobManager

        return JobManager(SyncPsycopgConnector())

    def offer(self, job: Job) -> None:
        """If this fails, the next sweep does it."""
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
            self._thread.join(_LONGEST_SWEEP_SECS)

    def _supervise(self, worker: "Worker") -> None:
        """Procrastinate's worker ends when it loses its connection. Running jobs go on meanwhile."""
        while not self._stopping.is_set():
            try:
                asyncio.run(self._work(worker))
            except Exception as error:
                cause = error.message if isinstance(error, MemcastleError) else type(error).__name__
                log.warning("the queue was interrupted, and starts again: %s", cause)
            self._stopping.wait(_POLL_SECS)

    async def _work(self, worker: "Worker") -> None:
        import procrastinate

        async def set_up(connection: Any) -> None:
            await connection.execute(SET_UP)
            await connection.commit()

        async def deliver(id: str) -> None:
            await self._deliver(worker, id)

        # Its tasks fail unheard when a delivery has been swept away, or the server has gone.
        asyncio.get_running_loop().set_exception_handler(lambda _, about: log.debug(about["message"]))
        await asyncio.to_thread(self._jobs.counts)  # Waits for a server that is restarting.
        parameters = self._server.parameters | {"prepare_threshold": None}
        app = procrastinate.App(
            connector=procrastinate.PsycopgConnector(kwargs=parameters, configure=set_up, min_size=1, max_size=2)
        )
        app.task(name=_TASK)(deliver)
        queues = [*map(_digest, worker.routes())]
        async with app.open_async():
            working = asyncio.create_task(
                app.run_worker_async(
                    queues=queues,
                    concurrency=worker.concurrency,
                    fetch_job_polling_interval=_POLL_SECS,
                    shutdown_graceful_timeout=0,
                    delete_jobs="always",
                    install_signal_handlers=False,
                    update_heartbeat_interval=self._ttl / 3,
                    stalled_worker_timeout=self._ttl,
                )
            )
            try:
                pause = min(self._ttl / 3, _LONGEST_SWEEP_SECS)
                while not working.done() and [*map(_digest, worker.routes())] == queues:
                    await self._sweep(app.job_manager, worker)
                    if await asyncio.to_thread(self._stopping.wait, pause):
                        return
                if working.done():
                    raise ConnectionError
            finally:
                working.cancel()
                with suppress(asyncio.CancelledError):
                    await working

    async def _deliver(self, worker: "Worker", id: str) -> None:
        """It holds its lane's lock until this returns."""
        loop, stopped = asyncio.get_running_loop(), asyncio.Event()

        def then() -> None:
            with suppress(RuntimeError):  # The loop has gone.
                loop.call_soon_threadsafe(stopped.set)

        def begin() -> bool:
            job, now = self._jobs.get(id), datetime.now(UTC)
            is_due = job is not None and (job.not_before or now) <= now and worker.takes(job)
            return is_due and not self._stopping.is_set() and worker.begin(id, then)

        while not worker.has_room():
            await asyncio.sleep(0.05)
        if not await asyncio.to_thread(begin):
            return  # If it is still waiting, the next sweep offers it again.
        await stopped.wait()
        if (job := await asyncio.to_thread(self._jobs.get, id)) and job.status == "queued":
            await asyncio.to_thread(self.offer, job)

    async def _sweep(self, manager: "procrastinate.manager.JobManager", worker: "Worker") -> None:
        from procrastinate import exceptions, jobs

        await asyncio.to_thread(worker.recover)
        stalled = await manager.get_stalled_jobs(task_name=_TASK, seconds_since_heartbeat=self._ttl)
        taken, waiting = [await manager.list_jobs_async(task=_TASK, status=each) for each in ("doing", "todo")]
        pending = await asyncio.to_thread(self._jobs.newest, JobFilter(PENDING))
        queued, running = ({job.id: job for job in pending if job.status == each} for each in ("queued", "running"))
        # A delivery keeps its lock if its worker has died, or could not record that it had finished.
        idle, before = [each for each in taken if each.task_kwargs["id"] not in running], self._idle
        self._idle = {each.id for each in idle}
        for delivery in (*stalled, *(each for each in idle if each.id in before)):
            with suppress(exceptions.ConnectorException):  # Another sweep was first.
                await manager.finish_job(delivery, jobs.Status.ABORTED, delete_job=True)
        await asyncio.to_thread(worker.fail_unknown, list(queued.values()))

        for delivery in waiting:
            job = queued.get(str(delivery.task_kwargs["id"]))
            if job and (job.priority, job.not_before) == (delivery.priority, delivery.scheduled_at):
                del queued[job.id]
            elif delivery.id:
                await manager.cancel_job_by_id_async(delivery.id, delete_job=True)
        for job in reversed(queued.values()):
            await asyncio.to_thread(self.offer, job)


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]
