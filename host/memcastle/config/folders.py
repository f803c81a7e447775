"""Where memcastle keeps its own files: the XDG layout, on every system."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self


@dataclass(frozen=True, slots=True)
class Folders:
    home: Path
    config: Path
    data: Path
    state: Path
    cache: Path

    @classmethod
    def of(cls, environ: Mapping[str, str]) -> Self:
        home = Path(environ.get("HOME") or Path.home())

        def own(variable: str, default: str) -> Path:
            value = environ.get(variable, "")
            return (Path(value) if os.path.isabs(value) else home / default) / "memcastle"

        return cls(
            home,
            own("XDG_CONFIG_HOME", ".config"),
            own("XDG_DATA_HOME", ".local/share"),
            own("XDG_STATE_HOME", ".local/state"),
            own("XDG_CACHE_HOME", ".cache"),
        )

    def expand(self, path: str) -> str:
        """Replace a leading `~` with the home folder."""
        return str(self.home) + path[1:] if path == "~" or path.startswith("~/") else path
