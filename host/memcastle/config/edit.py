"""Change the config file in place, keeping its comments, its line ends and its mode."""

import os
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.items import Null, Table

from memcastle.config.config import Config
from memcastle.config.files import read_toml
from memcastle.config.settings import Settings
from memcastle.config.tables import read_value
from memcastle.model import limits
from memcastle.model.errors import InvalidInput
from memcastle.model.text import mebibytes
from memcastle.private_files import coded_os_errors, locked, replace_file
from memcastle_registry.tables import InvalidValue


@dataclass
class Draft:
    """The text of the config file while it is being edited, with `\\n` for its line ends."""

    text: str


@contextmanager
def editing_text(config: Config) -> Iterator[Draft]:
    """Yield the file's text to edit, and save it after the block if it has changed.

    The file is replaced whole, and only by one that would load. Other edits wait until then.
    """
    path = Path(os.path.realpath(config.file))  # It is often a link into a repository of dotfiles.
    with locked(config.folders.state / "config.lock"), coded_os_errors(path):
        exists = path.exists()
        before = read_toml(path, "config::invalid").text if exists else ""
        draft = Draft(before)
        yield draft
        text = draft.text
        if text == before:
            return
        _check_settings(text, path, config)
        if exists and b"\r\n" in path.read_bytes():
            text = text.replace("\n", "\r\n")
        data = text.encode()
        if len(data) > limits.CONFIG_BYTES:
            message = f"that would make {path} larger than {mebibytes(limits.CONFIG_BYTES)}"
            raise InvalidInput("config::invalid", message, "Remove what you no longer use.")
        mode = path.stat().st_mode & 0o777 if exists else 0o600
        replace_file(path, data, mode)


def _check_settings(text: str, path: Path, config: Config) -> None:
    try:
        read_value(Settings, tomllib.loads(text), config.folders)
    except InvalidValue as error:
        message = f"that would leave {path} invalid: {'.'.join(error.location)}: {error.cause}"
        raise InvalidInput("config::invalid", message, "Change that setting first.") from None


@contextmanager
def editing_config(config: Config) -> Iterator[tomlkit.TOMLDocument]:
    """Yield the file as a TOML document to edit, and save it as `editing_text` does."""
    with editing_text(config) as draft:
        document = tomlkit.parse(draft.text)
        yield document
        draft.text = tomlkit.dumps(document)


def list_in(document: tomlkit.TOMLDocument, table: str, key: str) -> Any:
    """Return the list of strings under `key` in `table`, to change in place.

    It is made if it is missing, or if it is written as one string with commas.
    """
    if table not in document:
        document[table] = {}
    parent: Any = document[table]
    present = parent.get(key, "")
    if not isinstance(present, str):
        return present
    add_key(parent, key, [part.strip() for part in present.split(",") if part.strip()])
    return parent[key]


def add_key(table: Any, key: str, value: Any) -> None:
    """Add a key to a table, before the comments and blank lines that end it.

    tomlkit counts the comments above the next table as the end of this one, so they must stay last.
    """
    body = table.value.body if isinstance(table, Table) else []
    trailing: list[Any] = []
    while body:
        last_key, last_item = body[-1]
        # Comments and blank lines have no key. Nor has a `Null`, which keeps the place of a deleted key.
        if last_key is not None or isinstance(last_item, Null):
            break
        trailing.insert(0, body.pop())
    table[key] = value
    body.extend(trailing)
