"""Whether a change to a miner could make it mine more than it did."""

import re

from memcastle.automation.miners import place_of
from memcastle.catalog.catalog import Catalog
from memcastle.config.automation import MinerEntry
from memcastle.model import times
from memcastle.sandbox.grants import is_within

_COMMA_OUTSIDE_BRACES = re.compile(r",(?![^{}]*\})")


def broadened(old: MinerEntry, new: MinerEntry, catalog: Catalog) -> list[str]:
    """Return the options that have changed and are not provably narrower, and `locator` if that now covers more.

    Nothing is returned for a miner that has another source, since the two cannot be compared.
    """
    if old.source != new.source or new.source not in catalog.names():
        return []
    # An option that the source does not take has never selected anything.
    declared = catalog.get(new.source).manifest.options
    breadths = {key: option.breadth for key, option in declared.items()} | {"account": None}
    wider = []
    for key, breadth in sorted(breadths.items()):
        has_changed = old.options.get(key) != new.options.get(key)
        if has_changed and not _is_narrower(breadth, old.options.get(key, ""), new.options.get(key, "")):
            wider.append(key)
    old_place = place_of(new.source, old.locator, catalog)
    new_place = place_of(new.source, new.locator, catalog)
    if old_place and old_place != new_place and is_within(old_place, new_place or old_place):
        wider.append("locator")
    return wider


def _is_narrower(breadth: str | None, old: str, new: str) -> bool:
    """Return whether an option's new value selects no more than its old one, going by the `breadth` in its manifest."""
    old_items = _items(old)
    new_items = _items(new)
    match breadth:
        case "include":  # An empty list includes everything.
            return not old_items or (bool(new_items) and new_items <= old_items)
        case "opt_in_include":  # An empty list includes nothing.
            return new_items <= old_items
        case "exclude":
            return new_items >= old_items
        case "since":
            old_start = times.read_instant(old)
            new_start = times.read_instant(new)
            return old_start is None or (new_start is not None and new_start >= old_start)
    return False


def _items(text: str) -> set[str]:
    """Return the items of a list with commas. A glob such as `*.{md,txt}` is one item."""
    return {item.strip() for item in _COMMA_OUTSIDE_BRACES.split(text)} - {""}
