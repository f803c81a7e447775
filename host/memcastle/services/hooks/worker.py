"""The background process that mines the sessions in a spool, and ends when there are none."""

import os
import sys
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from memcastle.model import limits
from memcastle.model.agents import AGENTS
from memcastle.model.errors import Conflict, StoreFailed
from memcastle.services.hooks import failures
from memcastle.services.hooks.hook import Hook, is_expired
from memcastle.services.hooks.spool import Session, Spool


class Worker:
    """Mines what one spool asks for."""

    def __init__(self, hook: Hook, spool: Spool) -> None:
        self._hook = hook
        self._spool = spool
        self._task = failures.Task(hook.agent.id, "mining")
        self._postponed: set[Path] = set()
        """The requests that met a palace which could not be used. They stay in the spool for the next worker."""

    def run(self, lock: int | None) -> None:
        """Work until the spool is empty, or another worker has taken over. `lock` is the spool's, already held."""
        while lock is not None:
            self._mine_batch()
            os.close(lock)
            # A hook that found the lock held has left its request before this look.
            lock = self._spool.try_lock() if self._waiting() else None

    def _waiting(self) -> list[Path]:
        return [request for request in self._spool.requests() if request not in self._postponed]

    def _mine_batch(self) -> None:
        """Mine each waiting session at once, and again if its agent writes the last turn only after the hook."""
        settled_at = time.monotonic() + limits.HOOK_SETTLE_SECS
        batch = self._take_batch()
        stamps = {session: _stamp(session) for session in batch}
        errors = {session: self._mine(session) for session in batch}
        time.sleep(max(settled_at - time.monotonic(), 0))
        for session, requests in batch.items():
            if _may_pass(errors[session]) or _stamp(session) != stamps[session]:
                errors[session] = self._mine(session)
            if _may_pass(errors[session]):
                self._postponed.add(requests.pop())
            for request in requests:
                request.unlink(missing_ok=True)
        if not self._postponed and not any(errors.values()):
            failures.clear(self._task)

    def _take_batch(self) -> dict[Session, list[Path]]:
        """Return the waiting requests by session, and delete those that are damaged or too old."""
        batch = defaultdict(list)
        for request in self._waiting():
            session = self._spool.read(request)
            if session is None or is_expired(request):
                request.unlink(missing_ok=True)
            else:
                batch[session].append(request)
        return batch

    def _mine(self, session: Session) -> Exception | None:
        """Mine a session. If that fails, log the error and return it."""
        try:
            from memcastle.services.hooks.mining import mine_session  # Here, so that a broken installation is logged.

            mine_session(self._hook, session)
        except Exception as error:
            failures.record(self._task, error)
            return error
        return None


def _may_pass(error: Exception | None) -> bool:
    """Return whether an error is of the kind that a locked, unreachable or unmigrated palace gives."""
    return isinstance(error, StoreFailed | Conflict)


def _stamp(session: Session) -> tuple[int, int] | None:
    """Return a value that changes when a session's transcript does."""
    with suppress(OSError, ValueError):
        status = os.stat(session.transcript)
        return status.st_size, status.st_mtime_ns
    return None


if __name__ == "__main__":
    folder, lock, agent, palace, config = sys.argv[1:]
    Worker(Hook(AGENTS[agent], palace or None, config or None), Spool(Path(folder))).run(int(lock))
