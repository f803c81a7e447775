"""Take pages from a source, doing what its errors ask for, and have their documents normalized."""

import time
from collections.abc import Callable, Iterator

from memcastle.jobs.lease import Lease
from memcastle.mining.failures import skip_for_attempt
from memcastle.mining.report import Report
from memcastle.mining.run_spec import RunSpec
from memcastle.model import limits, times
from memcastle.model.contract import Identity, Normalized, Page, PageRequest, RawDocument, Skip, SourceError
from memcastle.model.errors import SourceFailed
from memcastle.model.jobs import Deferred
from memcastle.sandbox.runner import Sandbox


class PageReader:
    """Reads the pages of one identity. The caller may set `cursor` first, and `page_size` between pages."""

    def __init__(
        self, sandbox: Sandbox, spec: RunSpec, identity: Identity, report: Report, lease: Lease | None = None
    ) -> None:
        self.cursor: str | None = None
        self.page_size = limits.PAGE_DOCUMENTS
        self.read_at = times.now()
        """When the latest page was asked for. So it never passes for newer than what another run read later."""
        self._sandbox = sandbox
        self._spec = spec
        self._identity = identity
        self._report = report
        self._lease = lease
        self._attempting: str | None = None
        self._failed: tuple[str, ...] = ()

    def pages(self, on_restart: Callable[[], None] | None = None) -> Iterator[Page]:
        """Yield the pages from `cursor` to the end, waiting whenever the source asks to.

        If `on_restart` is given and the source refuses the cursor, it is called and the reading starts from the
        beginning. That happens only once. The sandbox stops a source that makes no progress.
        """
        is_done = False
        delays = 0  # Since the source last made progress.
        while not is_done:
            try:
                page = self._acquire()
            except SourceError as error:
                if error.kind == "retry-after":
                    delays += 1
                    self._wait_out_rate_limit(error, delays)
                elif error.kind == "invalid-cursor" and on_restart and self.cursor is not None:
                    self._report.log("info", f"starting afresh: {error.message}")
                    on_restart()
                    on_restart = None
                    self.cursor = None
                else:
                    raise
                continue
            # A page without news is no progress: it is how a source hands over what it has before it asks to wait.
            if page.documents or page.cursor != self.cursor:
                delays = 0
            is_done = page.done
            self.cursor = page.cursor
            yield page

    def _acquire(self) -> Page:
        """Return the next page. If the item being attempted kills the source, skip it and go on in a new sandbox."""
        try:
            page = self._request_page()
        except (SourceError, SourceFailed) as error:
            item = self._attempting
            if item is None or item in self._failed:
                raise
            skip = skip_for_attempt(item, error, self._spec.settings)
            if skip is None:
                raise
            self._sleep(0)  # Stopping the job kills the sandbox too, which is no fault of the item.
            self._report.skip(skip)
            self._failed += (item,)
            self._sandbox.respawn()
            self._sandbox.identify(self._spec.request)
            page = self._request_page()
        self._attempting = page.attempting
        return page

    def _request_page(self) -> Page:
        self._sleep(0)  # Raises if the job has been told to stop.
        self.read_at = times.now()
        return self._sandbox.acquire_held(self._next_request())

    def _next_request(self) -> PageRequest:
        return PageRequest(
            request=self._spec.request_to_read,
            identity=self._identity,
            cursor=self.cursor,
            full=self._spec.full,
            max_documents=self.page_size,
            max_bytes=limits.PAGE_BYTES,
            failed=self._failed,
        )

    def _wait_out_rate_limit(self, error: SourceError, delays: int) -> None:
        """Wait as long as the source asks, or raise if it asks for too long or too often.

        A background job is deferred rather than wait for long, which frees its worker.
        """
        if self._lease and self._lease.job.background and error.seconds > limits.WORKER_WAIT_SECS:
            raise Deferred(error.seconds, self._report.sanitize(error.message), is_rate_limit=True)
        until = time.strftime("%H:%M:%S", time.localtime(time.time() + error.seconds))
        if error.seconds > self._spec.settings.max_wait_secs or delays > limits.SOURCE_DELAYS:
            raise SourceError(error.kind, f"{error.message}, for {error.seconds:,} s (until {until})")
        self._report.notice(f"{error.message}: waiting until {until}. Ctrl-C is safe; the next run resumes.")
        self._sleep(error.seconds)

    def _sleep(self, seconds: float) -> None:
        """Sleep, but raise `Stopped` as soon as the job, if there is one, is told to stop."""
        if self._lease:
            self._lease.wait(seconds)
        else:
            time.sleep(seconds)

    def normalize(self, raws: list[RawDocument]) -> list[tuple[RawDocument, Normalized]]:
        """Pair each document with its normalized form. Those that the source skips are counted, and left out.

        The documents must be from the latest page, since the sandbox keeps no earlier bodies.
        """
        answers = self._sandbox.normalize_held(raws, self._spec.settings.chunk_chars)
        for answer in answers:
            if isinstance(answer, Skip):
                self._report.skip(answer)
        return [(raw, answer) for raw, answer in zip(raws, answers, strict=True) if isinstance(answer, Normalized)]
