"""Put off work that modules would do as they are imported, until a command needs its result.

A search imports about fifty dataclasses and a hundred patterns, and uses few of them. Compiling them all would take
longer than the search.
"""

import re
import threading
from collections.abc import Callable
from dataclasses import MISSING, FrozenInstanceError, dataclass, field, fields
from typing import Any, Generic, TypeVar, cast, dataclass_transform

T = TypeVar("T")


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def frozen(declared: type[T]) -> type[T]:
    """Do what `@dataclass(frozen=True, slots=True)` does, without compiling six methods for each class.

    Only `__init__` is compiled, when it is first used. A subclass that adds fields takes the ordinary decorator.
    """
    cls = dataclass(slots=True, init=False, repr=False, eq=False)(declared)
    for name, method in vars(_SharedMethods).items():
        if callable(method) and name not in vars(declared):
            setattr(cls, name, method)
    cls.__init__ = _UncompiledInit(cls)  # type: ignore[method-assign, assignment]
    # Subclasses and pydantic look here to see what kind of dataclass it is.
    options = vars(cls)["__dataclass_params__"]
    options.init = options.repr = options.eq = options.frozen = True
    return cls


class _SharedMethods:
    """The methods of a frozen dataclass, written for any fields."""

    def __repr__(self: Any) -> str:
        shown = [f"{field.name}={getattr(self, field.name)!r}" for field in fields(self) if field.repr]
        return f"{type(self).__qualname__}({', '.join(shown)})"

    def __eq__(self, other: object) -> bool:
        if type(other) is not type(self):
            return NotImplemented
        return _compared_values(self) == _compared_values(other)

    def __hash__(self) -> int:
        return hash(_compared_values(self))

    def __setattr__(self, name: str, value: object) -> None:
        raise FrozenInstanceError(f"cannot assign to field {name!r}")

    def __delattr__(self, name: str) -> None:
        raise FrozenInstanceError(f"cannot delete field {name!r}")

    def __getstate__(self: Any) -> list[object]:
        return [getattr(self, field.name) for field in fields(self)]

    def __setstate__(self: Any, values: list[object]) -> None:
        for declared, value in zip(fields(self), values, strict=True):
            object.__setattr__(self, declared.name, value)


def _compared_values(instance: Any) -> tuple[object, ...]:
    return tuple(getattr(instance, field.name) for field in fields(instance) if field.compare)


class _UncompiledInit:
    """Stands in for a class's `__init__`, and gives way to it at first use."""

    def __init__(self, cls: type[Any]) -> None:
        self._cls = cls

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        init = self._cls.__init__ = _compile_init(self._cls)
        return init.__get__(instance, owner)


class _Factory:
    """The default of a parameter whose field has a `default_factory`."""

    def __repr__(self) -> str:
        return "<factory>"


def _compile_init(cls: type[Any]) -> Any:
    """Return the `__init__` that `dataclass` would write."""
    names: dict[str, Any] = {"_set": object.__setattr__, "_factory": _Factory()}
    positional = ["self"]
    keywords = []
    body = []
    for declared in fields(cls):
        name = parameter = value = declared.name
        if declared.default is not MISSING:
            names[f"_default_{name}"] = declared.default
            parameter = f"{name}=_default_{name}"
        elif declared.default_factory is not MISSING:
            names[f"_make_{name}"] = declared.default_factory
            parameter = f"{name}=_factory"
            value = f"_make_{name}() if {name} is _factory else {name}"
        if declared.kw_only:
            keywords.append(parameter)
        else:
            positional.append(parameter)
        body.append(f"_set(self, {name!r}, {value})")
    if hasattr(cls, "__post_init__"):
        body.append("self.__post_init__()")
    parameters = [*positional, "*", *keywords] if keywords else positional
    exec(f"def __init__({', '.join(parameters)}): {'; '.join(body)}", names)

    init = names["__init__"]
    init.__qualname__ = f"{cls.__qualname__}.__init__"
    init.__annotations__ = {declared.name: declared.type for declared in fields(cls)} | {"return": None}
    return init


def pattern(text: str, flags: int = 0) -> re.Pattern[str]:
    """Do what `re.compile` does, but at first use. The functions of `re` do not take the result: call its methods."""
    return cast("re.Pattern[str]", _UncompiledPattern(text, flags))


class _UncompiledPattern:
    def __init__(self, text: str, flags: int) -> None:
        self._arguments = (text, flags)

    def __getattr__(self, name: str) -> Any:
        """Return a method of the compiled pattern, and keep it, so that later calls go straight to it."""
        if name.startswith("_"):
            raise AttributeError(name)
        value = getattr(re.compile(*self._arguments), name)
        setattr(self, name, value)
        return value


class Once(Generic[T]):
    """Calls a function when its result is first asked for, and gives every thread that same result."""

    def __init__(self, make: Callable[[], T]) -> None:
        self._make = make
        self._made: list[T] = []
        self._lock = threading.Lock()

    def __call__(self) -> T:
        with self._lock:
            if not self._made:
                self._made.append(self._make())
            return self._made[0]
