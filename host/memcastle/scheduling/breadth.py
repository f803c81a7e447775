"""Whether a change to a miner's options could make it mine more than it did."""

from collections.abc import Mapping

from memcastle.model import times
from memcastle_registry.manifest import Option


def broadened(
    declared: Mapping[str, Option], old: Mapping[str, str], new: Mapping[str, str]
) -> list[str]:
    """The options whose change is not provably narrower."""
    return sorted(
        key
        for key in old.keys() | new.keys()
        if key in declared  # One that the source does not take has never selected anything.
        and old.get(key) != new.get(key)
        and not _is_narrower(declared[key].breadth, old.get(key, ""), new.get(key, ""))
    )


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
    return {item for each in text.split(",") if (item := each.strip())}
