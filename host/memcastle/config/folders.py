"""Where memcastle keeps its own files: the XDG layout, on every system."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Self

from memcastle.model.frozen import frozen


@frozen
class Folders:
    """The user's home folder, and memcastle's own folder under each of the XDG base folders."""

    home: Path
    config: Path
    data: Path
    state: Path
    cache: Path

    @classmethod
    def of(cls, environ: Mapping[str, str]) -> Self:
        """Return the folders that `environ` names. As XDG says, a variable with a relative path is ignored."""
        home = Path(environ.get("HOME") or Path.home())

        def own_folder(variable: str, default: str) -> Path:
            value = environ.get(variable, "")
            base = Path(value) if os.path.isabs(value) else home / default
            return base / "memcastle"

        return cls(
            home=home,
            config=own_folder("XDG_CONFIG_HOME", ".config"),
            data=own_folder("XDG_DATA_HOME", ".local/share"),
            state=own_folder("XDG_STATE_HOME", ".local/state"),
            cache=own_folder("XDG_CACHE_HOME", ".cache"),
        )

    @property
    def default_palace(self) -> Path:
        """The palace's folder, unless the user names another."""
        return self.data / "default"

    def expand(self, path: str) -> str:
        """Replace a leading `~` with the home folder."""
        if path == "~" or path.startswith("~/"):
            return str(self.home) + path.removeprefix("~")
        return path
