"""Tell what the palace holds of a collection's documents, or of some of them."""

from collections.abc import Sequence
from typing import Any

from memcastle.model.filing import Filer
from memcastle.model.reconciliation import Holding
from memcastle.palace.sql.dialect import Part, Session, reads

_FROM_CURRENT_DRAWERS = "FROM drawers d WHERE d.document = o.row AND d.valid_to IS NULL"
_COLLECTION = "(SELECT row FROM collections WHERE source = :source AND name = :collection)"

# The fields of `Holding`. Two of them count the current drawers, and those of them that the word index lacks.
_HOLDINGS = f"""
    SELECT o.id, o.revision, o.uri, o.owner, o.status = 'forgotten', (SELECT count(*) {_FROM_CURRENT_DRAWERS}),
        (SELECT count(*) {_FROM_CURRENT_DRAWERS}
            AND (SELECT count(*) FROM indexed_drawers WHERE drawer = coalesce(d.index_holder, d.row)) = 0),
        o.pruned IS NOT NULL
    FROM documents o WHERE o.status != 'retired' AND {{which}}
"""
_ALL = f"o.collection = {_COLLECTION}"
_BY_ID = f"{_ALL} AND o.id IN :ids"
_BY_ROW = f"o.row IN :rows AND +o.collection = {_COLLECTION}"  # The `+` rules out a search of the whole collection.

_OWNED = "SELECT row FROM documents WHERE owner = :owner AND status = 'filed'"

# A migration indexes this very expression. It is cut, since PostgreSQL cannot index a text of any length.
_KEY_CHARS = 255
_IN_RANGE = f"SELECT row FROM documents WHERE substr(uri, 1, {_KEY_CHARS}) BETWEEN :first AND :last"
_LAST_CHARACTER = "\U0010ffff"


class SqlHoldings(Part):
    """The optional part `Holdings`."""

    @reads
    def with_ids(self, db: Session, filer: Filer, ids: Sequence[str]) -> list[Holding]:
        return _select(db, filer, _BY_ID, ids=ids) if ids else []

    @reads
    def owned_or_under(self, db: Session, filer: Filer, addresses: Sequence[str]) -> list[Holding]:
        rows = db.column(_OWNED, owner=filer.source_id)
        for address in addresses:
            itself = address[:_KEY_CHARS]
            folder = f"{address.rstrip('/')}/"[:_KEY_CHARS]
            rows += db.column(_IN_RANGE, first=itself, last=itself)
            rows += db.column(_IN_RANGE, first=folder, last=folder + _LAST_CHARACTER)
        return _select(db, filer, _BY_ROW, rows=sorted(set(rows))) if rows else []


def all_holdings(db: Session, filer: Filer) -> list[Holding]:
    """Return what `Documents.holdings` does."""
    return _select(db, filer, _ALL)


def _select(db: Session, filer: Filer, which: str, **values: Any) -> list[Holding]:
    rows = db.rows(_HOLDINGS.format(which=which), source=filer.source, collection=filer.collection, **values)
    return [Holding._make(row) for row in rows]
