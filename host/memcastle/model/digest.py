"""A project's current state, and its form as a page of Markdown."""

from collections.abc import Sequence
from datetime import datetime

from memcastle.model.frozen import field, frozen
from memcastle.model.serial import Result
from memcastle.model.text import one_line
from memcastle.model.times import local_date

_PINNED_SHARE = 0.5  # Of a page that is too short for everything, so much goes to pinned memories before any other.
_GRAPH_SHARE = 0.15  # So much goes to conflicts and facts. They get more only if the others leave it.
_GRAPH_SECTIONS = ("Conflicting facts", "Facts")
_FOOTER_CHARS = 110
_PROJECT_CHARS = 60


@frozen
class DigestItem(Result):
    """A memory, a thread or a fact in a digest."""

    id: str
    """The id of its drawer or of the fact, as it is to be shown."""
    text: str
    """Its start or its subject, on one line."""
    author: str
    at: datetime
    project: str | None
    is_corrected: bool = False
    """Whether it has replaced an earlier version."""
    latest: str | None = None
    """How a conversation ended, for the newest few."""


@frozen
class Contradiction(Result):
    """Two current memories that somebody has linked as contradicting each other."""

    one: DigestItem
    other: DigestItem


@frozen
class FactConflict(Result):
    """Facts that hold now and cannot all be true. The first contradicts each of the others."""

    sides: list[DigestItem]


@frozen
class Digest(Result):
    """A project's current state. Memories go by importance and then newest first, and each is in one list only."""

    project: str | None
    pinned: list[DigestItem]
    """Those that the user pinned come before those that an agent did."""
    decisions: list[DigestItem]
    preferences: list[DigestItem]
    corrections: list[DigestItem]
    contradictions: list[Contradiction]
    notes: list[DigestItem]
    """The memories of any other type, or of none."""
    threads: list[DigestItem]
    omitted: int
    """How many more current memories there are."""
    folded: int
    """How many memories were superseded or retracted."""
    from_others: int
    """How many memories were left out because neither the user nor their agents wrote them."""
    facts: list[DigestItem] = field(default_factory=list)
    """Current facts that are in no conflict: the asserted ones, and then the extracted. `at` is when each began."""
    conflicts: list[FactConflict] = field(default_factory=list)

    @property
    def is_empty(self) -> bool:
        """Whether there is nothing to tell."""
        return not any(self._sections().values())

    def markdown(self, max_chars: int | None = None) -> str:
        """Return the digest as Markdown. If it would pass `max_chars`, each section loses its last entries.

        Each entry starts with its id and its author, and quotes on that one line, so no text can pass for another's.
        """
        title = f"# {one_line(self.project or 'All projects', _PROJECT_CHARS)}\n"
        sections = self._sections()
        page = self._page(title, sections, left_out=0)
        if max_chars is not None and len(page) > max_chars:
            shown = _fit(sections, max_chars - len(title) - _FOOTER_CHARS)
            left_out = sum(len(sections[heading]) - len(shown[heading]) for heading in sections)
            page = self._page(title, shown, left_out)[:max_chars]
        return page

    def _page(self, title: str, sections: dict[str, list[str]], left_out: int) -> str:
        parts = [title]
        for heading, entries in sections.items():
            if entries:
                parts += [_heading(heading), *entries]
        if self.is_empty:
            parts.append("\nNothing is remembered yet.\n")
        return "".join(parts) + self._footer(left_out + self.omitted)

    def _footer(self, more: int) -> str:
        sentences = []
        if more:
            sentences.append(f"Not shown: {more:,} more, which a search finds.")
        if self.folded:
            sentences.append(f"Folded away: {self.folded:,} superseded or retracted.")
        return f"\n{' '.join(sentences)}\n" if sentences else ""

    def _sections(self) -> dict[str, list[str]]:
        """Return the entries under each heading. Each ends with a line feed."""
        return {
            "Pinned": self._entries(self.pinned),
            "Decisions": self._entries(self.decisions),
            "Preferences": self._entries(self.preferences),
            "Corrections": self._entries(self.corrections),
            "Open contradictions": [
                f"- {self._line(pair.one)}\n  - contradicts {self._line(pair.other)}\n" for pair in self.contradictions
            ],
            "Conflicting facts": [
                "- " + "\n  - contradicts ".join(map(_fact_line, conflict.sides)) + "\n" for conflict in self.conflicts
            ],
            "Facts": [f"- {_fact_line(fact)}\n" for fact in self.facts],
            "Notes": self._entries(self.notes),
            "Recent threads": self._entries(self.threads),
        }

    def _entries(self, items: list[DigestItem]) -> list[str]:
        entries = []
        for item in items:
            ending = f"  - {item.latest}\n" if item.latest else ""
            entries.append(f"- {self._line(item)}\n{ending}")
        return entries

    def _line(self, item: DigestItem) -> str:
        details = [item.author, local_date(item.at)]
        if item.project and item.project.lower() != (self.project or "").lower():
            details.append(f"in {one_line(item.project, _PROJECT_CHARS)}")
        if item.is_corrected:
            details.append("corrected")
        return f"`{item.id}` ({', '.join(details)}): {item.text}"


def _fact_line(fact: DigestItem) -> str:
    """Return a fact's entry. Its day is in UTC, as a day that is typed."""
    return f"`{fact.id}` ({fact.author}, since {fact.at.date()}): {fact.text}"


def _heading(heading: str) -> str:
    return f"\n## {heading}\n\n"


def _fit(sections: dict[str, list[str]], chars: int) -> dict[str, list[str]]:
    """Return the first entries of each section that fit.

    The first section has a head start, and the graph's have a small share. Then the others take turns.
    """
    shown: dict[str, list[str]] = {heading: [] for heading in sections}
    used = 0

    def take_all(headings: Sequence[str], limit: float) -> None:
        for heading in headings:
            while take_next(heading, limit):
                pass

    def take_next(heading: str, limit: float) -> bool:
        nonlocal used
        taken = shown[heading]
        if len(taken) == len(sections[heading]):
            return False
        entry = sections[heading][len(taken)]
        cost = len(entry) if taken else len(_heading(heading)) + len(entry)
        if used + cost > limit:
            return False
        taken.append(entry)
        used += cost
        return True

    open_sections = [heading for heading in sections if heading not in _GRAPH_SECTIONS]
    take_all(open_sections[:1], chars * _PINNED_SHARE)
    take_all(_GRAPH_SECTIONS, used + chars * _GRAPH_SHARE)
    while open_sections:
        open_sections = [heading for heading in open_sections if take_next(heading, chars)]
    take_all(_GRAPH_SECTIONS, chars)
    return shown
