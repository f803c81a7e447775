"""Declare the flags that several commands share, and parse the words that typer leaves as they are."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from memcastle.cli.parameters import Argument, Option
from memcastle.cli.terminal import usage

Yes = Annotated[bool, Option("--yes", "-y", help="Do not ask.")]
SourceName = Annotated[str, Argument(metavar="NAME")]
Project = Annotated[Path, Argument(metavar="[FOLDER]")]
NoBuild = Annotated[bool, Option("--no-build", help="Use what was built before.")]
AsComponent = Annotated[bool, Option("--component", help="Build a Python source into a component first.")]
Description = Annotated[str | None, Option(metavar="TEXT", help="What it is for.")]
File = Annotated[str | None, Option(metavar="PATH", help="Read the text from a file; - is standard input.")]
Reason = Annotated[str | None, Option(metavar="TEXT", help="Why. History keeps it.")]
Agent = Annotated[str | None, Option(metavar="NAME", help="The agent that does this, if you are one.")]

Full = Annotated[bool, Option("--full", help="Ignore the cursor, and look for deletions.")]
Limit = Annotated[int, Option(metavar="N", help="How many. A page holds up to 200, and names its cursor.")]
Cursor = Annotated[str | None, Option("--cursor", metavar="CURSOR", help="Go on from where an earlier page ended.")]
Detach = Annotated[bool, Option("--detach", help="Queue it for the daemon, and do not wait.")]
Priority = Annotated[int, Option(metavar="N", help="With --detach: higher goes first; -100 to 100.")]
CredentialEnv = Annotated[str | None, Option(metavar="VAR", help="Read the secret from this variable of the daemon.")]
CredentialFile = Annotated[str | None, Option(metavar="PATH", help="Read the secret from this file.")]
Bind = Annotated[str | None, Option(metavar="IP", help="The address to listen on; default 127.0.0.1.")]
Port = Annotated[int | None, Option(metavar="N", bounds=(0, 65_535), help="Default 8420; 0 takes any.")]


def parse_pairs(words: Sequence[str] | None, flag: str, command: str) -> dict[str, Any]:
    """Return the values of a repeated `KEY=VALUE` flag, by key.

    A value is read as JSON if it is a list, an object, a boolean or a quoted text. Any other is text as it stands.
    """
    values: dict[str, Any] = {}
    for word in words or ():
        key, is_pair, text = word.partition("=")
        if not is_pair or key in values:
            raise usage(f"{flag} takes KEY=VALUE, with each key once", command=f"memcastle {command}")
        values[key] = _json_or_text(text)
    return values


def _json_or_text(text: str) -> Any:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return text
    return value if isinstance(value, list | dict | bool | str) else text


def parse_credential(*, env: str | None, file: str | None, oauth: bool = False, command: str) -> dict[str, str] | None:
    """Return the credential that the `--credential-…` flags name, as the config holds it, or `None` without them."""
    given = [env is not None, file is not None, oauth]
    if given.count(True) > 1:
        raise usage("give one credential", command=f"memcastle {command}")
    if file is not None:
        return {"type": "file", "path": os.path.abspath(os.path.expanduser(file))}
    if env is not None:
        return {"type": "env", "name": env}
    if oauth:
        return {"type": "oauth"}
    return None
