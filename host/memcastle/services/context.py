"""What the services share: the configuration, the palace and the memory mode."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from memcastle.config.config import Config
from memcastle.config.live import LiveConfig
from memcastle.config.project import project_name
from memcastle.embedding.queries import QueryEmbedder
from memcastle.model import limits
from memcastle.model.deferred import Once
from memcastle.model.errors import Forbidden, invalid
from memcastle.model.events import Observer
from memcastle.model.frozen import field, frozen
from memcastle.model.modes import Mode
from memcastle.palace.backend import Backend

if TYPE_CHECKING:  # Every command loads this module, so methods import what only some commands need.
    from memcastle.automation.dispatcher import TriggerDispatcher
    from memcastle.catalog.catalog import Catalog
    from memcastle.jobs.attempts import Work
    from memcastle.jobs.lease import Lease
    from memcastle.jobs.queue import Queue
    from memcastle.model.job_kinds import JobKind
    from memcastle.model.jobs import Job


@frozen
class Context:
    """All that a service works with, on behalf of one caller.

    The memory mode is enforced by `readable_palace` and `writable_palace`. `palace` itself checks nothing.
    """

    live: LiveConfig
    palace: Backend
    open_queue: Once[Queue]
    mode: Mode
    requested_by: str
    project_folder: Path | None = None
    """Where the user or their agent is working."""
    is_client: bool = False
    """The caller is a client of REST or MCP, and may not mine just anything."""
    queries: QueryEmbedder = field(default_factory=QueryEmbedder)
    _catalog: Catalog | None = None

    @property
    def config(self) -> Config:
        return self.live.current

    @property
    def queue(self) -> Queue:
        """The queue of the palace's jobs, which is opened on first use."""
        return self.open_queue()

    @property
    def catalog(self) -> Catalog:
        """This machine's sources. The catalog is made anew when the config changes."""
        from memcastle.catalog.catalog import Catalog

        catalog = self._catalog
        if catalog is None or catalog.config is not self.config:
            catalog = Catalog(self.config)
            object.__setattr__(self, "_catalog", catalog)  # This field alone may change.
        return catalog

    @property
    def project(self) -> str | None:
        """The name of the project that the caller is working in, if any."""
        folder = self.project_folder
        return project_name(folder, self.config.folders.home) if folder else None

    @property
    def working_folder(self) -> Path | None:
        """The folder from which the caller's relative paths start. A client's is its project, if that is known."""
        if self.is_client:
            return self.project_folder
        try:
            return Path.cwd()
        except OSError:
            return None  # It has been deleted.

    def dispatcher(self) -> TriggerDispatcher:
        """Return a dispatcher, which fires triggers and keeps their state."""
        from memcastle.automation.dispatcher import TriggerDispatcher

        return TriggerDispatcher(self.palace, self.queue, lambda: self.catalog)

    def new_job(self, kind: JobKind, priority: int = 0, *, background: bool = False) -> Job:
        """Return a job of this caller's, which is not yet recorded. A kind that is not declared is refused."""
        from memcastle.model.job_kinds import read_kind
        from memcastle.model.jobs import new_job

        stored = kind.to_json()
        read_kind(stored)  # Raises if it is not declared.
        return new_job(stored, self.requested_by, priority, background=background)

    def enqueue(self, kind: JobKind, priority: int = 0) -> Job:
        """Queue a job for a worker. One that no worker could run is refused here, since it would wait for ever."""
        job = self.new_job(kind, priority, background=True)
        find_work(kind)  # Raises if there is none.
        job = self.palace.jobs.add(job)
        self.queue.offer(job)
        return job

    def run_now(self, kind: JobKind, observer: Observer | None = None) -> Job:
        """Record a job, do the work that its kind declares in this thread, and return the job as it ended."""
        job = self.new_job(kind)
        work = find_work(kind)
        return self.run_job(job, lambda lease: work(self, kind, lease, observer or Observer()))

    def run_job(self, job: Job, work: Work) -> Job:
        """Record a job and run it in this thread, for work that needs more than the job's kind holds."""
        from memcastle.jobs.attempts import Attempts

        return Attempts(self.palace.jobs, self.config.settings.jobs).run_now(job, work)

    @contextmanager
    def editing_config(self) -> Iterator[Any]:
        """Edit the config file, then work with what it now says."""
        from memcastle.config.edit import editing_config

        with editing_config(self.config) as document:
            yield document
        self.live.refresh(force=True)

    def readable_palace(self) -> Backend:
        """Return the palace, or raise if the memory mode forbids reading it."""
        return self._palace_unless("disabled")

    def writable_palace(self) -> Backend:
        """Return the palace, or raise if the memory mode forbids writing to it."""
        return self._palace_unless("disabled", "read_only")

    def _palace_unless(self, *forbidden: Mode) -> Backend:
        if self.mode in forbidden:
            raise Forbidden("mode::forbidden", f"the memory mode is {self.mode}", "Change `--mode` or MEMCASTLE_MODE.")
        return self.palace


def find_work(kind: JobKind) -> Callable[[Context, JobKind, Lease, Observer], None]:
    """Import the function that does jobs of this kind."""
    if kind.work is None:
        raise invalid(f"a {kind.type} job keeps nothing from which it could run again", "Send it again.")
    module, _, name = kind.work.partition(":")
    return getattr(import_module(module), name)  # type: ignore[no-any-return]


def read_limit(limit: int, default: int, *, most: int = limits.RESULTS) -> int:
    """Return how many results to give: the default for 0, and never more than `most`."""
    if limit < 0:
        raise invalid("the limit is negative", f"Give a number from 1 to {most}.")
    return min(limit or default, most)
