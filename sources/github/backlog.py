"""Fetch comments thread by thread, for the threads that a repository's own lists of comments would leave lacking."""

from collections import defaultdict
from collections.abc import Callable, Iterator

from lists import Lists
from paging import Pager

from api import Object, Unreadable, objects_in
from memcastle_sdk import Item, Raw, Removed, Skip

_PATHS = {"comment": "/issues/{}/comments", "review-comment": "/pulls/{}/comments", "review": "/pulls/{}/reviews"}
_MAX_THREADS = 1_000  # For each kind of comment, so that a repository's progress fits in a position.
_MAX_FAILURES = 3  # Threads in a row that cannot be read, after which the rest wait for the next run.


class Backlog:
    """The threads for which one kind of comment must still be fetched. It is saved with the repository's progress."""

    def __init__(self, lists: Lists, handle: Callable[[Object, Raw], Iterator[Item]]) -> None:
        """`handle` yields what is to be filed for one comment."""
        self._lists = lists
        self._handle = handle
        self._pagers: dict[str, Pager] = defaultdict(Pager)

    def numbers(self, kind: str) -> list[int]:
        """Return the numbers of the threads that wait, for the caller to change."""
        return self._lists.progress.backlog.setdefault(kind, [])

    def add(self, kind: str, number: int) -> None:
        """Have a thread wait, unless it does already."""
        if number not in self.numbers(kind):
            self.numbers(kind).append(number)

    def is_full(self, kind: str) -> bool:
        """Return whether it must be worked off before more threads are met."""
        return len(self.numbers(kind)) >= _MAX_THREADS

    def work_off(self, kind: str) -> Iterator[Item]:
        """Yield the comments of each thread that waits. One that cannot be read is a skip, and waits on, at the end.

        If that leaves no room for more, the last error is raised.
        """
        name = self._lists.repository.name
        reason = f"{kind}s cannot be read"
        numbers = self.numbers(kind)
        untried = numbers[::-1]
        failures = 0
        while untried:
            number = untried.pop()
            try:
                yield from self._sync_thread(kind, number)
            except Unreadable as error:
                yield Skip(f"{name}#{number}", reason, str(error))
                numbers.remove(number)
                if error.status not in (404, 410):
                    numbers.append(number)
                    failures += 1
                if failures == _MAX_FAILURES:
                    yield from self._lists.checkpoint()
                    if self.is_full(kind):
                        raise
                    if untried:
                        yield Skip(name, reason, "left for the next run", count=len(untried))
                    return
            else:
                numbers.remove(number)
                failures = 0
            yield from self._lists.checkpoint()

    def _sync_thread(self, kind: str, number: int) -> Iterator[Item]:
        """Yield all of one thread's comments or reviews and, in a full run, those that have gone."""
        lists = self._lists
        missing = set(lists.filed_ids(f"{kind}/{number}/")) if lists.full else set()
        for reply in self._pagers[kind].pages(lists.path + _PATHS[kind].format(number)):
            for item in objects_in(reply):
                raw = lists.raw_or_skip(kind, item, number)
                if isinstance(raw, Skip):
                    yield raw
                else:
                    missing.discard(raw.id)
                    yield from self._handle(item, raw)
        yield from map(Removed, sorted(missing))
