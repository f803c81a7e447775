"""Declare a command's arguments and flags without typer, and read a plain command line by that declaration.

Importing typer takes longer than a search. So it is left to give help, to word errors, and to read whatever is unusual.
"""

import re
from collections.abc import Callable, Sequence
from types import NoneType, UnionType
from typing import Any, NamedTuple, get_args

from memcastle.model.frozen import REQUIRED

_DECLARED = "declared_parameters"


class Option:
    """In `Annotated`, makes a parameter a flag. Without `spellings`, it is spelt as the parameter is named."""

    def __init__(
        self, *spellings: str, help: str, metavar: str | None = None, bounds: tuple[int, int] | None = None
    ) -> None:
        self.spellings = spellings
        self.help = help
        self.bounds = bounds
        self.metavar = metavar


class Argument:
    """In `Annotated`, makes a parameter a positional argument."""

    def __init__(self, *, metavar: str) -> None:
        self.metavar = metavar


class Declared(NamedTuple):
    """A parameter of a command's function."""

    name: str
    annotation: Any
    default: Any
    """`REQUIRED` if it has none."""


def declared_by(command: Any) -> list[Declared]:
    """Return a function's parameters, without its `**keywords`. `inspect` would do that, but is slow to import."""
    if hasattr(command, _DECLARED):
        return list(getattr(command, _DECLARED))
    code = command.__code__
    positional = code.co_varnames[: code.co_argcount]
    names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    defaults = dict(zip(reversed(positional), reversed(command.__defaults__ or ()), strict=False))
    defaults |= command.__kwdefaults__ or {}
    return [Declared(name, command.__annotations__[name], defaults.get(name, REQUIRED)) for name in names]


def declare(command: Callable[..., Any], parameters: Sequence[Declared]) -> None:
    """Give a function that takes `**keywords` these parameters."""
    setattr(command, _DECLARED, parameters)


class _Parameter(NamedTuple):
    name: str
    type: Any
    """`bool`, `int`, `str` or `list[str]`."""
    default: Any


class Parameters:
    """The flags of a command's function, and its argument if it has one."""

    def __init__(self, command: Callable[..., None]) -> None:
        self._all: list[_Parameter] = []
        self._argument: _Parameter | None = None
        self._flags: dict[str, _Parameter] = {}
        for declared in declared_by(command):
            annotation, role = get_args(declared.annotation)
            parameter = _Parameter(declared.name, _without_none(annotation), declared.default)
            self._all.append(parameter)
            if isinstance(role, Argument):
                self._argument = parameter
            elif not role.bounds:  # Typer checks those.
                spellings = role.spellings or ["--" + declared.name.replace("_", "-")]
                self._flags |= dict.fromkeys(spellings, parameter)

    @property
    def switches(self) -> set[str]:
        """The flags that take no value."""
        return {spelling for spelling, flag in self._flags.items() if flag.type is bool}

    @property
    def with_values(self) -> set[str]:
        """The flags that take a value."""
        return set(self._flags) - self.switches

    def read(self, words: Sequence[str]) -> dict[str, Any] | None:
        """Return the keywords with which typer would call the function, or `None` unless the words are plain."""
        values = {parameter.name: parameter.default for parameter in self._all}
        positional: list[str] = []
        rest = iter(words)
        for word in rest:
            if word == "--":
                positional += rest
                continue
            if not word.startswith("-"):
                positional.append(word)
                continue
            spelling, has_value, attached = word.partition("=")
            flag = self._flags.get(spelling)
            if flag is None or (has_value and flag.type is bool):
                return None
            if flag.type is bool:
                values[flag.name] = True
                continue
            value = _convert(flag, attached if has_value else next(rest, None), values[flag.name])
            if value is None:
                return None
            values[flag.name] = value

        if positional:
            if self._argument is None or (self._argument.type is str and len(positional) > 1):
                return None
            values[self._argument.name] = positional[0] if self._argument.type is str else positional
        is_complete = REQUIRED not in values.values()
        return values if is_complete else None


def _convert(flag: _Parameter, text: str | None, earlier: Any) -> Any:
    """Return a flag's value once it has been given `text`, or `None` if that is missing or is no plain number."""
    if text is None:
        return None
    if flag.type is int:
        return int(text) if re.fullmatch(r"-?[0-9]{1,18}", text) else None
    if flag.type is str:
        return text
    return [*(earlier or ()), text]


def _without_none(annotation: Any) -> Any:
    if isinstance(annotation, UnionType):
        (annotation,) = set(get_args(annotation)) - {NoneType}
    return annotation
