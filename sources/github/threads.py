"""Know the title, labels and state of a repository's threads, which their comments carry."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any, Self

from memcastle_sdk import Raw, filed
from memcastle_sdk.values import fingerprint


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

    def __init__(self, repository_id: str) -> None:
        self._repository_id = repository_id
        self._headings: dict[int, Heading] = {}
        self._has_filed = cache(self._has_filed_any)

    def meet(self, thread: Raw) -> Heading:
        """Remember the heading of a thread that GitHub has just sent, and return it."""
        heading = Heading.of(thread.metadata)
        self._headings[thread.metadata["number"]] = heading
        return heading

    def heading(self, number: int) -> Heading | None:
        """Return the heading of a thread, or `None` if only GitHub can tell.

        That is so if the thread is not filed or was forgotten, and if the host has blanked its state: after a change
        of settings, or because it holds a secret.
        """
        if number not in self._headings:
            record = self._opening_record(number)
            heading = Heading.from_state(record.state) if record else None
            if heading:
                self._headings[number] = heading
        return self._headings.get(number)

    def is_filed(self, number: int) -> bool:
        """Return whether a thread's opening document is filed, and under the present settings."""
        record = self._opening_record(number)
        return record is not None and bool(record.revision)

    def _opening_record(self, number: int) -> filed.Filed | None:
        records = filed.lookup([f"{self._repository_id}/{kind}/{number}" for kind in ("issue", "pull")])
        return next(iter(records.values()), None)

    def filed_comments(self, kind: str, number: int) -> list[filed.Filed]:
        """Return what is filed of one kind of comment in a thread."""
        if not self._has_filed(kind):
            return []  # This spares a first run a question for each thread.
        return list(filed.scan(f"{self._repository_id}/{kind}/{number}/"))

    def _has_filed_any(self, kind: str) -> bool:
        return any(filed.scan(f"{self._repository_id}/{kind}/"))
