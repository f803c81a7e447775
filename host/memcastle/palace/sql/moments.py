"""Keep `moments` and `drawer_totals` in step with the current drawers, so that no summary or timeline scans those.

Triggers note in `changed_items` whatever a transaction touches, and `update_moments` works those items out again
just before it commits. So no other code that writes drawers or documents needs to know of these tables.
"""

from memcastle.model import limits
from memcastle.model.queries import Filter
from memcastle.palace.sql.dialect import Condition, Session
from memcastle.palace.sql.filters import ascii_lower

_LOCK = "moments"
_BATCH_SIZE = 5_000

# A project's name is cut, since PostgreSQL cannot index a text of any length. Closed drawers are left out last: until
# it has statistics, PostgreSQL takes current drawers to be rare, and would start from all of them.
_MOMENTS_OF = f"""
    SELECT coalesce(d.document_row, -d.row), coalesce(d.occurred_at, d.valid_from), coalesce(d.source, ''),
        substr(coalesce(d.project, ''), 1, {limits.NAME_CHARS}), count(*) - count(d.valid_to)
    FROM drawer_details d WHERE {{which}} GROUP BY 1, 2, 3, 4 HAVING count(*) > count(d.valid_to)
"""
_INSERT_OF_DOCUMENTS = "INSERT INTO moments " + _MOMENTS_OF.format(which="d.document_row IN :rows")
_INSERT_OF_WRITTEN = "INSERT INTO moments " + _MOMENTS_OF.format(which="d.row IN :rows AND d.chunk IS NULL")

# Add the drawers of some items to the totals or, if `:sign` is -1, take them off.
_ADD_TO_TOTALS = """
    INSERT INTO drawer_totals
    SELECT source, project, :sign * sum(drawers) FROM moments WHERE item IN :items GROUP BY source, project
    ON CONFLICT (source, project) DO UPDATE SET drawers = drawer_totals.drawers + excluded.drawers
"""

_TRUE_MOMENTS = _MOMENTS_OF.format(which="true")
_TRUE_TOTALS = "SELECT source, project, sum(drawers) FROM moments GROUP BY source, project"
_ANY_DIFFERENCE = """
    SELECT EXISTS (SELECT * FROM ({truth}) truth EXCEPT SELECT * FROM {table})
        OR EXISTS (SELECT * FROM {table} EXCEPT SELECT * FROM ({truth}) truth)
"""


def update_moments(db: Session) -> None:
    """Work out the moments of the items that this transaction has changed, and correct the totals.

    Call it just before the commit. It takes a lock, so that of two writers the later one counts what both have done.
    """
    while items := db.column("SELECT item FROM changed_items LIMIT :limit", limit=_BATCH_SIZE):
        db.lock(_LOCK)
        db.run("DELETE FROM changed_items WHERE item IN :items", items=items)
        db.run(_ADD_TO_TOTALS, items=items, sign=-1)
        db.run("DELETE FROM moments WHERE item IN :items", items=items)
        db.run(_INSERT_OF_DOCUMENTS, rows=[item for item in items if item > 0])
        db.run(_INSERT_OF_WRITTEN, rows=[-item for item in items if item < 0])
        db.run(_ADD_TO_TOTALS, items=items, sign=1)
        db.run("DELETE FROM drawer_totals WHERE drawers = 0")


def reset_moments(db: Session) -> None:
    """Empty the tables, and have `update_moments` fill them again."""
    db.lock(_LOCK)
    db.run("DELETE FROM moments")
    db.run("DELETE FROM drawer_totals")
    db.run("DELETE FROM changed_items")
    db.run("INSERT INTO changed_items SELECT DISTINCT coalesce(document, -row) FROM drawers")


def are_moments_in_step(db: Session) -> bool:
    """Return whether the tables hold just what the drawers give."""
    moments_differ = db.value(_ANY_DIFFERENCE.format(table="moments", truth=_TRUE_MOMENTS))
    totals_differ = db.value(_ANY_DIFFERENCE.format(table="drawer_totals", truth=_TRUE_TOTALS))
    return not (moments_differ or totals_differ)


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
