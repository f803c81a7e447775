"""Flags that several commands share."""

import json
import os
import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from memcastle.cli.terminal import usage
from memcastle.model.errors import invalid

Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")]
SourceName = Annotated[str, typer.Argument(metavar="NAME")]
Project = Annotated[Path, typer.Argument(metavar="[FOLDER]")]
NoBuild = Annotated[bool, typer.Option("--no-build", help="Use what was built before.")]
AsComponent = Annotated[bool, typer.Option("--component", help="Build a Python source into a component first.")]
Description = Annotated[str | None, typer.Option(metavar="TEXT", help="What it is for.")]
File = Annotated[str | None, typer.Option(metavar="PATH", help="Read the text from a file; - is standard input.")]

Full = Annotated[bool, typer.Option("--full", help="Ignore the cursor, and look for deletions.")]
Limit = Annotated[int, typer.Option(metavar="N", help="How many. A page holds up to 200, and names its cursor.")]
Cursor = Annotated[
    str | None, typer.Option("--cursor", metavar="CURSOR", help="Go on from where an earlier page ended.")
]
Detach = Annotated[bool, typer.Option("--detach", help="Queue it for the daemon, and do not wait.")]
Priority = Annotated[int, typer.Option(metavar="N", help="With --detach: higher goes first; -100 to 100.")]
CredentialEnv = Annotated[
    str | None, typer.Option(metavar="VAR", help="Read the secret from this variable of the daemon.")
]
CredentialFile = Annotated[str | None, typer.Option(metavar="PATH", help="Read the secret from this file.")]

TAKES_ANY_TEXT = {"ignore_unknown_options": True, "help_option_names": ["--help"]}


def free_text(words: list[str] | None, command: str) -> str:
    """Text may start with a dash. Among other words, though, `--word` is a mistyped flag."""
    words = words or []
    literal = sys.argv[sys.argv.index("--") + 1 :] if "--" in sys.argv else []
    for word in words if len(words) > 1 else ():
        if word.startswith("--") and word[2:3].isalpha() and " " not in word and word not in literal:
            raise usage(f"there is no option {word}", "If it is text, put `--` before it. ", f"memcastle {command}")
    return " ".join(words)


def place_and_options(words: Sequence[str], command: str, *given: str) -> tuple[str | None, dict[str, str]]:
    """Split `[PLACE] [KEY=VALUE]...`. `given` is a place that came earlier."""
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
        raise usage(f"{places[0]!r} and {places[1]!r} are two places", "Name one at a time. ", f"memcastle {command}")
    return places[0] if places else None, options


def pairs(words: Sequence[str] | None, flag: str, command: str) -> dict[str, Any]:
    """A value is JSON if it is a list, a boolean or a quoted text, and else text as it stands."""
    values: dict[str, Any] = {}
    for word in words or ():
        key, is_pair, text = word.partition("=")
        if not is_pair or key in values:
            raise usage(f"{flag} takes KEY=VALUE, with each key once", command=f"memcastle {command}")
        values[key] = text
        with suppress(ValueError, RecursionError):
            if isinstance(value := json.loads(text), list | dict | bool | str):
                values[key] = value
    return values


def credential(env: str | None, file: str | None, oauth: bool, command: str) -> dict[str, str] | None:
    if (env is not None) + (file is not None) + oauth > 1:
        raise usage("give one credential", command=f"memcastle {command}")
    if file is not None:
        return {"type": "file", "path": os.path.abspath(os.path.expanduser(file))}
    return {"type": "env", "name": env} if env is not None else {"type": "oauth"} if oauth else None


Bind = Annotated[str | None, typer.Option(metavar="IP", help="The address to listen on; default 127.0.0.1.")]
Port = Annotated[int | None, typer.Option(metavar="N", min=0, max=65_535, help="Default 8420; 0 takes any.")]
