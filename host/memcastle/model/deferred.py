"""Put off work that modules would do as they are imported, until a command needs its result.

A search imports about fifty dataclasses and a hundred patterns, and uses few of them. Compiling them all would take
longer than the search.
"""

import re
import threading
from collections.abc import Callable
from dataclasses import dataclass, field, fields, make_dataclass
from typing import Any, Generic, TypeVar, cast, dataclass_transform

T = TypeVar("T")

# Each method of a frozen dataclass, with the option of `dataclass` that writes it.
_METHODS = {
    "__init__": "init",
    "__repr__": "repr",
    "__eq__": "eq",
    "__hash__": "eq",
    "__setattr__": "frozen",
    "__delattr__": "frozen",
    "__getstate__": "frozen",
    "__setstate__": "frozen",
}


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def frozen(declared: type[T]) -> type[T]:
    """Do what `@dataclass(frozen=True, slots=True)` does, but have each method written when it is first used.

    A subclass that adds fields takes the ordinary decorator.
    """
    cls = dataclass(slots=True, init=False, repr=False, eq=False)(declared)
    for name in _METHODS:
        if name not in vars(declared):
            setattr(cls, name, _UnwrittenMethod(cls, name))
    # Subclasses and pydantic look here to see what kind of dataclass it is.
    for option in _METHODS.values():
        setattr(vars(cls)["__dataclass_params__"], option, True)
    return cls


class _UnwrittenMethod:
    """Stands in for a method. At first use, it gives way to that of an ordinary dataclass of the same fields."""

    def __init__(self, cls: type[Any], name: str) -> None:
        self._cls = cls
        self._name = name

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        cls = self._cls
        option = _METHODS[self._name]
        twin = make_dataclass(
            cls.__name__,
            [(field.name, field.type, field) for field in fields(cls)],
            # Without a docstring, `dataclass` takes long to make one up.
            namespace={name: getattr(cls, name) for name in ("__doc__", "__post_init__") if hasattr(cls, name)},
            init=option == "init",
            repr=option == "repr",
            eq=option == "eq",
            frozen=True,
            slots=True,
        )
        method = vars(twin)[self._name]
        setattr(cls, self._name, method)
        return method.__get__(instance, owner)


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
