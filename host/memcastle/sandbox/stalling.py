"""Stop a source that keeps returning pages, and gets nowhere.

The time limit of one call cannot do that, since each page starts it again. Nothing here does I/O.
"""

from collections.abc import Hashable, Iterable

from memcastle.model import limits
from memcastle.model.contract import Page, SourceError
from memcastle.model.errors import SourceFailed

# The host's own work on a page is not timed, so a flood of instant pages would otherwise hardly count.
_MIN_CALL_SECS = 0.05
_REMEMBERED = 100_000


class StallWatch:
    """Adds up the time that one run of a source spends in `acquire` without progress.

    Progress is a count of unchanged or filtered documents, a step towards a stated total, or a document, removal,
    skip or position that the run has not had yet. A new cursor is none: a source can make those up for ever.

    A source that only reads what it has not read before may be in a long scan, or may be following `next` links
    that never end. So that is activity and not progress: it earns a longer limit, but still a limit.
    """

    def __init__(self, source: str, limit_secs: int) -> None:
        self._source = source
        self._limit_secs = limit_secs
        self._seen: set[int] = set()
        self._secs_without_progress = 0.0
        self._secs_without_activity = 0.0
        self._previous_page: Page | None = None
        self._repeats = 0
        # What the call in progress has shown so far.
        self._has_progress = False
        self._has_activity = False

    def note_activity(self, actions: Iterable[Hashable]) -> None:
        """Take note of reads, requests or runs of programs. Only those that are new count."""
        self._has_activity |= self._remember(actions)

    def note_report(self, current: int, total: int | None) -> None:
        """Take note of a call to `log.progress`. Counting up to no total could go on for ever."""
        if not self._remember([("report", current, total)]):
            return
        if total is not None and current <= total:
            self._has_progress = True
        else:
            self._has_activity = True

    def end_call(self, page: Page | None, seconds: float) -> None:
        """Count a call that took `seconds`, and raise if the source has stalled. `page` is `None` after an error."""
        if page is not None:
            self._note_page(page)
        seconds = max(seconds, _MIN_CALL_SECS)
        self._secs_without_progress += seconds
        self._secs_without_activity += seconds
        if self._has_progress:
            self._secs_without_progress = 0.0
        if self._has_progress or self._has_activity:
            self._secs_without_activity = 0.0
        self._has_progress = False
        self._has_activity = False

        if self._secs_without_activity > self._limit_secs:
            raise self._stalled(f"it made no progress for {self._limit_secs:,} s")
        scan_secs = self._limit_secs * limits.SCAN_STALL_FACTOR
        if self._secs_without_progress > scan_secs:
            raise self._stalled(f"it kept reading, but made no progress for {scan_secs:,} s")

    def _note_page(self, page: Page) -> None:
        """Take note of what a page holds, and raise if it has come too often in a row."""
        items: list[Hashable] = [(raw.id, raw.revision) for raw in page.documents]
        items += [*page.removed, *page.skipped, *page.positions.items()]
        has_counts = page.unchanged > 0 or page.filtered > 0

        # Empty pages are all alike, and so are those of a slow scan that finds one unchanged document at a time.
        is_working = self._has_progress or self._has_activity
        is_repeat = page == self._previous_page and (has_counts or bool(items)) and not is_working
        self._repeats = self._repeats + 1 if is_repeat else 0
        self._previous_page = page
        if self._repeats >= limits.IDLE_PAGES:
            raise SourceError("failed", f"it returned the same page {self._repeats} times")

        if self._remember(items) or has_counts or page.done:
            self._has_progress = True

    def _remember(self, things: Iterable[Hashable]) -> bool:
        """Remember these things, and return whether any of them is new."""
        if len(self._seen) > _REMEMBERED:
            self._seen.clear()
        known = len(self._seen)
        self._seen.update(map(hash, things))
        return len(self._seen) > known

    def _stalled(self, cause: str) -> SourceFailed:
        return SourceFailed(
            "source::stalled",
            f"{self._source} was stopped: {cause}",
            "What it filed is kept. If it is only slow, raise `mining.source_stall_secs`. Otherwise, tell its author.",
        )
