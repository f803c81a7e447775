"""Tables of settings, which are declared by annotations and read by them.

They accept what pydantic would, and word a mistake as it does. Every command reads the settings, and importing
pydantic takes longer than a search.
"""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, ClassVar

from memcastle.config.folders import Folders
from memcastle.model.text import storable
from memcastle_registry.tables import BaseTable, Reader

_TRUE_WORDS = ("1", "on", "t", "true", "y", "yes")
_FALSE_WORDS = ("0", "off", "f", "false", "n", "no")


class ExpandHome:
    """In `Annotated`, says that a text may start with `~` for the home folder."""


class Table(BaseTable):
    """An immutable table of settings. A subclass declares its keys and their defaults as a dataclass does."""

    SECRETS: ClassVar[tuple[str, ...]] = ()
    """The keys whose values may hold a secret, and are never shown."""
    OTHER_SPELLINGS: ClassVar[Mapping[str, str]] = {}
    """A second name by which the file may set a key."""

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.without_secrets()})"

    def values(self) -> dict[str, Any]:
        """Return the value of each key, be it given or the default."""
        return {key: getattr(self, key) for key in self.types()}

    def given(self) -> dict[str, Any]:
        """Return the values that were given, without the defaults."""
        return dict(vars(self))

    def without_secrets(self) -> dict[str, Any]:
        """Return the settings as JSON values, without those that may hold a secret."""
        return {key: _shown(value) for key, value in self.values().items() if key not in self.SECRETS}

    def check(self) -> None:
        """Raise `InvalidValue` if values that are each valid do not go together."""


def is_table(annotation: object) -> bool:
    """Return whether an annotation is a subclass of `Table`."""
    return isinstance(annotation, type) and issubclass(annotation, Table)


def _shown(value: object) -> object:
    match value:
        case Table():
            return value.without_secrets()
        case dict():
            return {key: _shown(item) for key, item in value.items()}
        case list():
            return [_shown(item) for item in value]
        case Path():
            return str(value)
    return value


def read_value(annotation: Any, value: object, folders: Folders) -> Any:
    """Return a value from TOML or from a variable as the annotation describes it, or raise `InvalidValue`."""
    return _SettingsReader(folders).read(annotation, value)


class _SettingsReader(Reader):
    """Converts text to the type of its setting, and leaves unknown keys for `doctor` to report."""

    def __init__(self, folders: Folders) -> None:
        self._folders = folders

    def read_table(self, table_type: type[Table], values: dict[str, object]) -> Table:
        table = table_type(**self.read_keys(table_type, values))
        table.check()
        return table

    def spelling(self, table_type: type[Table], key: str, values: dict[str, object]) -> str:
        return key if key in values else table_type.OTHER_SPELLINGS.get(key, key)

    def read_single(self, annotation: Any, value: object) -> object:
        if annotation is Path:
            return absolute_path(Path(_read_text(value)), self._folders)
        return _SCALAR_READERS[annotation](value)

    def apply(self, rule: object, value: Any) -> object:
        return self._folders.expand(value.strip()) if rule is ExpandHome else super().apply(rule, value)


def absolute_path(path: Path, folders: Folders) -> Path:
    """Return a path with its `~` expanded, or raise `ValueError` unless it is absolute and can be stored."""
    path = Path(folders.expand(str(path)))
    if not path.is_absolute():
        raise ValueError("must be an absolute path")
    if storable(str(path)) != str(path):
        raise ValueError("must be valid UTF-8")
    return path


def _read_text(value: object) -> str:
    if not isinstance(value, str):
        raise ValueError("must be a valid string")
    return value


def _read_boolean(value: object) -> bool:
    word = value.lower() if isinstance(value, str) else None
    if word in _TRUE_WORDS or value == 1:
        return True
    if word in _FALSE_WORDS or value == 0:
        return False
    raise ValueError("must be a valid boolean")


def _read_integer(value: object) -> int:
    if isinstance(value, int) or (isinstance(value, float) and value.is_integer()):
        return int(value)
    digits = isinstance(value, str) and re.fullmatch(r"([-+]?[0-9]+(?:_[0-9]+)*)(?:\.0+)?", value.strip())
    if not digits:
        raise ValueError("must be a valid integer")
    return int(digits[1])


def _read_number(value: object) -> float:
    if isinstance(value, str | int | float):
        try:
            return float(value)
        except (ValueError, OverflowError):
            pass
    raise ValueError("must be a valid number")


_SCALAR_READERS: dict[type, Callable[[object], object]] = {
    str: _read_text,
    bool: _read_boolean,
    int: _read_integer,
    float: _read_number,
}
