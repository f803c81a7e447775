"""How far the user believes each source, and what follows from that for a drawer."""

import json
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from memcastle.model.drawers import Drawer
from memcastle.model.frozen import field, frozen
from memcastle.model.serial import Result

Level = Literal["low", "normal", "high"]

RANKS: dict[Level, int] = {"low": -1, "normal": 0, "high": 1}

_SHARE_PER_RANK = 0.08


@frozen
class Preference(Result):
    """How far a drawer is believed, and which setting says so."""

    level: Level = "normal"
    source: str | None = None
    """The source whose settings gave the level, if any did."""
    criterion: str | None = None
    """The criterion of that source that gave it, if one did, such as `state=open`."""

    @property
    def rank(self) -> int:
        """The level as -1, 0 or 1."""
        return RANKS[self.level]

    @property
    def share(self) -> float:
        """The share of its score that a match gains by the level, or loses."""
        return self.rank * _SHARE_PER_RANK

    def to_json(self) -> dict[str, Any]:
        return {key: value for key, value in Result.to_json(self).items() if value}


class Criterion(NamedTuple):
    """A level for the documents that have a certain value in their metadata."""

    path: str
    """A metadata key, with dots between nested keys."""
    equals: str
    """The value. A number or a boolean is spelt as in JSON."""
    level: Level

    def matches(self, metadata: Mapping[str, Any]) -> bool:
        """Return whether the value at the path equals this one, or is a list that holds it, in any letter case."""
        found: Any = metadata
        for key in self.path.split("."):
            if not isinstance(found, Mapping) or key not in found:
                return False
            found = found[key]
        values = found if isinstance(found, list) else [found]
        return any(as_text(value).lower() == self.equals.lower() for value in values)


class SourcePreference(NamedTuple):
    """The settings for one source. A field that is `None` was not set."""

    level: Level | None = None
    criteria: tuple[Criterion, ...] | None = None


@frozen
class Preferences:
    """The levels that the user has given to sources."""

    default: Level | None = None
    """The level of a source that has none of its own. It is `normal` unless set."""
    sources: Mapping[str, SourcePreference] = field(default_factory=dict)

    @property
    def is_set(self) -> bool:
        """Whether anything has a level other than `normal`."""
        return self._levels() != {"normal"}

    @property
    def highest(self) -> Level:
        """The highest level that a drawer can have. It is at least `normal`."""
        return max(self._levels(), key=RANKS.__getitem__)

    @property
    def lowest(self) -> Level:
        """The lowest level that a drawer can have. It is at most `normal`."""
        return min(self._levels(), key=RANKS.__getitem__)

    def of(self, drawer: Drawer) -> Preference:
        """Return how far a drawer is believed.

        One that was written, such as a correction, has the highest level in use, so that no source is put above it.
        """
        origin = drawer.source.origin
        if origin is None:
            return Preference(self.highest)
        matching = [criterion for criterion in self.criteria_of(origin.source) if criterion.matches(origin.metadata)]
        if not matching:
            return self.of_source(origin.source)
        deepest = max(matching, key=lambda criterion: criterion.path.count("."))  # Of equals, the first.
        return Preference(deepest.level, origin.source, f"{deepest.path}={deepest.equals}")

    def of_source(self, source: str) -> Preference:
        """Return how far a source is believed where none of its criteria matches."""
        level = self.sources.get(source, SourcePreference()).level
        return Preference(level, source) if level else Preference(self.default or "normal")

    def criteria_of(self, source: str) -> tuple[Criterion, ...]:
        """Return a source's criteria, in the order in which they were declared."""
        return self.sources.get(source, SourcePreference()).criteria or ()

    def overridden_by(self, other: "Preferences") -> "Preferences":
        """Return these with every field that `other` sets. A list of criteria is one field."""
        sources = dict(self.sources)
        for name, new in other.sources.items():
            old = sources.get(name, SourcePreference())
            criteria = old.criteria if new.criteria is None else new.criteria
            sources[name] = SourcePreference(new.level or old.level, criteria)
        return Preferences(other.default or self.default, sources)

    def _levels(self) -> set[Level]:
        levels: set[Level] = {"normal", self.default or "normal"}
        for source in self.sources.values():
            levels.add(source.level or "normal")
            levels.update(criterion.level for criterion in source.criteria or ())
        return levels


def as_text(value: object) -> str:
    """Return a value of metadata as it is compared: text as it is, and anything else as JSON spells it."""
    return value if isinstance(value, str) else json.dumps(value)
