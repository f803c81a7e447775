"""How the palace compares with a source's origin."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, get_args

from memcastle.model.serial import Result

Standing = Literal["filed", "missing", "stale", "gone", "forgotten", "unknown"]


class Holding(NamedTuple):
    """A document as the palace holds it. `lagging` counts the drawers that the index lacks."""

    id: str
    revision: str
    uri: str | None
    owner: str
    forgotten: bool
    drawers: int
    lagging: int


@dataclass(frozen=True, slots=True)
class DocumentState(Result):
    id: str
    uri: str | None
    status: Standing
    searchable: int = 0
    lagging: int = 0


@dataclass(frozen=True, slots=True)
class Reconciliation(Result):
    source: str
    locator: str
    documents: list[DocumentState]
    skips: list[dict[str, Any]]

    def counts(self) -> dict[str, int]:
        found = Counter[str](each.status for each in self.documents)
        return {status: found[status] for status in get_args(Standing)}

    def drawers(self) -> dict[str, int]:
        return {key: sum(getattr(each, key) for each in self.documents) for key in ("searchable", "lagging")}

    def places(self) -> dict[str, Standing]:
        """By address, such as a file that holds many documents. One that is partly filed is stale."""
        statuses: dict[str, set[Standing]] = defaultdict(set)
        for each in self.documents:
            statuses[each.uri or each.id].add(each.status)
        return {place: _overall(found) for place, found in sorted(statuses.items())}

    def to_json(self) -> dict[str, Any]:
        return {
            "source": self.source,
            "locator": self.locator,
            "counts": self.counts(),
            "drawers": self.drawers(),
            "places": self.places(),
            "documents": [each.to_json() for each in self.documents],
            "skips": self.skips,
        }


def _overall(statuses: set[Standing]) -> Standing:
    if len(statuses) == 1:
        return next(iter(statuses))
    if statuses & {"missing", "stale", "gone"}:
        return "stale"
    return "unknown" if "unknown" in statuses else "filed"
