"""Take the flags that every command has out of a command line. `__main__` reads it before the slow imports."""

from collections.abc import Sequence
from typing import NamedTuple

VALUE_FLAGS = ("--config", "--palace", "--mode")
_VERBOSITY = {"-v": 1, "--verbose": 1, "-vv": 2}
SWITCHES = ("--json", *_VERBOSITY)


class CommandLine(NamedTuple):
    """A command line, with the global flags apart."""

    words: list[str]
    """The command's name, and then its own arguments and flags."""
    json: bool
    verbosity: int
    values: dict[str, str]
    """The value of each flag that takes one, by its name without the dashes. A value that was left out is empty."""


def split_global_flags(arguments: Sequence[str]) -> CommandLine:
    """Find the global flags, which may stand anywhere before a `--`."""
    words = []
    json = False
    verbosity = 0
    values = {}
    rest = iter(arguments)
    for word in rest:
        flag, has_value, value = word.partition("=")
        if word == "--":
            words += [word, *rest]
        elif word == "--json":
            json = True
        elif word in _VERBOSITY:
            verbosity += _VERBOSITY[word]
        elif flag in VALUE_FLAGS:
            values[flag.removeprefix("--")] = value if has_value else next(rest, "")
        else:
            words.append(word)
    return CommandLine(words, json, verbosity, values)
