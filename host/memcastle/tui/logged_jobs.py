"""Run jobs without printing their log over the screen, and keep it to show beside them."""

import logging
from collections import deque
from contextlib import ExitStack

from memcastle.model.jobs import Job
from memcastle.own_jobs import OwnJobs
from memcastle.services.castle import Castle

REQUESTER = "tui"
"""The `requested_by` of what is asked for here."""

_LOG_LINES_KEPT = 500


class LoggedJobs(OwnJobs):
    """The jobs that were started, resumed or retried here, with their latest messages."""

    def __init__(self, castle: Castle) -> None:
        super().__init__(castle, REQUESTER)
        self._log = _RecentLog()

    def log_of(self, job: Job) -> list[str]:
        """Return the latest messages of a job that ran here, such as that a model is being fetched."""
        prefix = f"job {job.id}: "
        return [line.removeprefix(prefix) for line in list(self._log.lines) if line.startswith(prefix)]

    def _prepare(self, stack: ExitStack) -> None:
        logger = logging.getLogger("memcastle")
        stack.callback(logger.setLevel, logger.level)
        logger.setLevel(logging.INFO)
        logger.addHandler(self._log)
        stack.callback(logger.removeHandler, self._log)


class _RecentLog(logging.Handler):
    """Keeps the latest lines of the worker's log, which would otherwise be printed over the screen."""

    def __init__(self) -> None:
        super().__init__()
        self.lines: deque[str] = deque(maxlen=_LOG_LINES_KEPT)

    def emit(self, record: logging.LogRecord) -> None:
        self.lines.append(record.getMessage())
