"""Read the words in which a user types a run: a source, a place and options."""

import os
import re
from collections.abc import Sequence

from memcastle.catalog.entries import DEFAULT_SOURCE
from memcastle.model.errors import InvalidInput, NotFound, invalid
from memcastle.model.text import did_you_mean

_LOOKS_LIKE_PATH = re.compile(r"^[.~]|[/A-Z]")


def parse_source_words(
    words: Sequence[str], sources: Sequence[str], command: str
) -> tuple[str, str | None, dict[str, str]]:
    """Split `(PATH | SOURCE [PLACE]) [KEY=VALUE]...` into the source, the locator and the options.

    A first word that names none of `sources` is a path for the default source, if it looks like one or exists.
    """
    first, *rest = words
    if first in sources:
        locator, options = place_and_options(rest, command)
        return first, locator, options
    if _LOOKS_LIKE_PATH.search(first) or os.path.exists(first):
        locator, options = place_and_options(rest, command, first)
        return DEFAULT_SOURCE, locator, options
    raise NotFound(
        "source::not_found",
        f"{first!r} is neither a source nor a folder",
        f"{did_you_mean(first, sources)}The sources are: {', '.join(sources)}.",
    )


def place_and_options(words: Sequence[str], command: str, *given: str) -> tuple[str | None, dict[str, str]]:
    """Split `[PLACE] [KEY=VALUE]...` into the place, if any, and the options. `given` is a place that came earlier."""
    places = list(given)
    options: dict[str, str] = {}
    for word in words:
        key, is_option, value = word.partition("=")
        if not is_option or not re.fullmatch(r"[a-z][a-z0-9_-]*", key):
            places.append(word)
        elif key in options:
            raise invalid(f"the option `{key}` is given twice", "Give it once; separate several values with commas.")
        else:
            options[key] = value
    if len(places) > 1:
        help = f"Name one at a time. See `memcastle {command} --help`."
        raise InvalidInput("cli::usage", f"{places[0]!r} and {places[1]!r} are two places", help)
    place = places[0] if places else None
    return place, options
