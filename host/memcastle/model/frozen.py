"""Frozen dataclasses that cost next to nothing to import, for the modules that every search and hook loads.

`dataclasses` is slow to import, and compiles six methods for each class. Together that took a third of a search.
A class from here is still a dataclass to `dataclasses`, to pydantic and to mypy.
"""

from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, dataclass_transform

T = TypeVar("T")

REQUIRED: Any = object()
"""The default of a field that has none."""
_FIELDS = "__frozen_fields__"


class _Field(NamedTuple):
    """The arguments of `dataclasses.field` that are supported here."""

    default: Any = REQUIRED
    default_factory: Callable[[], Any] | None = None
    kw_only: bool = False
    repr: bool = True
    compare: bool = True


def _replace(instance: Any, /, **changes: Any) -> Any:
    """Return a copy of a dataclass with other values for some fields."""
    cls = type(instance)
    return cls(**{name: getattr(instance, name) for name in field_names(cls)} | changes)


if TYPE_CHECKING:  # mypy checks the arguments only of the originals.
    from dataclasses import field as field
    from dataclasses import replace as replace
else:
    field = _Field
    replace = _replace


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def frozen(cls: type[T]) -> type[T]:
    """Do what `@dataclass(frozen=True)` does. Every annotation is a field, so the class has no `ClassVar`."""
    fields: dict[str, _Field] = dict(getattr(cls, _FIELDS, {}))
    for name in cls.__annotations__:
        fields[name] = _as_field(vars(cls).get(name, REQUIRED))
        if fields[name].default is not REQUIRED:
            setattr(cls, name, fields[name].default)
        elif name in vars(cls):
            delattr(cls, name)

    members = {name: method for name, method in vars(_Methods).items() if callable(method)} | {
        _FIELDS: fields,
        "__match_args__": tuple(name for name in fields if not fields[name].kw_only),
        "__init__": _OnFirstUse(cls, "__init__", _compile_init),
        "__dataclass_fields__": _OnFirstUse(cls, "__dataclass_fields__", lambda cls: _twin(cls).__dataclass_fields__),
        "__dataclass_params__": _OnFirstUse(cls, "__dataclass_params__", lambda cls: _twin(cls).__dataclass_params__),
    }
    for name, member in members.items():
        if name not in vars(cls):
            setattr(cls, name, member)
    return cls


def _as_field(declared: object) -> _Field:
    """Return the field that a value in the body of a class declares."""
    if isinstance(declared, _Field):
        return declared
    if type(declared).__module__ != "dataclasses":
        return _Field(default=declared)
    from dataclasses import MISSING

    arguments = {name: getattr(declared, name) for name in _Field._fields}
    return _Field(**{name: value for name, value in arguments.items() if value is not MISSING})


def field_names(cls: type[Any]) -> list[str]:
    """Return the names of the fields of any dataclass, in order."""
    if _FIELDS in vars(cls):
        return list(getattr(cls, _FIELDS))
    import dataclasses

    return [declared.name for declared in dataclasses.fields(cls)]


class _Methods:
    """The methods of a frozen dataclass, written for any fields."""

    def __repr__(self) -> str:
        shown = [f"{name}={getattr(self, name)!r}" for name, field in getattr(self, _FIELDS).items() if field.repr]
        return f"{type(self).__qualname__}({', '.join(shown)})"

    def __eq__(self, other: object) -> bool:
        if type(other) is not type(self):
            return NotImplemented
        return _compared_values(self) == _compared_values(other)

    def __hash__(self) -> int:
        return hash(_compared_values(self))

    def __replace__(self, /, **changes: Any) -> Any:
        return _replace(self, **changes)

    def __setattr__(self, name: str, value: object) -> None:
        _refuse_if_frozen(self, name, "assign to")
        object.__setattr__(self, name, value)

    def __delattr__(self, name: str) -> None:
        _refuse_if_frozen(self, name, "delete")
        object.__delattr__(self, name)


def _refuse_if_frozen(instance: object, name: str, action: str) -> None:
    """Raise unless the attribute is one that a plain subclass has added."""
    if _FIELDS in vars(type(instance)) or name in getattr(instance, _FIELDS):
        from dataclasses import FrozenInstanceError

        raise FrozenInstanceError(f"cannot {action} field {name!r}")


def _compared_values(instance: object) -> tuple[object, ...]:
    return tuple([getattr(instance, name) for name, field in getattr(instance, _FIELDS).items() if field.compare])


class _OnFirstUse:
    """Stands in for a member of a class, which it makes and puts in its own place when that is first read."""

    def __init__(self, cls: type, name: str, make: Callable[[Any], object]) -> None:
        self._cls = cls
        self._name = name
        self._make = make

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        member = self._make(self._cls)
        setattr(self._cls, self._name, member)
        is_method = callable(member) and instance is not None
        return member.__get__(instance, owner) if is_method else member  # type: ignore[attr-defined]


class _Factory:
    """The default of a parameter whose field has a `default_factory`."""

    def __repr__(self) -> str:
        return "<factory>"


def _compile_init(cls: type) -> Any:
    """Return the `__init__` that `dataclass` would write."""
    names: dict[str, Any] = {"__name__": cls.__module__, "_factory": _Factory()}
    positional = ["self"]
    keywords = []
    values = []
    for name, declared in getattr(cls, _FIELDS).items():
        parameter = value = name
        if declared.default is not REQUIRED:
            names[f"_default_of_{name}"] = declared.default
            parameter = f"{name}=_default_of_{name}"
        elif declared.default_factory:
            names[f"_factory_of_{name}"] = declared.default_factory
            parameter = f"{name}=_factory"
            value = f"_factory_of_{name}() if {name} is _factory else {name}"
        if declared.kw_only:
            keywords.append(parameter)
        else:
            positional.append(parameter)
        values.append(f"{name}={value}")
    body = f"self.__dict__.update({', '.join(values)})"
    if hasattr(cls, "__post_init__"):
        body += "; self.__post_init__()"
    parameters = [*positional, "*", *keywords] if keywords else positional
    exec(f"def __init__({', '.join(parameters)}): {body}", names)

    init = names["__init__"]
    init.__qualname__ = f"{cls.__qualname__}.__init__"
    init.__annotations__ = _annotations(cls) | {"return": None}
    return init


@cache
def _twin(cls: type) -> Any:
    """Return an ordinary dataclass with the same fields."""
    import dataclasses

    annotations = _annotations(cls)
    fields = []
    for name, declared in getattr(cls, _FIELDS).items():
        given = {key: value for key, value in declared._asdict().items() if value is not _Field._field_defaults[key]}
        fields.append((name, annotations[name], dataclasses.field(**given)))
    return dataclasses.make_dataclass(cls.__name__, fields, frozen=True)


def _annotations(cls: type) -> dict[str, Any]:
    """Return the annotation of each field, be it the class's own or inherited."""
    bases = [base for base in reversed(cls.__mro__) if _FIELDS in vars(base)]
    return {name: annotation for base in bases for name, annotation in base.__annotations__.items()}
