"""Take pages from a source, doing what its errors ask for, and have their documents normalized."""

import time
from collections.abc import Callable, Iterator

from memcastle.jobs.lease import Lease
from memcastle.mining.report import Report
from memcastle.mining.run_spec import RunSpec
from memcastle.model import limits
from memcastle.model.contract import Identity, Normalized, Page, PageRequest, RawDocument, Skip, SourceError
from memcastle.model.jobs import Deferred
from memcastle.sandbox.runner import Sandbox


class PageReader:
    def __init__(
        self, sandbox: Sandbox, spec: RunSpec, identity: Identity, report: Report, lease: Lease | None = None
    ) -> None:
        self._lease = lease
        self.cursor: str | None = None
        self.page_size = limits.PAGE_DOCUMENTS
        self._sandbox, self._spec, self._identity, self._report = sandbox, spec, identity, report

    def pages(self, on_restart: Callable[[], None] | None = None) -> Iterator[Page]:
        """From `cursor` to the end. If `on_restart` is given, a cursor that the source refuses is
        dropped, once."""
        previous, repeats, delays = None, 0, 0
        while previous is None or not previous.done:
            try:
                page = self._acquire()
            except SourceError as error:
                if error.kind == "retry-after":
                    self._sit_out(error, delays := delays + 1)
                elif error.kind == "invalid-cursor" and on_restart and self.cursor is not None:
                    self._report.log("info", f"starting afresh: {error.message}")
                    on_restart()
                    self.cursor = on_restart = None
                else:
                    raise
                continue
            if (repeats := repeats + 1 if page == previous else 0) >= limits.IDLE_PAGES:
                raise SourceError("failed", f"it returned the same page {repeats} times")
            # A page without news is how a source hands over what it has before it asks to wait.
            delays = 0 if page.documents or page.cursor != self.cursor else delays
            previous, self.cursor = page, page.cursor
            yield page

    def _acquire(self) -> Page:
        spec = self._spec
        self._wait(0)
        request = PageRequest(spec.request, self._identity, self.cursor, spec.full, self.page_size, limits.PAGE_BYTES)
        return self._sandbox.acquire_held(request)

    def _sit_out(self, error: SourceError, delays: int) -> None:
        if self._lease and self._lease.job.background and error.seconds > limits.WORKER_WAIT_SECS:
            raise Deferred(error.seconds, self._report.say(error.message), is_rate_limit=True)
        until = time.strftime("%H:%M:%S", time.localtime(time.time() + error.seconds))
        if error.seconds > self._spec.settings.max_wait_secs or delays > limits.SOURCE_DELAYS:
            raise SourceError(error.kind, f"{error.message}, for {error.seconds:,} s (until {until})")
        self._report.notice(f"{error.message}: waiting until {until}. Ctrl-C is safe; the next run resumes.")
        self._wait(error.seconds)

    def _wait(self, seconds: float) -> None:
        (self._lease.wait if self._lease else time.sleep)(seconds)

    def normalize(self, raws: list[RawDocument]) -> list[tuple[RawDocument, Normalized]]:
        """Of the latest page. Those that the source skips are counted, and left out."""
        answers = self._sandbox.normalize_held(raws, self._spec.settings.chunk_chars)
        for skip in (each for each in answers if isinstance(each, Skip)):
            self._report.skip(skip)
        return [(raw, each) for raw, each in zip(raws, answers, strict=True) if isinstance(each, Normalized)]
