"""Ask what the palace already holds of this source's collection."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from memcastle_sdk._host import call, crossing, interface, paged
from memcastle_sdk.values import Item, Raw, Unchanged

_LOOKUP_BATCH = 10_000
_HELD_DOCUMENTS = 500
_REMEMBERED = 4_000
_HELD_CHARS = 1 << 20


class Filed(NamedTuple):
    """Revision and state are empty when the host wants the document again."""

    id: str
    revision: str
    state: str


def lookup(ids: Sequence[str]) -> dict[str, Filed]:
    """The records of those ids that are filed."""
    return {row[0]: Filed(*row) for row in _in_batches(interface("filed").lookup, ids)}


def positions(items: Sequence[str]) -> dict[str, str]:
    """The states that earlier runs saved for those items, by yielding a `Position`."""
    return {row[0]: row[1] for row in _in_batches(interface("filed").positions, items)}


def _in_batches(ask: Callable[[list[str]], object], keys: Sequence[str]) -> Iterator[list[str]]:
    for start in range(0, len(keys), _LOOKUP_BATCH):
        yield from json.loads(call(ask, [*map(crossing, keys[start : start + _LOOKUP_BATCH])]).entries)


def _unless_same(raw: Raw, record: Filed) -> Raw | None:
    return None if (raw.revision, raw.state) == (record.revision, record.state) else raw


def only_changed(items: Iterable[Item], settle: Callable[[Raw, Filed], Raw | None] = _unless_same) -> Iterator[Item]:
    """The same stream, with `Unchanged` in place of each document that is filed as it is.

    With this, a source may read a little too much, as by overlapping its cursor, and repeat nothing.
    `settle` says what to file for a document whose id is taken: it, another in its place, or nothing.
    """
    recent: dict[str, Filed] = {}  # The host does not know of the page that is being filled.

    def changed(batch: list[Raw]) -> Iterator[Item]:
        known = lookup([raw.id for raw in batch])
        for raw in batch:
            record = recent.get(raw.id) or known.get(raw.id)
            if (settled := settle(raw, record) if record else raw) is None:
                yield Unchanged()
            elif settled.id != raw.id:
                yield from changed([settled])
            else:
                for id in [*recent][: _REMEMBERED // 2] if len(recent) >= _REMEMBERED else ():
                    del recent[id]
                recent[raw.id] = Filed(raw.id, settled.revision, settled.state)
                yield settled

    held: list[Raw] = []
    size = 0
    try:
        for item in items:
            if isinstance(item, Raw):
                held.append(item)
                if (size := size + len(item.body)) < _HELD_CHARS and len(held) < _HELD_DOCUMENTS:
                    continue
            batch, held, size = held, [], 0
            yield from changed(batch)
            if not isinstance(item, Raw):
                yield item
    except Exception:
        yield from changed(held)
        raise
    yield from changed(held)


def scan(prefix: str = "") -> Iterator[Filed]:
    """The records whose ids start with `prefix`, ascending by id."""
    return paged(Filed, lambda after: call(interface("filed").scan, crossing(prefix), after))
