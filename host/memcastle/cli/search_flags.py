"""The flags of a search, made from the fields of `SearchRequest`."""

from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any

from memcastle.cli.parameters import Declared, Option, declare, declared_by
from memcastle.search.filters import When, read_where
from memcastle.search.request import PARAMETERS, Parameter

_TEXTS = Sequence[str]
_PAIRS = Mapping[str, object] | None


def with_search_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Put a flag for each search parameter in place of a command's `**flags`."""
    return _with_flags(command, [parameter for parameter in PARAMETERS if parameter.name != "query"])


def with_filter_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Do the same for only the parameters that say which drawers to consider."""
    return _with_flags(command, [parameter for parameter in PARAMETERS if parameter.about.role != "option"])


def _with_flags(command: Callable[..., None], flags: Sequence[Parameter]) -> Callable[..., None]:
    declare(command, [*declared_by(command), *map(_flag, flags)])
    return command


def search_keywords(flags: Mapping[str, Any]) -> dict[str, Any]:
    """Return the flags that were given as arguments of `Castle.search`."""
    keywords = {name: value for name, value in flags.items() if value is not None}
    for parameter in PARAMETERS:
        if parameter.type == _PAIRS and parameter.name in keywords:
            keywords[parameter.name] = read_where(keywords[parameter.name])
    return keywords


def _flag(parameter: Parameter) -> Declared:
    """Return a search parameter as the keyword parameter that declares its flag."""
    name, type, about, default = parameter
    help = about.help
    if type in (_TEXTS, _PAIRS):
        type = list[str] | None
        default = None
        help += " May be repeated."
    elif type == When:
        type = str | None
    spelling = about.flag or "--" + name.replace("_", "-")
    option = Option(spelling, metavar=None if type is bool else about.metavar, help=help)
    return Declared(name, Annotated[type, option], default)
