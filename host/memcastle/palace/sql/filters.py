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

_HAS_ACTIVITY = "EXISTS (SELECT 1 FROM activities a WHERE a.document = d.document_row AND {})"
_RAN_COMMAND = _HAS_ACTIVITY.format("a.kind = 'command' AND lower(a.value) LIKE :command ESCAPE '!'")
_WAS_ON_BRANCH = _HAS_ACTIVITY.format("a.kind = 'branch' AND lower(a.value) = :branch")

# `:file_ending` matches a path that has a slash put before it.
_NAMES_THE_FILE = """(lower('/' || {path}) LIKE :file_ending ESCAPE '!'
    OR lower(d.project || '/' || {path_in_project}) IN :project_files)"""
_TOUCHED_FILE = _HAS_ACTIVITY.format(
    "a.kind IN ('read', 'edited') AND " + _NAMES_THE_FILE.format(path="a.value", path_in_project="a.value")
)
_IS_FILE = "d.kind = 'file' AND " + _NAMES_THE_FILE.format(
    path="d.uri", path_in_project="(SELECT name FROM documents WHERE row = d.document_row)"
)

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
        values["project"] = ascii_lower(where.project)
    if where.tags:
        values["tags"] = as_json(where.tags)
        clauses.append(db.database.has_tags("tags"))
    for number, (key, value) in enumerate(where.metadata):
        values[f"path{number}"] = _json_path(key)
        values[f"value{number}"] = ascii_lower(value)
        clauses.append(db.database.has_metadata(f"path{number}", f"value{number}"))
    _add_time_and_activity(where, clauses, values)
    if where.valid:
        values["since"], values["until"] = where.valid
        clauses.append(_VALID_IN_PERIOD)
    elif not where.historical:
        clauses.append("d.valid_to IS NULL")
    return Condition(" AND ".join(clauses) or "true", values, is_broad=not values)


def _add_time_and_activity(where: Filter, clauses: list[str], values: dict[str, Any]) -> None:
    """Add the conditions about when a drawer happened, and what work it tells of."""
    if where.happened_since is not None:
        values["happened_since"] = where.happened_since
        clauses.append("coalesce(d.occurred_at, d.valid_from) >= :happened_since")
    if where.happened_before is not None:
        values["happened_before"] = where.happened_before
        clauses.append("coalesce(d.occurred_at, d.valid_from) < :happened_before")
    if where.file:
        values["file_ending"] = "%/" + like_literal(ascii_lower(where.file.path))
        values["project_files"] = [ascii_lower(name) for name in where.file.in_projects]
        clauses.append(f"({_IS_FILE} OR {_TOUCHED_FILE})")
    if where.command:
        values["command"] = f"%{like_literal(ascii_lower(where.command))}%"
        clauses.append(_RAN_COMMAND)
    if where.branch:
        values["branch"] = ascii_lower(where.branch)
        clauses.append(_WAS_ON_BRANCH)


def ascii_lower(text: str) -> str:
    """Return a text as the databases' `lower` would."""
    return text.translate(_ASCII_LOWER)


def like_literal(text: str) -> str:
    """Return the pattern that matches just this text, for `LIKE … ESCAPE '!'`."""
    return text.replace("!", "!!").replace("%", "!%").replace("_", "!_")


def _json_path(key: str) -> str:
    """Turn a dotted key, such as `a.b`, into the JSON path `$."a"."b"`."""
    return "$." + ".".join(as_json(step) for step in key.split("."))
