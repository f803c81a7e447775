"""Find the project that a folder lies in, and what its `.config/memcastle.toml` says."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from memcastle.config.load import read_toml
from memcastle.model.errors import InvalidInput
from memcastle.model.names import name_from, name_problem

_FILE = Path(".config/memcastle.toml")
_KEYS = {"project": {"name"}, "memcastle": {"wing", "room"}, "mining": set[str]()}


@dataclass(frozen=True, slots=True)
class ProjectScope:
    name: str
    wing: str | None = None
    room: str | None = None


def find_project(folder: Path, home: Path) -> ProjectScope:
    """The nearest project file decides alone. Without one, the project is only a name."""
    for candidate in _upward(folder, home):
        if os.path.isfile(candidate / _FILE):
            return _read(candidate)
    return plain_project(folder, home)


def plain_project(folder: Path, home: Path) -> ProjectScope:
    """Named for the repository that holds the folder, or else for the folder."""
    roots = (each for each in _upward(folder, home) if os.path.lexists(each / ".git"))
    return ProjectScope(name_from(next(roots, folder).name, "root"))


def project_root(folder: Path, home: Path) -> Path | None:
    """The top of the project that a folder lies in. The home folder, and those above it, are none."""
    if Path(os.path.realpath(home)).is_relative_to(folder := Path(os.path.realpath(folder))):
        return None
    marks = (".git", _FILE)
    tops = (each for each in _upward(folder, home) if any(os.path.lexists(each / mark) for mark in marks))
    return next((each for each in tops if each != each.parent), folder)


def project_name(folder: Path, home: Path) -> str:
    try:
        return find_project(folder, home).name
    except InvalidInput:
        return plain_project(folder, home).name


def _upward(folder: Path, home: Path) -> Iterator[Path]:
    """Stops at the top of a repository, and before the home folder."""
    home = Path(os.path.realpath(home))
    for candidate in (folder, *folder.parents):
        if candidate == home:
            return
        yield candidate
        if os.path.lexists(candidate / ".git"):
            return


def _read(root: Path) -> ProjectScope:
    path = root / _FILE
    toml = read_toml(path, "project::invalid")

    def fail(location: tuple[str, ...], cause: str) -> InvalidInput:
        return InvalidInput(
            "project::invalid",
            f"{toml.where(path, location)}: {'.'.join(location)} {cause}",
            "A project file may hold `name` under [project], and `wing` and `room` under [memcastle].",
        )

    found: dict[str, str] = {}
    for table, entries in toml.values.items():
        if table not in _KEYS or not isinstance(entries, dict):
            raise fail((table,), "is not a known table")
        for key, value in entries.items():
            if key not in _KEYS[table]:
                raise fail((table, key), "is not a known key")
            if fault := name_problem(value, "wing") if isinstance(value, str) else "is not text":
                raise fail((table, key), fault)
            found[key] = value
    name = found.get("name") or name_from(root.name, "root")
    return ProjectScope(name, found.get("wing") or found.get("name"), found.get("room"))
