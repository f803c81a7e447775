"""Translate a `Filter` into SQL."""

import string
from typing import Any

from memcastle.model.queries import Filter
from memcastle.palace.sql.dialect import Condition, Session
from memcastle.palace.sql.rows import as_json

# The condition for each plain field of a filter. It applies if the field is set.
_FIELD_CONDITIONS = {
    "wing": "(d.wing = :wing OR d.wing_id = :wing)",
    "room": "(d.room = :room OR d.room_id = :room)",
    "project": "lower(d.project) = :project",
    "source": "d.source = :source",
    "source_kind": "d.kind = :source_kind",
    "agent": "d.agent = :agent",
    "checkpointed": "d.chunk IS NULL AND d.job_id IS NOT NULL",
}

# The drawer was current at some time in the period. One that was closed as it was opened never was.
_VALID_IN_PERIOD = """d.valid_from < :until
    AND (d.valid_to IS NULL OR d.valid_to > greatest(:since, d.valid_from))"""

# The databases' `lower` changes only ASCII letters, so the values that it is compared with must do the same.
_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


def condition(db: Session, where: Filter) -> Condition:
    """Return the condition that a row of `drawer_details d` meets if it passes the filter."""
    clauses: list[str] = []
    values: dict[str, Any] = {}
    for field, clause in _FIELD_CONDITIONS.items():
        value = getattr(where, field)
        if value:
            values[field] = value
            clauses.append(clause)
    if where.project:
        values["project"] = where.project.translate(_ASCII_LOWER)
    if where.tags:
        values["tags"] = as_json(where.tags)
        clauses.append(db.database.has_tags("tags"))
    for number, (key, value) in enumerate(where.metadata):
        values[f"path{number}"] = _json_path(key)
        values[f"value{number}"] = value.translate(_ASCII_LOWER)
        clauses.append(db.database.has_metadata(f"path{number}", f"value{number}"))
    if where.valid:
        values["since"], values["until"] = where.valid
        clauses.append(_VALID_IN_PERIOD)
    elif not where.historical:
        clauses.append("d.valid_to IS NULL")
    return Condition(" AND ".join(clauses) or "true", values, is_broad=not values)


def _json_path(key: str) -> str:
    """Turn a dotted key, such as `a.b`, into the JSON path `$."a"."b"`."""
    return "$." + ".".join(as_json(step) for step in key.split("."))
