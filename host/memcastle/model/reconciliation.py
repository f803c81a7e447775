"""How the palace compares with a source's origin."""

from collections import Counter, defaultdict
from typing import Any, Literal, NamedTuple, get_args

from memcastle.model.frozen import frozen
from memcastle.model.serial import Result

DocumentStatus = Literal["filed", "missing", "stale", "gone", "forgotten", "unknown", "pruned"]
"""How a document compares.

- `filed`: the palace has its text.
- `missing`: the palace does not have it.
- `stale`: mining would change its text.
- `gone`: the origin no longer has it.
- `forgotten`: a tombstone keeps it from being filed.
- `unknown`: it could not be read, or an option may have left it out.
- `pruned`: a prune has taken it, and it has not changed since.
"""


class Holding(NamedTuple):
    """A document as the palace holds it, for `reconcile` to compare with the origin."""

    id: str
    revision: str
    uri: str | None
    owner: str
    """The id of the identity that owns it."""
    forgotten: bool
    drawers: int
    """How many current drawers it has."""
    lagging: int
    """How many of those the word index lacks."""
    pruned: bool = False


@frozen
class DocumentState(Result):
    """How one document compares with the origin."""

    id: str
    uri: str | None
    status: DocumentStatus
    searchable: int = 0
    """How many of its drawers the word index has."""
    lagging: int = 0
    """How many of its drawers the word index lacks."""


@frozen
class Reconciliation(Result):
    """The result of `reconcile`: how each document of an origin compares with the palace."""

    source: str
    locator: str
    documents: list[DocumentState]
    skips: list[dict[str, Any]]
    """What the source passed over, by reason."""

    def counts(self) -> dict[str, int]:
        """Return how many documents there are of each status."""
        counts = Counter[str](document.status for document in self.documents)
        return {status: counts[status] for status in get_args(DocumentStatus)}

    def drawers(self) -> dict[str, int]:
        """Return how many of the documents' drawers are `searchable`, and how many `lagging`."""
        return {
            "searchable": sum(document.searchable for document in self.documents),
            "lagging": sum(document.lagging for document in self.documents),
        }

    def places(self) -> dict[str, DocumentStatus]:
        """Return one status for each address, such as a file that holds many documents.

        An address that is partly filed is stale.
        """
        by_place: dict[str, set[DocumentStatus]] = defaultdict(set)
        for document in self.documents:
            by_place[document.uri or document.id].add(document.status)
        return {place: _overall(statuses) for place, statuses in sorted(by_place.items())}

    def to_json(self) -> dict[str, Any]:
        return {
            "source": self.source,
            "locator": self.locator,
            "counts": self.counts(),
            "drawers": self.drawers(),
            "places": self.places(),
            "documents": [document.to_json() for document in self.documents],
            "skips": self.skips,
        }


def _overall(statuses: set[DocumentStatus]) -> DocumentStatus:
    if len(statuses) == 1:
        return next(iter(statuses))
    if statuses & {"missing", "stale", "gone"}:
        return "stale"
    return "unknown" if "unknown" in statuses else "filed"
