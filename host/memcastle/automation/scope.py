"""Whether a change to a miner could make it mine more than it did."""

import re

from memcastle.automation.miners import place_of
from memcastle.catalog.catalog import Catalog
from memcastle.config.automation import MinerEntry
from memcastle.model import times
from memcastle.sandbox.grants import is_within

_COMMA_OUTSIDE_BRACES = re.compile(r",(?![^{}]*\})")


def broadened(old: MinerEntry, new: MinerEntry, catalog: Catalog) -> list[str]:
    """What has changed, and is not provably narrower. Another source is not comparable."""
    if old.source != new.source or new.source not in catalog.names():
        return []
    # An option that the source does not take has never selected anything.
    declared = catalog.get(new.source).manifest.options
    breadths = {key: option.breadth for key, option in declared.items()} | {"account": None}
    wider = [
        key
        for key, breadth in sorted(breadths.items())
        if old.options.get(key) != new.options.get(key)
        and not _is_narrower(breadth, old.options.get(key, ""), new.options.get(key, ""))
    ]
    before, after = (place_of(new.source, each.locator, catalog) for each in (old, new))
    if before and before != after and is_within(before, after or before):
        wider.append("locator")
    return wider


def _is_narrower(breadth: str | None, old: str, new: str) -> bool:
    before, after = _items(old), _items(new)
    match breadth:
        case "include":
            return not before or (bool(after) and after <= before)
        case "opt_in_include":
            return after <= before
        case "exclude":
            return after >= before
        case "since":
            earlier, later = times.read_instant(old), times.read_instant(new)
            return earlier is None or (later is not None and later >= earlier)
    return False


def _items(text: str) -> set[str]:
    return {item for each in _COMMA_OUTSIDE_BRACES.split(text) if (item := each.strip())}
