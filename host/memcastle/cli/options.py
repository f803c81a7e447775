"""Flags that several commands share."""

import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from memcastle.cli.terminal import usage
from memcastle.model.errors import invalid

Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")]
SourceName = Annotated[str, typer.Argument(metavar="NAME")]
Project = Annotated[Path, typer.Argument(metavar="[FOLDER]")]
NoBuild = Annotated[bool, typer.Option("--no-build", help="Use what was built before.")]
AsComponent = Annotated[
    bool, typer.Option("--component", help="Build a Python source into a component first.")
]
Description = Annotated[str | None, typer.Option(metavar="TEXT", help="What it is for.")]
File = Annotated[
    str | None, typer.Option(metavar="PATH", help="Read the text from a file; - is standard input.")
]

TAKES_ANY_TEXT = {"ignore_unknown_options": True, "help_option_names": ["--help"]}


def free_text(words: list[str] | None, command: str) -> str:
    """Text may start with a dash. Among other words, though, `--word` is a mistyped flag."""
    words = words or []
    literal = sys.argv[sys.argv.index("--") + 1 :] if "--" in sys.argv else []
    for word in words if len(words) > 1 else ():
        if (
            word.startswith("--")
            and word[2:3].isalpha()
            and " " not in word
            and word not in literal
        ):
            raise usage(
                f"there is no option {word}",
                "If it is text, put `--` before it. ",
                f"memcastle {command}",
            )
    return " ".join(words)


def place_and_options(
    words: Sequence[str], command: str, *given: str
) -> tuple[str | None, dict[str, str]]:
    """Split `[PLACE] [KEY=VALUE]...`. `given` is a place that came earlier."""
    places = list(given)
    options: dict[str, str] = {}
    for word in words:
        key, is_option, value = word.partition("=")
        if not is_option or not re.fullmatch(r"[a-z][a-z0-9_-]*", key):
            places.append(word)
        elif key in options:
            raise invalid(
                f"the option `{key}` is given twice",
                "Give it once; separate several values with commas.",
            )
        else:
            options[key] = value
    if len(places) > 1:
        raise usage(
            f"{places[0]!r} and {places[1]!r} are two places",
            "Name one at a time. ",
            f"memcastle {command}",
        )
    return places[0] if places else None, options
