"""Find the drawers that pass a filter through an index, if they are few, so that a statement need look at no others.

A filter may leave ten drawers or nearly all. If it leaves few, it is quickest to start from those. If it leaves many,
it is quickest to go through the newest drawers, or the matches of a search, until enough have passed. Neither
database can tell which is the case, since a filter is a condition on a view. So callers try both ways in turn, with a
growing budget of rows, and pay about as much as the cheaper way costs.
"""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from memcastle.model import limits
from memcastle.model.queries import Filter
from memcastle.palace.sql.dialect import Condition, Session
from memcastle.palace.sql.filters import ascii_lower, condition, like_literal

END_OF_TIME = 1 << 62

_BUDGET_GROWTH = 4
_SCAN_ADVANTAGE = 8  # With a budget of more than one drawer in so many, one scan of all is as quick.
_UNESCAPED_IN_JSON = re.compile(r'[^"\\\x00-\x1f]*')

_HIGHEST_ROW = "SELECT coalesce(max(row), 0) FROM drawers"
_FIRST_ROWS = "SELECT * FROM ({rows}) listed LIMIT :most + 1"
_PASSING = "SELECT d.row FROM drawer_details d WHERE d.row IN :rows AND {passes_filter}"


class _Lookup(NamedTuple):
    """One way to find every drawer that passes a filter, and maybe others."""

    rows: str
    """Selects their rows."""
    cost: str = "SELECT 0"
    """Tells cheaply about how many rows that would be, so that a long list is not begun in vain."""


def _by_moments(table: str, which: str, totals: str | None = None) -> _Lookup:
    """Return the look-up of the drawers of some moments. See `moments.py` for what an item is."""
    rows = f"""
        SELECT d.row FROM {table} m CROSS JOIN drawers d ON d.document = m.item WHERE {which}
        UNION ALL SELECT -m.item FROM {table} m WHERE {which} AND m.item < 0
    """
    return _Lookup(rows, f"SELECT coalesce(sum(drawers), 0) FROM {totals} m WHERE {which}") if totals else _Lookup(rows)


_OF_PROJECT = _by_moments("moments", "lower(m.project) = :cut_project", "drawer_totals")
_OF_SOURCE = _by_moments("moments", "m.source = :source", "drawer_totals")
_OF_PERIOD = _by_moments("moments", "m.at >= :period_start AND m.at < :period_end")
_WITH_TAG = _by_moments("tag_moments", "m.tag = :cut_tag", "tag_totals")

_WRITTEN = "SELECT row FROM drawers WHERE chunk IS NULL"
_CHECKPOINTED = _Lookup(f"{_WRITTEN} AND job_id IS NOT NULL")
_OF_AGENT = _Lookup(f"{_WRITTEN} AND agent = :agent")
_WRITTEN_OR_ANNOTATED = _Lookup(f"{_WRITTEN} UNION ALL SELECT drawer FROM memories")

_OF_DOCUMENTS = "SELECT d.row FROM documents o CROSS JOIN drawers d ON d.document = o.row WHERE {which}"
_OF_KIND = _Lookup(
    f"{_OF_DOCUMENTS.format(which='o.kind = :source_kind')} UNION ALL {_WRITTEN} AND kind = :source_kind",
    "SELECT count(*) FROM (SELECT 1 FROM documents WHERE kind = :source_kind LIMIT :most + 1) counted",
)

_IN_ROOMS = "SELECT d.row FROM rooms r CROSS JOIN drawers d ON d.room = r.row WHERE {which}"
_IN_ROOM = _Lookup(_IN_ROOMS.format(which="r.name = :room OR r.id = :room"))
_IN_WING = _Lookup(_IN_ROOMS.format(which="r.wing IN (SELECT row FROM wings WHERE name = :wing OR id = :wing)"))

# Files and commands match by any part of their text, so they have no index. One pass over the documents costs about as
# much as looking up this share of the drawers.
_COST_OF_A_PASS = f"SELECT ({_HIGHEST_ROW}) / {_SCAN_ADVANTAGE * _BUDGET_GROWTH}"


def budgets(db: Session, first: int) -> Iterator[int]:
    """Yield ever larger numbers of rows to look at, for as long as that is much cheaper than a scan."""
    drawers = highest_row(db)
    budget = first
    while budget * _SCAN_ADVANTAGE <= drawers:
        yield budget
        budget *= _BUDGET_GROWTH


def highest_row(db: Session) -> int:
    """Return the highest row of a drawer, which is close to their number and needs no scan."""
    return int(db.value(_HIGHEST_ROW))


def few_drawers(db: Session, where: Filter, most: int) -> list[int] | None:
    """Return the rows of all drawers that pass a filter, or `None` if no index narrows them down to `most`."""
    allowed = condition(db, where)
    for lookup, own_values in _lookups(where):
        values = allowed.values | own_values | {"most": most}
        if db.value(lookup.cost, **values) > most:
            continue
        rows = db.column(_FIRST_ROWS.format(rows=lookup.rows), **values)
        if not rows:
            return []
        if len(rows) <= most:
            return db.column(_PASSING.format(passes_filter=allowed.sql), rows=rows, **allowed.values)
    return None


def among(rows: list[int]) -> Condition:
    """Return the condition that a drawer has one of these rows."""
    return Condition("d.row IN :among", {"among": rows}, is_broad=False)


def is_of_current_drawers(where: Filter) -> bool:
    """Return whether no closed drawer can pass a filter. Only current drawers have moments."""
    return where.valid[0] >= END_OF_TIME if where.valid else not where.historical


def activity_hint(where: Filter) -> Condition | None:
    """Return a condition that a row of `documents o` must meet to pass a filter by file, command or branch.

    It looks for a piece of text in the activity's JSON, which is many times quicker than taking that apart.
    """
    places = ["lower(o.activity)"]
    if where.file:
        texts = {name.rpartition("/")[2] for name in (where.file.path, *where.file.in_projects)}
        places.append("o.kind = 'file' AND lower(o.uri)")
        if where.file.in_projects:
            places += ["lower(o.project)", "lower(o.name)"]
    else:
        texts = {where.command or where.branch or ""}
    pieces = [max(_UNESCAPED_IN_JSON.findall(ascii_lower(text)), key=len) for text in sorted(texts)]
    if not all(pieces):
        return None
    values = {f"hint{number}": f"%{like_literal(piece)}%" for number, piece in enumerate(pieces)}
    clauses = [f"{place} LIKE :{name} ESCAPE '!'" for name in values for place in places]
    return Condition(f"({' OR '.join(clauses)})", values, is_broad=False)


def _lookups(where: Filter) -> Iterator[tuple[_Lookup, dict[str, Any]]]:
    """Yield the look-ups that suit a filter, each with the values that it needs beyond those of the condition."""
    if is_of_current_drawers(where):
        yield from _lookups_by_moments(where)
    by_field = [
        (where.checkpointed, _CHECKPOINTED),
        (where.agent, _OF_AGENT),
        (where.memories or where.memory_type or where.pinned, _WRITTEN_OR_ANNOTATED),
        (where.source_kind, _OF_KIND),
        (where.room, _IN_ROOM),
        (where.wing, _IN_WING),
    ]
    for is_set, lookup in by_field:
        if is_set:
            yield lookup, {}
    hint = activity_hint(where)
    if hint:
        yield _Lookup(_OF_DOCUMENTS.format(which=hint.sql), _COST_OF_A_PASS), hint.values


def _lookups_by_moments(where: Filter) -> Iterator[tuple[_Lookup, dict[str, Any]]]:
    if where.project and not where.projectless:
        yield _OF_PROJECT, {"cut_project": ascii_lower(where.project)[: limits.NAME_CHARS]}
    for tag in where.tags:
        yield _WITH_TAG, {"cut_tag": tag[: limits.NAME_CHARS]}
    if where.source:
        yield _OF_SOURCE, {}
    if where.happened_since is not None or where.happened_before is not None:
        start = -END_OF_TIME if where.happened_since is None else where.happened_since
        end = END_OF_TIME if where.happened_before is None else where.happened_before
        yield _OF_PERIOD, {"period_start": start, "period_end": end}
