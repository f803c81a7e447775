"""Flags that several commands share."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from memcastle.cli.terminal import usage

Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")]
SourceName = Annotated[str, typer.Argument(metavar="NAME")]
Project = Annotated[Path, typer.Argument(metavar="[FOLDER]")]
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
