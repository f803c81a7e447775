"""Find the project that a folder lies in, and what its `.config/memcastle.toml` says."""

import os
from collections.abc import Iterator
from pathlib import Path

from memcastle.config.checkouts import main_checkout
from memcastle.config.files import read_toml
from memcastle.model.errors import InvalidInput
from memcastle.model.frozen import frozen
from memcastle.model.names import name_from, name_problem

_FILE = Path(".config/memcastle.toml")
_KEYS = {"project": {"name"}, "memcastle": {"wing", "room"}, "mining": set[str]()}


@frozen
class ProjectScope:
    """A project's name, and the wing and room that its project file asks for."""

    name: str | None
    """`None` for the home folder, which is no project."""
    wing: str | None = None
    room: str | None = None


def find_project(folder: Path, home: Path) -> ProjectScope:
    """Return the project that `folder` lies in. Raises `InvalidInput` if its project file is invalid.

    The nearest project file decides alone. Without one, the project is only a name.
    """
    return _declared_project(folder, home) or plain_project(folder, home)


def _declared_project(folder: Path, home: Path) -> ProjectScope | None:
    """Return what the nearest project file says. A worktree without one has that of its main checkout."""
    candidates = list(_upward(folder, home))
    if candidates and _is_checkout(candidates[-1]):
        candidates.append(_named_checkout(candidates[-1], home))
    for candidate in candidates:
        if os.path.isfile(os.path.join(candidate, _FILE)):
            return _read(candidate, home)
    return None


def declared_name(folder: Path, home: Path) -> str | None:
    """Return the name of the project whose project file holds for `folder`, if there is a valid one."""
    try:
        project = _declared_project(folder, home)
    except InvalidInput:
        return None
    return project.name if project else None


def plain_project(folder: Path, home: Path) -> ProjectScope:
    """Return a project that is named for the repository that holds `folder`, or else for the folder."""
    if folder == Path(os.path.realpath(home)):
        return ProjectScope(None)
    top = repository_top(folder, home)
    named = _named_checkout(top, home) if top else folder
    return ProjectScope(name_from(named.name, "root"))


def repository_top(folder: Path, home: Path) -> Path | None:
    """Return the top of the checkout or worktree that `folder` lies in, if it lies in one."""
    candidates = list(_upward(folder, home))
    return candidates[-1] if candidates and _is_checkout(candidates[-1]) else None


def _is_checkout(folder: Path) -> bool:
    return os.path.lexists(os.path.join(folder, ".git"))  # A mine asks this often, and `/` is several times slower.


def _named_checkout(top: Path, home: Path) -> Path:
    """Return the folder that gives the checkout at `top` its name: for a worktree, the one that it was made from."""
    main = main_checkout(top)
    return top if main == Path(os.path.realpath(home)) else main


def project_root(folder: Path, home: Path) -> Path | None:
    """Return the top of the project that `folder` lies in, or the folder itself if nothing marks a top.

    The home folder and those above it are no project, and give `None`.
    """
    folder = Path(os.path.realpath(folder))
    if Path(os.path.realpath(home)).is_relative_to(folder):
        return None
    for candidate in _upward(folder, home):
        is_marked = os.path.lexists(candidate / ".git") or os.path.lexists(candidate / _FILE)
        is_file_system_root = candidate == candidate.parent
        if is_marked and not is_file_system_root:
            return candidate
    return folder


def project_name(folder: Path, home: Path) -> str | None:
    """Return the name of the project that `folder` lies in, passing over a project file that is invalid."""
    return declared_name(folder, home) or plain_project(folder, home).name


def _upward(folder: Path, home: Path) -> Iterator[Path]:
    """Yield `folder` and the folders above it. Stop at the top of a repository, and before the home folder."""
    home = Path(os.path.realpath(home))
    for candidate in (folder, *folder.parents):
        if candidate == home:
            return
        yield candidate
        if _is_checkout(candidate):
            return


def _read(root: Path, home: Path) -> ProjectScope:
    """Read and check the project file of the project whose top is `root`."""
    path = root / _FILE
    toml = read_toml(path, "project::invalid")

    def invalid(location: tuple[str, ...], cause: str) -> InvalidInput:
        return InvalidInput(
            "project::invalid",
            f"{toml.where(path, location)}: {'.'.join(location)} {cause}",
            "A project file may hold `name` under [project], and `wing` and `room` under [memcastle].",
        )

    found: dict[str, str] = {}
    for table, entries in toml.values.items():
        if table not in _KEYS or not isinstance(entries, dict):
            raise invalid((table,), "is not a known table")
        for key, value in entries.items():
            if key not in _KEYS[table]:
                raise invalid((table, key), "is not a known key")
            if not isinstance(value, str):
                raise invalid((table, key), "is not text")
            problem = name_problem(value, "wing")
            if problem:
                raise invalid((table, key), problem)
            found[key] = value
    name = found.get("name") or name_from(_named_checkout(root, home).name, "root")
    return ProjectScope(name, wing=found.get("wing") or found.get("name"), room=found.get("room"))
