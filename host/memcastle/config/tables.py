"""Tables of settings, which are declared by annotations and read by them.

They accept what pydantic would, and word a mistake as it does. Every command reads the settings, and importing
pydantic takes longer than a search.
"""

import re
from collections.abc import Callable, Mapping
from copy import copy
from functools import cache
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self, Union, dataclass_transform, get_args, get_origin

from memcastle.config.folders import Folders
from memcastle.model.text import storable

_TRUE_WORDS = ("1", "on", "t", "true", "y", "yes")
_FALSE_WORDS = ("0", "off", "f", "false", "n", "no")


class InvalidSetting(Exception):
    """A value is invalid. `location` holds the keys that lead to it. `cause` leaves it out, as it may be a secret."""

    def __init__(self, location: tuple[str, ...], cause: str) -> None:
        super().__init__(cause)
        self.location = location
        self.cause = cause


class Before(NamedTuple):
    """In `Annotated`, a function that changes a value before its type is checked."""

    change: Callable[[object], object]


class After(NamedTuple):
    """In `Annotated`, a function that returns a value of the right type as it is to be kept, or raises `ValueError`."""

    check: Callable[[Any], object]


class Range(NamedTuple):
    """In `Annotated`, the least and the most that a number may be."""

    least: float
    most: float | None = None


class ExpandHome:
    """In `Annotated`, says that a text may start with `~` for the home folder."""


@dataclass_transform(kw_only_default=True, frozen_default=True)
class Table:
    """An immutable table of settings. A subclass declares its keys and their defaults as a dataclass does."""

    SECRETS: ClassVar[tuple[str, ...]] = ()
    """The keys whose values may hold a secret, and are never shown."""
    OTHER_SPELLINGS: ClassVar[Mapping[str, str]] = {}
    """A second name by which the file may set a key."""

    def __init__(self, **values: Any) -> None:
        vars(self).update(values)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"{type(self).__name__} is immutable")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Table) and type(other) is type(self) and other.values() == self.values()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.without_secrets()})"

    @classmethod
    @cache
    def types(cls) -> dict[str, Any]:
        """Return the annotation of each key, in the order of their declaration."""
        subclasses = reversed(cls.__mro__[: cls.__mro__.index(Table)])
        return {key: annotation for subclass in subclasses for key, annotation in subclass.__annotations__.items()}

    def values(self) -> dict[str, Any]:
        """Return the value of each key, be it given or the default."""
        return {key: getattr(self, key) for key in self.types()}

    def given(self) -> dict[str, Any]:
        """Return the values that were given, without the defaults."""
        return dict(vars(self))

    def replace(self, **changes: Any) -> Self:
        """Return a copy with some other values, which are not checked."""
        changed = copy(self)
        vars(changed).update(changes)
        return changed

    def without_secrets(self) -> dict[str, Any]:
        """Return the settings as JSON values, without those that may hold a secret."""
        return {key: _shown(value) for key, value in self.values().items() if key not in self.SECRETS}

    def check(self) -> None:
        """Raise `InvalidSetting` if values that are each valid do not go together."""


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
    """Return a value from TOML or from a variable as the annotation describes it, or raise `InvalidSetting`."""
    try:
        return _read(annotation, value, folders)
    except ValueError as error:
        raise InvalidSetting((), str(error)) from None


def _read_at(key: str, annotation: Any, value: object, folders: Folders) -> Any:
    """Read the value of one key, and add the key to the location of a mistake."""
    try:
        return read_value(annotation, value, folders)
    except InvalidSetting as error:
        raise InvalidSetting((key, *error.location), error.cause) from None


def _read(annotation: Any, value: object, folders: Folders) -> Any:
    origin = get_origin(annotation)
    arguments = get_args(annotation)
    if origin is Annotated:
        return _read_annotated(arguments[0], arguments[1:], value, folders)
    if origin in (Union, UnionType):
        (required,) = (argument for argument in arguments if argument is not NoneType)
        return None if value is None else _read(required, value, folders)
    if origin is Literal:
        return _read_choice(arguments, value)
    if origin is list:
        if not isinstance(value, list):
            raise ValueError("must be a valid list")
        return [_read_at(str(number), arguments[0], item, folders) for number, item in enumerate(value)]
    if origin is dict:
        if not isinstance(value, dict):
            raise ValueError("must be a table")
        key_type, item_type = arguments
        return {
            _read_at(key, key_type, key, folders): _read_at(key, item_type, item, folders)
            for key, item in value.items()
        }
    if annotation is Path:
        return _read_path(value, folders)
    if is_table(annotation):
        return _read_table(annotation, value, folders)
    return _SCALAR_READERS[annotation](value)


def _read_table(table_type: type[Table], values: object, folders: Folders) -> Table:
    """Read the keys that a table declares. Others are left for `doctor` to report."""
    if not isinstance(values, dict):
        raise ValueError("must be a table")
    given = {}
    for key, annotation in table_type.types().items():
        spelling = key if key in values else table_type.OTHER_SPELLINGS.get(key, key)
        if spelling in values:
            given[key] = _read_at(spelling, annotation, values[spelling], folders)
        elif not hasattr(table_type, key):
            raise InvalidSetting((key,), "is missing")
    table = table_type(**given)
    table.check()
    return table


def _read_annotated(annotation: Any, rules: tuple[object, ...], value: Any, folders: Folders) -> Any:
    for rule in rules:
        if isinstance(rule, Before):
            value = rule.change(value)
    value = _read(annotation, value, folders)
    for rule in rules:
        if isinstance(rule, After):
            value = rule.check(value)
        elif isinstance(rule, Range):
            _check_range(value, rule)
        elif rule is ExpandHome:
            value = folders.expand(value.strip())
    return value


def _check_range(number: float, allowed: Range) -> None:
    # Written with `not`, so that `nan` is refused.
    if allowed.most is not None and not number <= allowed.most:
        raise ValueError(f"must be less than or equal to {allowed.most}")
    if not number >= allowed.least:
        raise ValueError(f"must be greater than or equal to {allowed.least}")


def _read_choice(choices: tuple[str, ...], value: object) -> object:
    if value not in choices:
        *others, last = map(repr, choices)
        raise ValueError(f"must be {', '.join(others)} or {last}")
    return value


def _read_path(value: object, folders: Folders) -> Path:
    return absolute_path(Path(_read_text(value)), folders)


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
