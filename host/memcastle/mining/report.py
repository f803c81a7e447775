"""Count what a run has done so far, for the job's progress and result."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from memcastle.mining.access import AccessLog
from memcastle.mining.trace import Trace
from memcastle.model import limits
from memcastle.model.cleaning import Cleaner
from memcastle.model.contract import Skip
from memcastle.model.events import Observer
from memcastle.model.filing import Tally
from memcastle.model.jobs import Progress
from memcastle.model.text import count, printable, shorten
from memcastle.sandbox.grants import HostCall

_RESULT_COUNTS = ("documents", "unchanged", "filtered", "removed", "created", "superseded", "retired")
# The outcomes of filing that are reported as skips, each with the reason that is shown.
_SKIPPED_OUTCOMES = {"forgotten": "forgotten", "outdated": "older than what is filed"}
_REASON_CHARS = 100


class Report(Observer):
    """The counts, skips and warnings of one run.

    It stands between the sandbox and the user's observer, so that all a source says is redacted. It has no
    lock: only the run's own thread uses it, and `Writer.wait` brings it the results of the others.
    """

    def __init__(self, observer: Observer, clean: Cleaner, roots: Sequence[str], is_dry_run: bool = False) -> None:
        self.access = AccessLog(roots, self.sanitize)
        self.trace = Trace()
        self.tally = Tally()
        self.truncated = False
        """Whether the run stopped at `max_documents` before the source was done."""
        self.started_afresh = False
        """Whether the run passed over a saved cursor, or had none."""
        self.last_refusal: str | None = None
        """How the last call to the host was refused, which is the likely cause of a failure."""
        self._observer = observer
        self._clean = clean
        self._is_dry_run = is_dry_run
        self._source_progress = Progress()
        self._skip_counts: Counter[str] = Counter()
        self._skip_examples: dict[str, list[dict[str, str]]] = {}
        self.warnings: list[str] = []

    def sanitize(self, text: str) -> str:
        """Return text as it may be shown or stored: printable, redacted and of limited length."""
        return shorten(self._clean(printable(text)), limits.MESSAGE_CHARS)

    def log(self, level: str, message: str) -> None:
        """Pass a line on. A warning is also kept for the result, but dropped if it is a repeat or one too many."""
        message = self.sanitize(message)
        if level == "warning":
            if message in self.warnings or len(self.warnings) >= limits.WARNINGS:
                return
            self.warnings.append(message)
        else:
            self.trace.give_up()  # Only warnings are kept, and so can be said again.
        self._observer.log(level, message)

    def notice(self, message: str) -> None:
        self._observer.notice(self.sanitize(message))

    def progress(self, progress: Progress) -> None:
        """Take the source's own account of its progress, and show the run's."""
        self._source_progress = replace(progress, message=self.sanitize(progress.message))
        self.show_progress()

    def show_progress(self) -> None:
        """Tell the user's observer how far the run is."""
        self._observer.progress(self.current_progress())

    def current_progress(self) -> Progress:
        """Return how far the run is: by the source's own measure if it has one, and else in documents."""
        source = self._source_progress
        message = ": ".join(part for part in (source.message, self._filed_text()) if part)
        if source.total:
            return Progress(source.current, source.total, message)
        return Progress(self.seen, None, message)

    def _filed_text(self) -> str:
        """Return a text such as `3 documents filed`. A dry run says `would be filed`, or nothing if it found none."""
        documents = count(self.tally["documents"], "document")
        if not self._is_dry_run:
            return f"{documents} filed"
        return f"{documents} would be filed" if self.tally["documents"] else ""

    @property
    def seen(self) -> int:
        """How many documents were filed, unchanged, filtered out or skipped."""
        return self.tally["documents"] + self.tally["unchanged"] + self.tally["filtered"] + self._skip_counts.total()

    @property
    def forgotten(self) -> int:
        """How many documents were skipped because the user has forgotten them."""
        return self._skip_counts[_SKIPPED_OUTCOMES["forgotten"]]

    def add(self, tally: Tally) -> None:
        """Add a page's counts. Its forgotten and outdated documents are taken out of `tally`, and count as skips."""
        for outcome, reason in _SKIPPED_OUTCOMES.items():
            skipped = tally.pop(outcome, 0)
            if skipped:
                self._skip_counts[reason] += skipped
        self.tally.update(tally)
        if tally["documents"]:
            self.trace.give_up()

    def skip(self, skip: Skip) -> None:
        """Count a skip under its reason, and keep the first few of each reason as examples."""
        reason = shorten(self.sanitize(skip.reason), _REASON_CHARS)
        if reason not in self._skip_counts and len(self._skip_counts) >= limits.SKIP_REASONS:
            reason = "other"
        self._skip_counts[reason] += skip.times
        examples = self._skip_examples.setdefault(reason, [])
        if len(examples) < limits.SKIP_EXAMPLES:
            examples.append({"item": self.sanitize(skip.item), "detail": self.sanitize(skip.detail)})

    def call(self, call: HostCall) -> None:
        """Record one of the source's calls to the host, and warn the first time that it is denied something."""
        self.last_refusal = call.refusal
        self.trace.note_call(call)
        new_refusal = self.access.record(call)
        if new_refusal:
            self.log("warning", f"the source was refused: {new_refusal}")

    def result(self) -> dict[str, Any]:
        """Return what the run has done, in the form that the job's result has."""
        counts = {name: self.tally[name] for name in _RESULT_COUNTS}
        skips = [
            {"reason": reason, "count": number, "examples": self._skip_examples.get(reason, [])}
            for reason, number in self._skip_counts.most_common()
        ]
        return {
            **counts,
            "skipped": self._skip_counts.total(),
            "truncated": self.truncated,
            "skips": skips,
            "warnings": self.warnings,
            "access": self.access.summary(),
        }
