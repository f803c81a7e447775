"""Read `[preferences]`, `[palace.preferences]` and a palace's `preferences.toml`.

They are checked by hand, since a hook reads them at every prompt and cannot wait for the settings' models.
"""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from memcastle.config.files import read_toml
from memcastle.config.folders import Folders
from memcastle.model import limits
from memcastle.model.errors import InvalidInput
from memcastle.model.preferences import RANKS, Criterion, Level, Preferences, SourcePreference, as_text
from memcastle.model.text import did_you_mean, shorten
from memcastle_registry.tomltext import TomlText

PALACE_FILE = "preferences.toml"

_KEY_CHARS = 200

_Location = tuple[str, ...]


class Layer(NamedTuple):
    """One of the places in which preferences are set."""

    file: Path
    toml: TomlText
    location: _Location
    """The keys that lead to its table."""

    def place_of(self, *keys: str) -> str:
        """Return `file:line` for a key of its table."""
        # A source may be named in any letter case.
        in_lower_case = TomlText(self.toml.text.lower(), self.toml.values)
        return in_lower_case.where(self.file, [key.lower() for key in (*self.location, *keys)])

    def read(self) -> Preferences:
        """Return what it sets, or raise `InvalidInput` that names the line to correct."""
        value: Any = self.toml.values
        for key in self.location:
            value = value[key]
        try:
            return _preferences(value)
        except _Mistake as mistake:
            key = shorten(".".join((*self.location, *mistake.location)), _KEY_CHARS)
            message = f"{self.place_of(*mistake.location)}: {key}: {mistake.cause}"
            raise InvalidInput("config::invalid", message, f"{mistake.hint}Correct that line, or remove it.") from None


def read_preferences(file: Path, toml: TomlText, palace: Path, folders: Folders) -> Preferences:
    """Return the merged preferences for the palace in a folder. `file` and `toml` are the config file's."""
    merged = Preferences()
    for layer in find_layers(file, toml, palace, folders):
        merged = merged.overridden_by(layer.read())
    return merged


def find_layers(file: Path, toml: TomlText, palace: Path, folders: Folders) -> list[Layer]:
    """Return the places that set preferences for the palace in a folder. Each overrides those before it."""
    layers = []
    if "preferences" in toml.values:
        layers.append(Layer(file, toml, ("preferences",)))
    table = toml.values.get("palace")
    if isinstance(table, dict) and "preferences" in table:
        # `--palace` may have chosen another palace than the one that the table is about.
        named = folders.expand(str(table.get("path", palace)))
        if os.path.realpath(named) == os.path.realpath(palace):
            layers.append(Layer(file, toml, ("palace", "preferences")))
    own_file = palace / PALACE_FILE
    if os.path.lexists(own_file):
        own = read_toml(own_file, "config::invalid")
        has_heading = list(own.values) == ["preferences"]  # As when it was copied from the config file.
        layers.append(Layer(own_file, own, ("preferences",) if has_heading else ()))
    return layers


class _Mistake(Exception):
    """A key has a value that it cannot have."""

    def __init__(self, location: _Location, cause: str, hint: str = "") -> None:
        self.location = location
        self.cause = cause
        self.hint = hint


def _preferences(value: object) -> Preferences:
    table = _table(value, (), ["default", "sources"])
    sources: dict[str, SourcePreference] = {}
    for typed, settings in _table(table.get("sources", {}), ("sources",)).items():
        name = typed.strip().lower()
        if name in sources:
            raise _Mistake(("sources", typed), "names a source for the second time")
        sources[name] = _source(settings, ("sources", typed))
    default = _level(table["default"], ("default",)) if "default" in table else None
    return Preferences(default, sources)


def _source(value: object, at: _Location) -> SourcePreference:
    if isinstance(value, str):
        return SourcePreference(_level(value, at))
    table = _table(value, at, ["level", "criteria"])
    level = _level(table["level"], (*at, "level")) if "level" in table else None
    criteria = _criteria(table["criteria"], (*at, "criteria")) if "criteria" in table else None
    return SourcePreference(level, criteria)


def _criteria(value: object, at: _Location) -> tuple[Criterion, ...]:
    if not isinstance(value, list):
        raise _Mistake(at, 'must be a list, such as [{ path = "state", equals = "open", level = "high" }]')
    if len(value) > limits.FILTERS:
        raise _Mistake(at, f"has more than {limits.FILTERS} entries")
    return tuple(_criterion(entry, (*at, str(number))) for number, entry in enumerate(value))


def _criterion(value: object, at: _Location) -> Criterion:
    table = _table(value, at, Criterion._fields)
    for key in Criterion._fields:
        if key not in table:
            raise _Mistake((*at, key), "is missing")
    path = table["path"]
    if not isinstance(path, str) or "" in path.strip().split("."):
        raise _Mistake((*at, "path"), "must be a metadata key, with dots between nested keys")
    if not isinstance(table["equals"], str | int | float):
        raise _Mistake((*at, "equals"), "must be one text in quotes, one number, true or false")
    return Criterion(path.strip(), as_text(table["equals"]), _level(table["level"], (*at, "level")))


def _level(value: object, at: _Location) -> Level:
    for level in RANKS:
        if isinstance(value, str) and value.strip().lower() == level:
            return level
    raise _Mistake(at, 'must be "low", "normal" or "high"')


def _table(value: object, at: _Location, keys: Sequence[str] | None = None) -> dict[str, Any]:
    """Return a value that is a table and, if `keys` are given, has no others."""
    if not isinstance(value, dict):
        raise _Mistake(at, "must be a table")
    for key in value:
        if keys is not None and key not in keys:
            cause = f"is not a known key (the keys are {', '.join(keys)})"
            raise _Mistake((*at, key), cause, did_you_mean(key, keys))
    return value
