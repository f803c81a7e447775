"""What a run has done so far: the job's progress and result."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from memcastle.mining.access import Access
from memcastle.model import limits
from memcastle.model.cleaning import Cleaner
from memcastle.model.contract import Skip
from memcastle.model.events import Observer
from memcastle.model.filing import Tally
from memcastle.model.jobs import Progress
from memcastle.model.text import count, printable, shorten
from memcastle.sandbox.grants import HostCall

_COUNTS = ("documents", "unchanged", "filtered", "removed", "created", "superseded", "retired")
_PASSED_OVER = {"forgotten": "forgotten", "outdated": "older than what is filed"}


class Report(Observer):
    """Stands between the sandbox and the user's observer, so that all a source says is redacted."""

    def __init__(self, observer: Observer, clean: Cleaner, roots: Sequence[str]) -> None:
        self.access = Access(roots, self.say)
        self.tally = Tally()
        self.truncated = False
        self.last_refusal: str | None = None
        """How the last call to the host was refused, which is the likely cause of a failure."""
        self._observer, self._clean = observer, clean
        self._from_source = Progress()
        self._skipped: Counter[str] = Counter()
        self._examples: dict[str, list[dict[str, str]]] = {}
        self._warnings: list[str] = []

    def say(self, text: str) -> str:
        return shorten(self._clean(printable(text)), limits.MESSAGE_CHARS)

    def log(self, level: str, message: str) -> None:
        message = self.say(message)
        if level == "warning":
            if message in self._warnings or len(self._warnings) >= limits.WARNINGS:
                return
            self._warnings.append(message)
        self._observer.log(level, message)

    def notice(self, message: str) -> None:
        self._observer.notice(self.say(message))

    def progress(self, progress: Progress) -> None:
        self._from_source = replace(progress, message=self.say(progress.message))
        self.show()

    def show(self) -> None:
        self._observer.progress(self.now())

    def now(self) -> Progress:
        """By the source's own measure if it has one, and else in documents."""
        current, total, message = self.seen, None, self._from_source.message
        if self._from_source.total:
            current, total = self._from_source.current, self._from_source.total
        filed = f"{count(self.tally['documents'], 'document')} filed"
        return Progress(current, total, f"{message}: {filed}" if message else filed)

    @property
    def seen(self) -> int:
        return self.tally["documents"] + self.tally["unchanged"] + self.tally["filtered"] + self._skipped.total()

    def add(self, tally: Tally) -> None:
        for outcome, reason in _PASSED_OVER.items():
            if passed := tally.pop(outcome, 0):
                self._skipped[reason] += passed
        self.tally.update(tally)

    def skip(self, skip: Skip) -> None:
        reason = shorten(self.say(skip.reason), 100)
        if reason not in self._skipped and len(self._skipped) >= limits.SKIP_REASONS:
            reason = "other"
        self._skipped[reason] += skip.times
        if len(examples := self._examples.setdefault(reason, [])) < limits.SKIP_EXAMPLES:
            examples.append({"item": self.say(skip.item), "detail": self.say(skip.detail)})

    def call(self, call: HostCall) -> None:
        self.last_refusal = call.refusal
        if refused := self.access.note(call):
            self.log("warning", f"the source was refused: {refused}")

    def result(self) -> dict[str, Any]:
        skips = [
            {"reason": reason, "count": number, "examples": self._examples.get(reason, [])}
            for reason, number in self._skipped.most_common()
        ]
        return {
            **{name: self.tally[name] for name in _COUNTS},
            "skipped": self._skipped.total(),
            "truncated": self.truncated,
            "skips": skips,
            "warnings": self._warnings,
            "access": self.access.summary(),
        }
