"""What the services share: the configuration, the palace and the memory mode."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from memcastle.config.config import Config
from memcastle.config.live import LiveConfig
from memcastle.config.project import project_name
from memcastle.embedding.queries import QueryEmbedder
from memcastle.jobs.queue import Queue
from memcastle.model import limits
from memcastle.model.errors import Forbidden, invalid
from memcastle.model.jobs import Job, new_job
from memcastle.model.modes import Mode
from memcastle.palace.backend import Backend

if TYPE_CHECKING:
    from memcastle.automation.dispatcher import TriggerDispatcher
    from memcastle.catalog.catalog import Catalog
    from memcastle.jobs.attempts import Work


@dataclass
class Context:
    live: LiveConfig
    palace: Backend
    queue: Queue
    mode: Mode
    requested_by: str
    project_folder: Path | None = None
    """Where the user or their agent is working."""
    is_client: bool = False
    """The caller is a client of REST or MCP, and may not mine just anything."""
    queries: QueryEmbedder = field(default_factory=QueryEmbedder)
    _catalog: "Catalog | None" = None

    @property
    def config(self) -> Config:
        return self.live.current

    @property
    def catalog(self) -> "Catalog":
        from memcastle.catalog.catalog import Catalog

        if self._catalog is None or self._catalog.config is not self.config:
            self._catalog = Catalog(self.config)
        return self._catalog

    @property
    def project(self) -> str | None:
        folder = self.project_folder
        return project_name(folder, self.config.folders.home) if folder else None

    def firing(self) -> "TriggerDispatcher":
        from memcastle.automation.dispatcher import TriggerDispatcher

        return TriggerDispatcher(self.palace, self.queue, lambda: self.catalog)

    def enqueue(self, kind: dict[str, Any], priority: int = 0) -> Job:
        job = self.palace.jobs.add(new_job(kind, self.requested_by, priority))
        self.queue.offer(job)
        return job

    def run_now(self, job: Job, work: "Work") -> Job:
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
        return self._unless("disabled")

    def writable_palace(self) -> Backend:
        return self._unless("disabled", "read_only")

    def _unless(self, *modes: Mode) -> Backend:
        if self.mode in modes:
            raise Forbidden("mode::forbidden", f"the memory mode is {self.mode}", "Change `--mode` or MEMCASTLE_MODE.")
        return self.palace


def read_limit(limit: int, default: int) -> int:
    """0 asks for the default, and more than the most for the most."""
    if limit < 0:
        raise invalid("the limit is negative", f"Give a number from 1 to {limits.RESULTS}.")
    return min(limit or default, limits.RESULTS)
