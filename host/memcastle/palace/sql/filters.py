"""A filter, in SQL."""

import string

from memcastle.model.queries import Filter
from memcastle.palace.sql.dialect import Condition, Session
from memcastle.palace.sql.rows import as_json

_CONDITIONS = {
    "wing": "(d.wing = :wing OR d.wing_id = :wing)",
    "room": "(d.room = :room OR d.room_id = :room)",
    "project": "lower(d.project) = :project",
    "source": "d.source = :source",
    "source_kind": "d.kind = :source_kind",
    "agent": "d.agent = :agent",
    "checkpointed": "d.chunk IS NULL AND d.job_id IS NOT NULL",
}
_VALID = """d.valid_from < :until
    AND (d.valid_to IS NULL OR d.valid_to > greatest(:since, d.valid_from))"""
_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)  # As the databases have it.


def condition(db: Session, where: Filter) -> Condition:
    values = {name: value for name in _CONDITIONS if (value := getattr(where, name))}
    parts = [_CONDITIONS[name] for name in values]
    if where.project:
        values["project"] = where.project.translate(_LOWER)
    if where.tags:
        values["tags"] = as_json(where.tags)
        parts.append(db.database.has_tags("tags"))
    for number, (key, value) in enumerate(where.metadata):
        values[f"path{number}"] = ".".join(["$", *map(as_json, key.split("."))])
        values[f"value{number}"] = value.translate(_LOWER)
        parts.append(db.database.has_metadata(f"path{number}", f"value{number}"))
    if where.valid:
        values["since"], values["until"] = where.valid
        parts.append(_VALID)
    elif not where.historical:
        parts.append("d.valid_to IS NULL")
    return Condition(" AND ".join(parts) or "true", values, is_broad=not values)
