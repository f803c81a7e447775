"""Keep the moments and their totals in step with the current drawers, so that no summary or timeline scans those.

An item is a mined document, by its row, or a written drawer, by its row negated. A moment says how many of an item's
current drawers happened at one time.

Triggers note in `changed_items` whatever a transaction touches, and `update_moments` works those items out again
just before it commits. So no other code that writes drawers or documents needs to know of these tables.
"""

from typing import NamedTuple

from memcastle.model import limits
from memcastle.model.queries import Filter
from memcastle.palace.sql.dialect import Condition, Session
from memcastle.palace.sql.filters import ascii_lower

_LOCK = "moments"
_BATCH_SIZE = 5_000

_ITEM_AND_TIME = "coalesce(d.document_row, -d.row), coalesce(d.occurred_at, d.valid_from)"

_IS_OF_DOCUMENTS = "d.document_row IN :rows"
_IS_AMONG_WRITTEN = "d.row IN :rows AND d.chunk IS NULL"  # A mined drawer may have taken the row of an erased one.

# Closed drawers are left out only as they are counted. Until it has statistics, PostgreSQL takes current drawers to be
# rare, and would start from all of them.
_CURRENT_DRAWERS = "count(DISTINCT d.row) FILTER (WHERE d.valid_to IS NULL)"

# Names are cut, since PostgreSQL cannot index a text of any length.
_MOMENTS = f"""
    SELECT {_ITEM_AND_TIME}, coalesce(d.source, ''), substr(coalesce(d.project, ''), 1, {limits.NAME_CHARS}),
        {_CURRENT_DRAWERS}
    FROM drawer_details d WHERE {{which}} GROUP BY 1, 2, 3, 4 HAVING {_CURRENT_DRAWERS} > 0
"""
_TAG_MOMENTS = f"""
    SELECT {_ITEM_AND_TIME}, substr(tag.value, 1, {limits.NAME_CHARS}), {_CURRENT_DRAWERS}
    FROM drawer_details d, {{each_tag}} tag WHERE {{which}} GROUP BY 1, 2, 3 HAVING {_CURRENT_DRAWERS} > 0
"""

# Add the drawers of some items to the totals or, if `:sign` is -1, take them off.
_ADD_TO_TOTALS = """
    INSERT INTO {totals} SELECT {key}, :sign * sum(drawers) FROM {moments} WHERE item IN :items GROUP BY {key}
    ON CONFLICT ({key}) DO UPDATE SET drawers = {totals}.drawers + excluded.drawers
"""

_ANY_DIFFERENCE = """
    SELECT EXISTS (SELECT * FROM ({truth}) truth EXCEPT SELECT * FROM {table})
        OR EXISTS (SELECT * FROM {table} EXCEPT SELECT * FROM ({truth}) truth)
"""


class _Tables(NamedTuple):
    """A table of moments, and the table of their totals."""

    moments: str
    totals: str
    key: str
    """The columns by which the moments are summed."""
    select: str
    """The statement that works the moments out."""

    def moments_of(self, db: Session, which: str) -> str:
        """Return the statement that gives the moments of the drawers that meet a condition."""
        return self.select.format(which=which, each_tag=db.database.each_tag())


_ALL_TABLES = (
    _Tables("moments", "drawer_totals", "source, project", _MOMENTS),
    _Tables("tag_moments", "tag_totals", "tag", _TAG_MOMENTS),
)


def update_moments(db: Session) -> None:
    """Work out the moments of the items that this transaction has changed, and correct the totals.

    Call it just before the commit. It takes a lock, so that of two writers the later one counts what both have done.
    """
    while items := db.column("SELECT item FROM changed_items LIMIT :limit", limit=_BATCH_SIZE):
        db.lock(_LOCK)
        db.run("DELETE FROM changed_items WHERE item IN :items", items=items)
        for tables in _ALL_TABLES:
            _update(db, tables, items)


def _update(db: Session, tables: _Tables, items: list[int]) -> None:
    """Replace the moments of some items. Their old drawers come off the totals, and their new ones go on."""
    add_to_totals = _ADD_TO_TOTALS.format(**tables._asdict())
    had_moments = db.run(add_to_totals, items=items, sign=-1) > 0
    if had_moments:
        db.run(f"DELETE FROM {tables.moments} WHERE item IN :items", items=items)
        db.run(f"DELETE FROM {tables.totals} WHERE drawers = 0")

    documents = [item for item in items if item > 0]
    written_drawers = [-item for item in items if item < 0]
    _insert(db, tables, _IS_OF_DOCUMENTS, documents)
    _insert(db, tables, _IS_AMONG_WRITTEN, written_drawers)
    db.run(add_to_totals, items=items, sign=1)


def _insert(db: Session, tables: _Tables, which: str, rows: list[int]) -> None:
    if rows:
        db.run(f"INSERT INTO {tables.moments} {tables.moments_of(db, which)}", rows=rows)


def reset_moments(db: Session) -> None:
    """Empty the tables, and have `update_moments` fill them again."""
    db.lock(_LOCK)
    for tables in _ALL_TABLES:
        db.run(f"DELETE FROM {tables.moments}")
        db.run(f"DELETE FROM {tables.totals}")
    db.run("DELETE FROM changed_items")
    db.run("INSERT INTO changed_items SELECT DISTINCT coalesce(document, -row) FROM drawers")


def are_moments_in_step(db: Session) -> bool:
    """Return whether the tables hold just what the drawers give."""
    truths = {}
    for tables in _ALL_TABLES:
        truths[tables.moments] = tables.moments_of(db, "true")
        truths[tables.totals] = f"SELECT {tables.key}, sum(drawers) FROM {tables.moments} GROUP BY {tables.key}"
    return not any(db.value(_ANY_DIFFERENCE.format(table=table, truth=truth)) for table, truth in truths.items())


def moment_condition(where: Filter) -> Condition:
    """Return the condition that a row of `moments m` is of the filter's source and project."""
    clauses = []
    values = {}
    if where.source:
        clauses.append("m.source = :moment_source")
        values["moment_source"] = where.source
    if where.project:
        clauses.append("lower(m.project) = :moment_project")
        values["moment_project"] = ascii_lower(where.project)[: limits.NAME_CHARS]
    return Condition(" AND ".join(clauses) or "true", values, is_broad=not values)
