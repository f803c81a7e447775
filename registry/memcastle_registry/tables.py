"""Immutable tables whose keys are declared by annotations, and the reader that checks values against those.

The reader words a mistake as pydantic does. Importing pydantic takes longer than a search, or a mine that finds nothing
changed, so the settings and a source's manifest are read here instead.
"""

from collections.abc import Callable
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self, Union, dataclass_transform, get_args, get_origin

_TYPE_NAMES = {str: "string", bool: "boolean", int: "integer"}


class InvalidValue(Exception):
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

    def __get_pydantic_core_schema__(self, annotation: Any, handler: Any) -> Any:
        """Let pydantic's models use the same annotation."""
        from pydantic_core import core_schema

        return core_schema.no_info_after_validator_function(self.check, handler(annotation))


class Range(NamedTuple):
    """In `Annotated`, the least and the most that a number may be."""

    least: float
    most: float | None = None

    def __get_pydantic_core_schema__(self, annotation: Any, handler: Any) -> Any:
        """Let pydantic's models use the same annotation."""
        bounds = {"ge": self.least} if self.most is None else {"ge": self.least, "le": self.most}
        return {**handler(annotation), **bounds}


@dataclass_transform(kw_only_default=True, frozen_default=True)
class BaseTable:
    """An immutable table. A subclass declares its keys and their defaults as a dataclass does."""

    def __init__(self, **values: Any) -> None:
        vars(self).update(values)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"{type(self).__name__} is immutable")

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and all(getattr(other, key) == getattr(self, key) for key in self.types())

    @classmethod
    @cache
    def types(cls) -> dict[str, Any]:
        """Return the annotation of each key, in the order of their declaration."""
        return {
            key: annotation
            for subclass in reversed(cls.__mro__[:-1])
            for key, annotation in subclass.__annotations__.items()
            if not _is_class_variable(annotation)
        }

    def replace(self, **changes: Any) -> Self:
        """Return a copy with some other values, which are not checked."""
        return type(self)(**vars(self) | changes)


def _is_class_variable(annotation: object) -> bool:
    origin: object = get_origin(annotation)
    return origin is ClassVar


class StrictTable(BaseTable):
    """A table that `Reader` reads: no value is converted to another type, and an unknown key is a mistake."""

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.as_dict()})"

    def as_dict(self) -> dict[str, Any]:
        """Return the value of each key, be it given or the default, with a dict in the place of each table."""
        return {key: _plain(getattr(self, key)) for key in self.types()}

    def check_together(self) -> None:
        """Raise `ValueError` if values that are each valid do not go together."""

    @classmethod
    def __get_pydantic_core_schema__(cls, annotation: Any, handler: Any) -> Any:
        """Describe the table to pydantic, which makes its JSON schema."""
        from memcastle_registry.models import model_of

        return handler.generate_schema(model_of(annotation))


def _plain(value: object) -> object:
    match value:
        case StrictTable():
            return value.as_dict()
        case dict():
            return {key: _plain(item) for key, item in value.items()}
        case list():
            return [_plain(item) for item in value]
    return value


class Reader:
    """Reads values from TOML or JSON strictly. A subclass may read tables and single values in its own way."""

    def read(self, annotation: Any, value: object) -> Any:
        """Return a value as the annotation describes it, or raise `InvalidValue`."""
        try:
            return self._read(annotation, value)
        except ValueError as error:
            raise InvalidValue((), str(error)) from None

    def read_at(self, key: str, annotation: Any, value: object) -> Any:
        """Read the value of one key, and add the key to the location of a mistake."""
        try:
            return self.read(annotation, value)
        except InvalidValue as error:
            raise InvalidValue((key, *error.location), error.cause) from None

    def read_table(self, table_type: Any, values: dict[str, object]) -> BaseTable:
        """Return a table of this type."""
        given = self.read_keys(table_type, values)
        for key in values:
            if key not in given:
                raise InvalidValue((key,), "is not a known key")
        table: StrictTable = table_type(**given)
        table.check_together()
        return table

    def read_keys(self, table_type: type[BaseTable], values: dict[str, object]) -> dict[str, Any]:
        """Return the values of those keys that a table declares."""
        given = {}
        for key, annotation in table_type.types().items():
            spelling = self.spelling(table_type, key, values)
            if spelling in values:
                given[key] = self.read_at(spelling, annotation, values[spelling])
            elif not hasattr(table_type, key):
                raise InvalidValue((key,), "is missing")
        return given

    def spelling(self, table_type: Any, key: str, values: dict[str, object]) -> str:
        """Return the name under which `values` would hold a key."""
        return key

    def read_single(self, annotation: Any, value: object) -> object:
        """Return a value that is neither a list nor a table."""
        if annotation is not Any and type(value) is not annotation:
            raise ValueError(f"must be a valid {_TYPE_NAMES.get(annotation, annotation.__name__)}")
        return value

    def apply(self, rule: object, value: Any) -> object:
        """Return a value of the right type once a rule of its `Annotated` has been applied."""
        if isinstance(rule, After):
            return rule.check(value)
        if isinstance(rule, Range):
            _check_range(value, rule)
        return value

    def _read(self, annotation: Any, value: object) -> Any:
        origin = get_origin(annotation)
        arguments = get_args(annotation)
        if origin is Annotated:
            return self._read_annotated(arguments[0], arguments[1:], value)
        if origin in (Union, UnionType):
            (required,) = (argument for argument in arguments if argument is not NoneType)
            return None if value is None else self._read(required, value)
        if origin is Literal:
            return _read_choice(arguments, value)
        if origin is list:
            if not isinstance(value, list):
                raise ValueError("must be a valid list")
            return [self.read_at(str(number), arguments[0], item) for number, item in enumerate(value)]
        if origin is not dict and not issubclass(annotation, BaseTable):
            return self.read_single(annotation, value)
        if not isinstance(value, dict):
            raise ValueError("must be a table")
        if origin is dict:
            key_type, item_type = arguments
            return {self.read_at(key, key_type, key): self.read_at(key, item_type, item) for key, item in value.items()}
        return self.read_table(annotation, value)

    def _read_annotated(self, annotation: Any, rules: tuple[object, ...], value: object) -> object:
        for rule in rules:
            if isinstance(rule, Before):
                value = rule.change(value)
        value = self._read(annotation, value)
        for rule in rules:
            value = self.apply(rule, value)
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
