"""Read the few settings that a hook needs to inject, without the settings' models.

Importing and building those would be a third of its time, and an agent waits for it at every prompt.
"""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from memcastle.config.files import read_config_file
from memcastle.config.folders import Folders


class PlainSettings(NamedTuple):
    """The folder of a local palace, and `hooks.authors`."""

    palace_path: Path
    authors: str


def read_plain_settings(file: Path | None, palace: Path | None, environ: Mapping[str, str]) -> PlainSettings | None:
    """Return what `load_config` would, if the palace is local and these settings are plainly valid. Else return `None`.

    Mistakes in other settings go unnoticed.
    """
    folders = Folders.of(environ)
    _, toml = read_config_file(file, environ)

    def setting(table_name: str, key: str, default: object) -> object:
        table = toml.values.get(table_name, {})
        if not isinstance(table, dict):
            return False  # No setting takes this.
        return environ.get(f"MEMCASTLE_{table_name}_{key}".upper(), "").strip() or table.get(key, default)

    if palace is None:
        url = setting("store", "url", None)
        path = setting("palace", "path", str(folders.default_palace))
    else:
        url = None
        path = os.path.abspath(folders.expand(str(palace)))
    authors = setting("hooks", "authors", "own")
    if url is not None or authors not in ("own", "everyone") or not isinstance(path, str):
        return None
    path = folders.expand(path)
    return PlainSettings(Path(path), str(authors)) if os.path.isabs(path) else None
