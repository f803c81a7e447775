"""Which paths a source's `locator` grant stands for, and which no grant may reach."""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from functools import cache

from memcastle.catalog.key_stores import key_stores
from memcastle.config.config import Config
from memcastle.model.errors import InvalidInput, invalid
from memcastle.model.text import storable
from memcastle.sandbox.grants import FileGrants
from memcastle_registry.manifest import DEFAULT_PLACE, Manifest

# These show every process's variables and memory.
_KERNEL_FOLDERS = ("/proc", "/sys")
RELATIVE_TO = {"OPENCODE_DB": "${XDG_DATA_HOME:-~/.local/share}/opencode"}
"""Where a relative path in a variable starts, if its program does not take it from the current folder."""


def canonical(path: str, config: Config) -> str:
    """Return `path` as an absolute path, with links resolved in the part before any `*`."""
    if "\0" in path or storable(path) != path:
        raise invalid(f"the path {path!r} is not valid UTF-8", "Rename it, or name the folder above it.")
    expanded = config.folders.expand(path)
    absolute = os.path.abspath(expanded)
    fixed, star, rest = absolute.partition("*")
    if not star or os.path.lexists(absolute):  # A file's name may really hold a `*`.
        return os.path.realpath(expanded)
    folder, start = os.path.split(fixed)
    return os.path.join(os.path.realpath(folder), start + star + rest)


def protected(config: Config, reader: Manifest | None = None) -> tuple[str, ...]:
    """Return the real paths that no source may read: memcastle's own files, and well-known stores of keys.

    With `reader`, they are those that this source may not read: see `key_stores`.
    """
    paths = [str(path) for path in config.own_paths()]
    paths += [*key_stores(config, reader), *_KERNEL_FOLDERS]
    return tuple(dict.fromkeys(_real_paths(paths)))


def _real_paths(paths: Sequence[str]) -> Iterator[str]:
    """Yield what `os.path.realpath` gives for each path, but resolve a folder that many of them share only once."""
    real_folder = cache(os.path.realpath)
    for path in paths:
        folder, name = os.path.split(path)
        resolved = os.path.join(real_folder(folder), name)
        is_plain = name not in ("", ".", "..") and not os.path.islink(resolved)
        yield resolved if is_plain else os.path.realpath(resolved)


def check_place(locator: str, config: Config, reader: Manifest | None = None) -> str:
    """Return the canonical path of a place that the user named, or raise if it is protected or out of reach."""
    if not locator.strip():
        raise invalid("the path is empty", "Name a folder or a file; `.` is the current folder.")
    path = canonical(locator, config)
    if FileGrants(protected=protected(config, reader)).is_protected(path):
        raise InvalidInput(
            "source::permission_denied",
            f"{path} holds keys or memcastle's own files, so no source may read it",
            "Copy what you want to remember to another folder, and mine that.",
        )
    try:
        os.stat(path)
    except OSError as error:
        cause = "does not exist" if isinstance(error, FileNotFoundError) else f"cannot be read: {error.strerror}"
        raise invalid(f"{path} {cause}", "Check the path.") from None
    return path


def existing(places: Sequence[str], config: Config, reader: Manifest | None = None) -> list[str]:
    """Return the paths that a manifest's places stand for on this machine, without the protected ones."""
    found: list[str] = []
    for pattern in patterns(places, config):
        found.extend(os.path.realpath(path) for path in sorted(glob.glob(pattern)))
    grants = FileGrants(protected=protected(config, reader))
    return [path for path in dict.fromkeys(found) if not grants.is_protected(path)]


def patterns(places: Sequence[str], config: Config) -> Iterator[str]:
    """Yield a glob pattern for each of a manifest's places, with its variable or `~` expanded.

    A place whose variable is not set, and that has no fallback, is left out.
    """
    for place in places:
        parts = re.fullmatch(DEFAULT_PLACE, place)
        assert parts is not None
        variable, fallback, rest = parts.groups()
        if variable:
            root = config.environ.get(variable) or fallback
            if not root:
                continue
            if variable in RELATIVE_TO and not os.path.isabs(root):
                (folder,) = patterns([RELATIVE_TO[variable]], config)
                yield os.path.join(folder, glob.escape(root)) + (rest or "")
                continue
        elif place.startswith("~"):
            root = "~"
        else:
            root = ""
        yield glob.escape(config.folders.expand(root)) + (rest or "")
