"""Change the config file in place, keeping its comments, its line ends and its mode."""

import os
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomlkit
from pydantic import ValidationError
from tomlkit.items import Null, Table

from memcastle.config.config import Config
from memcastle.config.load import read_toml
from memcastle.config.settings import Settings
from memcastle.model import limits
from memcastle.model.errors import InvalidInput
from memcastle.model.text import mebibytes
from memcastle.private_files import coded_os_errors, locked, replace_file
from memcastle_registry.tomltext import explain


@dataclass
class Draft:
    text: str


@contextmanager
def drafting(config: Config) -> Iterator[Draft]:
    """The file is replaced whole, and only by one that would load."""
    path = Path(os.path.realpath(config.file))  # It is often a link into a repository of dotfiles.
    with locked(config.folders.state / "config.lock"), coded_os_errors(path):
        exists = path.exists()
        before = read_toml(path, "config::invalid").text if exists else ""
        yield (draft := Draft(before))
        if (text := draft.text) == before:
            return
        try:
            Settings.model_validate(tomllib.loads(text), context=config.folders)
        except ValidationError as error:
            location, cause = explain(error)
            message = f"that would leave {path} invalid: {'.'.join(location)}: {cause}"
            raise InvalidInput("config::invalid", message, "Change that setting first.") from None
        if exists and b"\r\n" in path.read_bytes():
            text = text.replace("\n", "\r\n")
        if len(data := text.encode()) > limits.CONFIG_BYTES:
            message = f"that would make {path} larger than {mebibytes(limits.CONFIG_BYTES)}"
            raise InvalidInput("config::invalid", message, "Remove what you no longer use.")
        replace_file(path, data, path.stat().st_mode & 0o777 if exists else 0o600)


@contextmanager
def editing_config(config: Config) -> Iterator[tomlkit.TOMLDocument]:
    with drafting(config) as draft:
        yield (document := tomlkit.parse(draft.text))
        draft.text = tomlkit.dumps(document)


def list_in(document: tomlkit.TOMLDocument, table: str, key: str) -> Any:
    """A list of strings to change in place. It is made if missing, or if written as one string."""
    if table not in document:
        document[table] = {}
    parent: Any = document[table]
    if not isinstance(present := parent.get(key, ""), str):
        return present
    add_key(parent, key, [part.strip() for part in present.split(",") if part.strip()])
    return parent[key]


def add_key(table: Any, key: str, value: Any) -> None:
    """tomlkit counts the comments above the next table as the end of this one: they must stay last."""
    body = table.value.body if isinstance(table, Table) else []
    closing: list[Any] = []
    while body and body[-1][0] is None and not isinstance(body[-1][1], Null):
        closing.insert(0, body.pop())
    table[key] = value
    body += closing
