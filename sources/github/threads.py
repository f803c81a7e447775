"""Know the title, labels and state of a repository's threads, which their comments carry."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any, Self

from progress import Progress
from stamps import read_stamp

from memcastle_sdk import Raw, filed
from memcastle_sdk.values import fingerprint

_MAX_UNTITLED = 1_000  # So that a repository's progress fits in a position.


@dataclass(frozen=True)
class Heading:
    """What a comment carries of its thread, and when the thread last changed."""

    updated: str
    state: str
    title: str
    labels: tuple[str, ...]

    @classmethod
    def of(cls, facts: Mapping[str, Any]) -> Self:
        """Return the heading in the metadata of an issue or a pull request."""
        labels = tuple(map(_one_line, facts["labels"]))
        return cls(facts.get("updated_at", ""), _one_line(facts.get("state")), _one_line(facts.get("title")), labels)

    @classmethod
    def from_state(cls, state: str) -> Self | None:
        """Return the heading that `as_state` wrote, or `None` if the host has blanked it."""
        match state.split("\n"):
            case [updated, thread_state, title, *labels]:
                return cls(updated, thread_state, title, tuple(labels))
        return None

    def as_state(self) -> str:
        """Return the heading as the state of the thread's document. Nothing is escaped, which could hide a secret."""
        return "\n".join([self.updated, self.state, self.title, *self.labels])

    @cached_property
    def digest(self) -> str:
        """A hash of all that a comment carries. It ends the comment's state, which so shows whether it is outdated."""
        return fingerprint(replace(self, updated="").as_state())[:12]


def _one_line(value: object) -> str:
    return str(value or "").replace("\n", " ")


class Threads:
    """The headings of one repository's threads: those that this run has met, and those that are filed."""

    def __init__(self, repository_id: str, progress: Progress, comment_kinds: list[str]) -> None:
        self._repository_id = repository_id
        self._progress = progress
        self._comment_kinds = comment_kinds
        self._headings: dict[int, Heading] = {}
        self._has_filed = cache(self._has_filed_any)

    def meet(self, thread: Raw, *, selects_by_label: bool) -> Heading:
        """Remember the heading of a thread that GitHub has just sent, and return it.

        If the user has forgotten the thread's opening document, its comments must not bring the title back.
        """
        progress = self._progress
        number = thread.metadata["number"]
        heading = Heading.of(thread.metadata)
        if number in self._headings:  # It may be on its way to the palace, where `filed` does not see it.
            is_forgotten = number in progress.untitled
        else:
            is_forgotten = self._was_sent(thread, selects_by_label) and not self.opening_record(number)
        if is_forgotten:
            heading = replace(heading, title="")
            if number not in progress.untitled:
                progress.untitled = [*progress.untitled, number][-_MAX_UNTITLED:]
        progress.highest_number = max(progress.highest_number, number)
        self._headings[number] = heading
        return heading

    def _was_sent(self, thread: Raw, selects_by_label: bool) -> bool:
        """Return whether an earlier run must have sent this thread: it listed its number, or filed a comment of it."""
        progress = self._progress
        number = thread.metadata["number"]
        created = read_stamp(thread.metadata.get("occurred_at"))
        if number <= progress.listed_number and created > progress.floor and not selects_by_label:
            return True
        return number in progress.untitled or any(self.filed_comments(kind, number) for kind in self._comment_kinds)

    def take_restored(self) -> list[int]:
        """Return the threads whose comments got no title although they are filed now, and stop tracking them."""
        restored = [number for number in self._progress.untitled if self.opening_record(number)]
        for number in restored:
            self._progress.untitled.remove(number)
        return restored

    def heading(self, number: int) -> Heading | None:
        """Return the heading of a thread, or `None` if only GitHub can tell."""
        if number not in self._headings:
            record = self.opening_record(number)
            heading = Heading.from_state(record.state) if record else None
            if heading:
                self._headings[number] = heading
        return self._headings.get(number)

    def opening_record(self, number: int) -> filed.Filed | None:
        """Return what is filed of the issue or the pull request with this number."""
        records = filed.lookup([f"{self._repository_id}/{kind}/{number}" for kind in ("issue", "pull")])
        return next(iter(records.values()), None)

    def filed_comments(self, kind: str, number: int) -> list[filed.Filed]:
        """Return what is filed of one kind of comment in a thread."""
        if not self._has_filed(kind):
            return []  # This spares a first run a question for each thread.
        return list(filed.scan(f"{self._repository_id}/{kind}/{number}/"))

    def _has_filed_any(self, kind: str) -> bool:
        return any(filed.scan(f"{self._repository_id}/{kind}/"))
