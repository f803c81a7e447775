"""Add up the verdicts of a prune, in memory that does not grow with their number."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from memcastle.model import limits
from memcastle.model.prune_rules import Verdict, last_change
from memcastle.model.pruning import (
    CopyRisk,
    HeldDrawer,
    HeldThread,
    Protection,
    PruneCriteria,
    Pruned,
    PruneExample,
    PruneGroup,
)
from memcastle.model.times import to_datetime, to_optional_datetime
from memcastle.services.pruning.only_copies import drawers_at_risk

_WRITTEN = "(written)"  # No source can have this name.

Key = TypeVar("Key")


@dataclass
class _Sum:
    """A `PruneGroup` in the making."""

    threads: int = 0
    drawers: int = 0
    text_bytes: int = 0
    examples: list[PruneExample] = field(default_factory=list)

    def add(self, thread: HeldThread, drawers: Sequence[HeldDrawer]) -> None:
        """Count some drawers of a thread, and keep it as an example if they are among the largest."""
        text_bytes = sum(drawer.text_bytes for drawer in drawers)
        self.threads += 1
        self.drawers += len(drawers)
        self.text_bytes += text_bytes
        if len(self.examples) < limits.PRUNE_EXAMPLES or text_bytes > self.examples[-1].text_bytes:
            opening = thread.documents[0]
            changed_at = to_datetime(last_change(thread))
            self.examples.append(PruneExample(drawers[0].id, opening.title, opening.uri, changed_at, text_bytes))
            self.examples.sort(key=lambda example: example.text_bytes, reverse=True)
            del self.examples[limits.PRUNE_EXAMPLES :]


class PruneReport:
    """Gathers what goes, what of that may be the only copy, and what is protected."""

    def __init__(self, criteria: PruneCriteria, bytes_before: int) -> None:
        self._criteria = criteria
        self._bytes_before = bytes_before
        self._sources: dict[str, _Sum] = defaultdict(_Sum)
        self._only_copies: dict[CopyRisk, _Sum] = defaultdict(_Sum)
        self._protected: dict[Protection, _Sum] = defaultdict(_Sum)

    @property
    def threads(self) -> int:
        """How many threads lose drawers."""
        return sum(group.threads for group in self._sources.values())

    def add(self, verdict: Verdict) -> None:
        """Count one thread."""
        thread = verdict.thread
        if verdict.protection:
            self._protected[verdict.protection].add(thread, verdict.drawers)
            return
        self._sources[thread.source or _WRITTEN].add(thread, verdict.drawers)
        drawers_by_risk = defaultdict(list)
        for risk, drawer in drawers_at_risk(verdict):
            drawers_by_risk[risk].append(drawer)
        for risk, drawers in drawers_by_risk.items():
            self._only_copies[risk].add(thread, drawers)

    def result(self) -> Pruned:
        """Return the report so far."""
        return Pruned(
            older_than=to_optional_datetime(self._criteria.before),
            threads=self.threads,
            drawers=sum(group.drawers for group in self._sources.values()),
            text_bytes=sum(group.text_bytes for group in self._sources.values()),
            sources=_largest_first(self._sources),
            only_copies=_largest_first(self._only_copies),
            protected=_largest_first(self._protected),
            bytes_before=self._bytes_before,
        )


def _largest_first(sums: Mapping[Key, _Sum]) -> dict[Key, PruneGroup]:
    keys = sorted(sums, key=lambda key: sums[key].text_bytes, reverse=True)
    return {key: PruneGroup(**vars(sums[key])) for key in keys}
