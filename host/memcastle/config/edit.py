"""Change the config file in place, keeping its comments, its line ends and its mode."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import tomlkit
from pydantic import ValidationError
from tomlkit.items import Table

from memcastle.config.load import read_toml
from memcastle.config.settings import Config, Settings
from memcastle.model.errors import InvalidInput
from memcastle.private_files import locked, replace_file, reporting
from memcastle_registry.tomltext import explain


@contextmanager
def editing_config(config: Config) -> Iterator[tomlkit.TOMLDocument]:
    """The file is replaced whole, and only by one that would load."""
    path = Path(os.path.realpath(config.file))  # It is often a link into a repository of dotfiles.
    with locked(config.folders.state / "config.lock"), reporting(path):
        exists = path.exists()
        before = read_toml(path, "config::invalid").text if exists else ""
        yield (document := tomlkit.parse(before))
        try:
            Settings.model_validate(document.unwrap(), context=config.folders)
        except ValidationError as error:
            location, cause = explain(error)
            message = f"that would leave {path} invalid: {'.'.join(location)}: {cause}"
            raise InvalidInput("config::invalid", message, "Change that setting first.") from None
        if (text := tomlkit.dumps(document)) != before:
            if exists and b"\r\n" in path.read_bytes():
                text = text.replace("\n", "\r\n")
            replace_file(path, text.encode(), path.stat().st_mode & 0o777 if exists else 0o600)


def list_in(document: tomlkit.TOMLDocument, table: str, key: str) -> Any:
    """A list of strings to change in place. It is made if missing, or if written as one string."""
    if table not in document:
        document[table] = {}
    parent: Any = document[table]
    if not isinstance(present := parent.get(key, ""), str):
        return present
    # tomlkit counts the comments above the next table as the end of this one: they must stay last.
    body = parent.value.body if isinstance(parent, Table) else []
    closing: list[Any] = []
    while body and body[-1][0] is None:
        closing.insert(0, body.pop())
    parent[key] = [part.strip() for part in present.split(",") if part.strip()]
    body += closing
    return parent[key]
