"""Read the filters of a search."""

import json
from collections.abc import Mapping, Sequence
from datetime import datetime
from itertools import chain
from typing import get_args

from memcastle.model import limits, times
from memcastle.model.drawers import SourceKind
from memcastle.model.errors import invalid
from memcastle.model.frozen import replace
from memcastle.model.names import project_named
from memcastle.model.queries import Filter
from memcastle.model.text import storable

When = datetime | str | None

_KINDS = get_args(SourceKind)
_FOREVER = 1 << 62  # In microseconds: beyond every date, and still within a database's integer.


def checked(where: Filter) -> Filter:
    """Return a filter in the spelling that a backend expects, or raise `InvalidInput`.

    A room given as `wing/room` names both.
    """
    if len(where.tags) + len(where.metadata) > limits.FILTERS:
        raise invalid(f"there are more than {limits.FILTERS} filters", "Give fewer.")
    if any("" in key.split(".") for key, _ in where.metadata):
        raise invalid("a metadata key is empty", "Write KEY=VALUE, with dots between nested keys.")
    names = [where.wing, where.room, where.project, where.source, where.command, where.branch]
    names += [*where.tags, *chain(*where.metadata)]
    if any(name and storable(name) != name for name in names):
        raise invalid("a filter is not valid UTF-8", "Type it again.")
    if len(where.command or "") > limits.ID_CHARS:
        raise invalid(f"the command is longer than {limits.ID_CHARS:,} characters", "Give a part of it.")
    kind = None if where.source_kind is None else where.source_kind.lower()
    if kind and kind not in _KINDS:
        raise invalid(f"{where.source_kind!r} is not a kind of source", f"The kinds are: {', '.join(_KINDS)}.")
    wing, _, room = (where.room or "").rpartition("/")
    if wing and where.wing not in (None, wing):
        raise invalid(f"the room {where.room!r} is not in the wing {where.wing!r}", "Name one wing.")
    project = None if where.project is None else project_named(where.project)
    return replace(where, wing=wing or where.wing, room=room or None, project=project, source_kind=kind)


def read_where(words: Sequence[str]) -> dict[str, list[str]]:
    """Return the values of `KEY=VALUE` words, by key."""
    where: dict[str, list[str]] = {}
    for word in words:
        key, equals_sign, value = word.partition("=")
        if not equals_sign:
            raise invalid(f"the filter {key[:80]!r} has no `=`", "Write KEY=VALUE, such as state=open.")
        where.setdefault(key, []).append(value)
    return where


def pairs(where: Mapping[str, object]) -> tuple[tuple[str, str], ...]:
    """Return metadata filters as the keys and values of `Filter.metadata`.

    A list asks for all its values. Numbers, booleans and null are compared as JSON spells them.
    """
    flat = []
    for key, given in where.items():
        values = given if isinstance(given, list) else [given]
        flat += [(key, value) for value in values]
    if not all(value is None or isinstance(value, str | int | float) for _, value in flat):
        raise invalid("a metadata filter holds an object", "Write nested keys with dots.")
    return tuple((key, value if isinstance(value, str) else json.dumps(value)) for key, value in flat)


def valid_span(as_of: When, since: When, until: When, historical: bool) -> tuple[int, int] | None:
    """Return the span [from, until) that a drawer's validity must touch, or `None` if no time was named."""
    has_range = since is not None or until is not None
    if [as_of is not None, has_range, bool(historical)].count(True) > 1:
        raise invalid("`as-of`, `from`/`until` and `include-historical` exclude each other", "Use one of them.")
    if as_of is not None:
        moment = _micros(as_of, "as-of")
        return moment, moment + 1
    if not has_range:
        return None
    start = -_FOREVER if since is None else _micros(since, "from")
    end = _FOREVER if until is None else _micros(until, "until")
    if start >= end:
        raise invalid("`from` is not before `until`", "`until` is the first moment that is left out.")
    return start, end


def happened_span(since: When, before: When, now: times.Micros) -> tuple[int | None, int | None]:
    """Return the instants that `--since` and `--before` name in the user's time zone, with `None` for no limit."""
    if since is None and before is None:
        return None, None
    from memcastle.model.periods import parse_boundary  # Spares other searches its start-up time.

    start = None if since is None else parse_boundary(since, "since", now)
    end = None if before is None else parse_boundary(before, "before", now)
    if start is not None and end is not None and start >= end:
        help = "`before` is the first moment that is left out: for one day, give that day and the next."
        raise invalid("`since` is not earlier than `before`", help)
    return start, end


def _micros(moment: datetime | str, what: str) -> times.Micros:
    return times.parse_instant(moment, what) if isinstance(moment, str) else times.to_micros(moment)
