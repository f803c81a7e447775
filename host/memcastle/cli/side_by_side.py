"""Mine several sources at once, each on a thread, with a row for each in the progress bar.

Only the main thread prints or asks, since it alone hears Ctrl-C. The others send it what they want done.
"""

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from queue import SimpleQueue
from typing import Generic, NamedTuple, TypeVar

from memcastle.cli.progress import ProgressDisplay
from memcastle.cli.terminal import terminal
from memcastle.model import limits
from memcastle.model.errors import MemcastleError
from memcastle.model.events import Observer
from memcastle.model.jobs import Progress, process_name

Outcome = TypeVar("Outcome")

_STOP_POLL_SECS = 0.1
# After Ctrl-C, a run that has no job to cancel gets so long to end. It may be compiling, and has filed nothing.
_STOP_GRACE_SECS = 1


class Mine(NamedTuple):
    """One of several runs. Those of one source take turns, since the first to file a document owns it."""

    name: str
    source: str


def mine_side_by_side(
    mines: Sequence[Mine], run: Callable[[str, Observer], Outcome], show: Callable[[Outcome], None]
) -> list[Outcome]:
    """Call `run` with the name of each mine, and return the outcomes in order.

    Each is passed to `show` as soon as it and those before it are known. As many run at once as a daemon would allow.
    """
    with ProgressDisplay(None) as display:
        runs = _Runs(mines, run, display)
        try:
            outcomes = []
            for mine in mines:
                outcomes.append(runs.outcome_of(mine))
                with display.set_aside():
                    show(outcomes[-1])
        except BaseException:
            runs.stop()
            raise
    return outcomes


class _Runs(Generic[Outcome]):
    """Starts the mines as there is room for them, and does on the main thread what theirs ask for."""

    def __init__(
        self, mines: Sequence[Mine], run: Callable[[str, Observer], Outcome], display: ProgressDisplay
    ) -> None:
        self._run = run
        self._display = display
        self._waiting = list(mines)
        self._has_several = len(mines) > 1
        self._most_at_once = terminal.castle.config.settings.jobs.workers
        self._running: dict[Mine, threading.Thread] = {}
        self._outcomes: dict[Mine, Outcome] = {}
        self._requests: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._is_stopping = threading.Event()

    def outcome_of(self, mine: Mine) -> Outcome:
        """Keep all the runs going until this one has ended, and return its outcome. Raise whatever any run raises."""
        while mine not in self._outcomes:
            self._start_more()
            request = self._requests.get()
            request()
        return self._outcomes[mine]

    def _start_more(self) -> None:
        for mine in list(self._waiting):
            busy_sources = {running.source for running in self._running}
            if len(self._running) < self._most_at_once and mine.source not in busy_sources:
                self._waiting.remove(mine)
                self._display.show(_title_of(mine), Progress())
                self._running[mine] = threading.Thread(target=self._work, args=(mine,), daemon=True)
                self._running[mine].start()

    def _work(self, mine: Mine) -> None:
        prefix = f"{mine.name}: " if self._has_several else ""
        relay = _Relay(_title_of(mine), prefix, self._display, self._requests, self._is_stopping)
        outcome: Future[Outcome] = Future()
        try:
            outcome.set_result(self._run(mine.name, relay))
        except BaseException as error:
            outcome.set_exception(error)
        self._requests.put(partial(self._finish, mine, outcome))

    def _finish(self, mine: Mine, outcome: Future[Outcome]) -> None:
        del self._running[mine]
        self._display.hide(_title_of(mine))
        self._outcomes[mine] = outcome.result()

    def stop(self) -> None:
        """Cancel the jobs that are running here, and wait for them to end."""
        self._is_stopping.set()
        jobs = terminal.castle.jobs
        deadline = time.monotonic() + _STOP_GRACE_SECS
        while any(thread.is_alive() for thread in self._running.values()) and time.monotonic() < deadline:
            with suppress(MemcastleError):  # A job may end just now, or the palace may be what failed.
                for job in jobs.list("running", limit=limits.RESULTS):
                    if job.lease_owner == process_name():
                        deadline = time.monotonic() + _STOP_GRACE_SECS
                        jobs.cancel(job.id)
            time.sleep(_STOP_POLL_SECS)


class _Relay(Observer):
    """The observer of one run, which has the main thread show or ask each thing. `prefix` starts its messages."""

    def __init__(
        self,
        title: str,
        prefix: str,
        display: ProgressDisplay,
        requests: SimpleQueue[Callable[[], None]],
        is_stopping: threading.Event,
    ) -> None:
        self._title = title
        self._prefix = prefix
        self._display = display
        self._requests = requests
        self._is_stopping = is_stopping

    def progress(self, progress: Progress) -> None:
        self._requests.put(partial(self._display.show, self._title, progress))

    def notice(self, message: str) -> None:
        self._requests.put(partial(self._display.notice, self._prefix + message))

    def log(self, level: str, message: str) -> None:
        self._requests.put(partial(self._display.log, level, self._prefix + message))

    def confirm(self, question: str) -> bool:
        answer: Future[bool] = Future()
        self._requests.put(lambda: answer.set_result(self._display.confirm(self._prefix + question)))
        while not self._is_stopping.is_set():
            with suppress(TimeoutError):
                return answer.result(_STOP_POLL_SECS)
        raise KeyboardInterrupt  # Nobody will answer, and "no" would make the job fail rather than be cancelled.


def _title_of(mine: Mine) -> str:
    return f"Mining {mine.name}"
