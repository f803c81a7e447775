"""Translate a `Filter` into SQL."""

import string
from typing import Any

from memcastle.model.memories import CHECKPOINT_ROOM, DIARY_ROOM, TYPES_BY_CHECKPOINT_WING
from memcastle.model.queries import FileNames, Filter
from memcastle.palace.sql.dialect import Condition, Session
from memcastle.palace.sql.rows import as_json

_IS_WRITTEN_OR_ANNOTATED = "d.row IN (SELECT row FROM drawers WHERE chunk IS NULL UNION SELECT drawer FROM memories)"
_IS_IN_NO_DIARY = f"(d.room != '{DIARY_ROOM}' OR d.row IN (SELECT drawer FROM memories))"
# As `Memory.type` has it.
_TYPE_BY_WING = " ".join(f"WHEN '{wing}' THEN '{type}'" for wing, type in TYPES_BY_CHECKPOINT_WING.items())
_MEMORY_TYPE = f"""coalesce(
    (SELECT type FROM memories WHERE drawer = d.row),
    CASE WHEN d.chunk IS NULL AND d.room = '{CHECKPOINT_ROOM}' THEN CASE d.wing {_TYPE_BY_WING} END END)"""

# The condition for each plain field of a filter. It applies if the field is set.
_FIELD_CONDITIONS = {
    "wing": "(d.wing = :wing OR d.wing_id = :wing)",
    "room": "(d.room = :room OR d.room_id = :room)",
    "source": "d.source = :source",
    "source_kind": "d.kind = :source_kind",
    "agent": "d.agent = :agent",
    "checkpointed": "d.chunk IS NULL AND d.job_id IS NOT NULL",
    "memories": f"{_IS_WRITTEN_OR_ANNOTATED} AND {_IS_IN_NO_DIARY}",
    "memory_type": f"{_IS_WRITTEN_OR_ANNOTATED} AND {_MEMORY_TYPE} = :memory_type",
    "pinned": "d.row IN (SELECT drawer FROM memories WHERE pinned_by IS NOT NULL)",
}

_HAS_ACTIVITY = "EXISTS (SELECT 1 FROM activities a WHERE a.document = d.document_row AND {})"
_RAN_COMMAND = _HAS_ACTIVITY.format("a.kind = 'command' AND lower(a.value) LIKE :command ESCAPE '!'")
_WAS_ON_BRANCH = _HAS_ACTIVITY.format("a.kind = 'branch' AND lower(a.value) = :branch")

# A path is compared with a slash on either side, so that a pattern fits a file and a folder on the way to it alike.
_HAS_STEPS = "lower('/' || {path} || '/') LIKE :file_steps ESCAPE '!'"
_IS_IN_PROJECT = "lower(d.project || '/' || {path} || '/') LIKE :project_file_{number} ESCAPE '!'"
_DOCUMENT_NAME = "(SELECT name FROM documents WHERE row = d.document_row)"
_MAX_NAMES_IN_PROJECTS = 64  # A path has one for each of its steps, and SQLite limits the depth of an expression.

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
    _add_project(where, clauses, values)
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


def _add_project(where: Filter, clauses: list[str], values: dict[str, Any]) -> None:
    """Add the condition that a drawer is in the project or, if that is allowed, in none."""
    choices = []
    if where.project:
        values["project"] = ascii_lower(where.project)
        choices.append("lower(d.project) = :project")
    if where.projectless:
        choices.append("d.project IS NULL")
    if choices:
        clauses.append(f"({' OR '.join(choices)})")


def _add_time_and_activity(where: Filter, clauses: list[str], values: dict[str, Any]) -> None:
    """Add the conditions about when a drawer happened, and what work it tells of."""
    if where.happened_since is not None:
        values["happened_since"] = where.happened_since
        clauses.append("coalesce(d.occurred_at, d.valid_from) >= :happened_since")
    if where.happened_before is not None:
        values["happened_before"] = where.happened_before
        clauses.append("coalesce(d.occurred_at, d.valid_from) < :happened_before")
    if where.file:
        clauses.append(_file_clause(where.file, values))
    if where.command:
        values["command"] = f"%{like_literal(ascii_lower(where.command))}%"
        clauses.append(_RAN_COMMAND)
    if where.branch:
        values["branch"] = ascii_lower(where.branch)
        clauses.append(_WAS_ON_BRANCH)


def _file_clause(file: FileNames, values: dict[str, Any]) -> str:
    """Return the clause for a file, or for the files in a folder, and add the values that it needs."""
    values["file_steps"] = f"%/{like_literal(ascii_lower(file.path))}/%"
    is_file = [_HAS_STEPS.format(path="d.uri")]
    touched = [_HAS_STEPS.format(path="a.value")]
    for number, name in enumerate(sorted(file.in_projects, key=len)[:_MAX_NAMES_IN_PROJECTS]):
        values[f"project_file_{number}"] = f"{like_literal(ascii_lower(name))}/%"
        is_file.append(_IS_IN_PROJECT.format(path=_DOCUMENT_NAME, number=number))
        touched.append(_IS_IN_PROJECT.format(path="a.value", number=number))
    has_touched = _HAS_ACTIVITY.format(f"a.kind IN ('read', 'edited') AND ({' OR '.join(touched)})")
    return f"(d.kind = 'file' AND ({' OR '.join(is_file)}) OR {has_touched})"


def ascii_lower(text: str) -> str:
    """Return a text as the databases' `lower` would."""
    return text.translate(_ASCII_LOWER)


def like_literal(text: str) -> str:
    """Return the pattern that matches just this text, for `LIKE … ESCAPE '!'`."""
    return text.replace("!", "!!").replace("%", "!%").replace("_", "!_")


def _json_path(key: str) -> str:
    """Turn a dotted key, such as `a.b`, into the JSON path `$."a"."b"`."""
    return "$." + ".".join(as_json(step) for step in key.split("."))
