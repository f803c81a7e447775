"""Ask what the palace already holds of this source's collection."""

import json
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from memcastle_sdk._host import call, crossing, interface

_LOOKUP_BATCH = 10_000


class Filed(NamedTuple):
    """Revision and state are empty when the host wants the document again."""

    id: str
    revision: str
    state: str


def lookup(ids: Sequence[str]) -> dict[str, Filed]:
    """The records of those ids that are filed."""
    found = {}
    for start in range(0, len(ids), _LOOKUP_BATCH):
        batch = [crossing(each) for each in ids[start : start + _LOOKUP_BATCH]]
        for row in json.loads(call(interface("filed").lookup, batch).entries):
            found[row[0]] = Filed(*row)
    return found


def scan(prefix: str = "") -> Iterator[Filed]:
    """The records whose ids start with `prefix`, ascending by id."""
    after = None
    while True:
        records = call(interface("filed").scan, crossing(prefix), after)
        yield from map(Filed._make, json.loads(records.entries))
        if (after := records.next) is None:
            return
