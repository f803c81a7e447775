"""Ask what the palace already holds of this source's collection."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from memcastle_sdk._host import call, crossing, interface, paged
from memcastle_sdk.values import Item, Raw, Removed, Unchanged

_LOOKUP_BATCH = 10_000  # The most that the contract allows in one call.
# `only_changed` holds back this much, to look it up in one call.
_HELD_DOCUMENTS = 500
_HELD_CHARS = 1 << 20
_MAX_RECENT = 4_000


class Filed(NamedTuple):
    """What the palace holds of one document: the id, revision and state of the `Raw` that it was filed from.

    Revision and state are empty when the host wants the document again, as after a change of settings.
    """

    id: str
    revision: str
    state: str


def lookup(ids: Sequence[str]) -> dict[str, Filed]:
    """Return the records of those ids that are filed, by id."""
    return {row[0]: Filed(*row) for row in _in_batches(interface("filed").lookup, ids)}


def positions(items: Sequence[str]) -> dict[str, str]:
    """Return the states that earlier runs saved for those items by yielding a `Position`, by item."""
    return {row[0]: row[1] for row in _in_batches(interface("filed").positions, items)}


def _in_batches(query: Callable[[list[str]], object], keys: Sequence[str]) -> Iterator[list[str]]:
    """Yield the rows with which the host answers a query, however many keys there are."""
    for start in range(0, len(keys), _LOOKUP_BATCH):
        batch = list(map(crossing, keys[start : start + _LOOKUP_BATCH]))
        yield from json.loads(call(query, batch).entries)


def _unless_same(raw: Raw, record: Filed) -> Raw | None:
    return None if (raw.revision, raw.state) == (record.revision, record.state) else raw


def only_changed(items: Iterable[Item], settle: Callable[[Raw, Filed], Raw | None] = _unless_same) -> Iterator[Item]:
    """Yield the same stream, with `Unchanged` in place of each document that is filed as it is.

    With this, a source may read a little too much, as by overlapping its cursor, and repeat nothing.
    `settle` returns what to file for a document whose id is taken: the document, another in its place, or `None`.
    """
    recent: dict[str, Filed] = {}  # The host does not know of the page that is being filled.

    def changed(batch: list[Raw]) -> Iterator[Item]:
        known = lookup([raw.id for raw in batch])
        for raw in batch:
            record = recent.get(raw.id) or known.get(raw.id)
            settled = settle(raw, record) if record else raw
            if settled is None:
                yield Unchanged()
            elif settled.id != raw.id:
                yield from changed([settled])
            else:
                if len(recent) >= _MAX_RECENT:
                    for old_id in list(recent)[: _MAX_RECENT // 2]:
                        del recent[old_id]
                recent[raw.id] = Filed(raw.id, settled.revision, settled.state)
                yield settled

    held: list[Raw] = []
    held_chars = 0
    try:
        for item in items:
            if isinstance(item, Raw):
                held.append(item)
                held_chars += len(item.body)
                if held_chars < _HELD_CHARS and len(held) < _HELD_DOCUMENTS:
                    continue
            # Any other item ends the batch too: a checkpoint must not overtake the documents before it.
            batch = held
            held = []
            held_chars = 0
            yield from changed(batch)
            if isinstance(item, Removed):
                recent[item.id] = Filed(item.id, "", "")  # If it comes back, it must be sent again.
            if not isinstance(item, Raw):
                yield item
    except Exception:
        # What came before the error is still filed.
        yield from changed(held)
        raise
    yield from changed(held)


def scan(prefix: str = "") -> Iterator[Filed]:
    """Return the records whose ids start with `prefix`, ascending by id."""
    return paged(Filed, lambda after: call(interface("filed").scan, crossing(prefix), after))
