"""What a path or a URL alone tells of a repository, for a folder that is gone or on another computer."""

import re
from typing import NamedTuple

from memcastle.model.deferred import pattern

_HOME = r"(?:/home/[^/]+|/Users/[^/]+|/var/home/[^/]+|/root|(?:[A-Za-z]:|/mnt/[a-z])/Users/[^/]+)"
_USUAL_HOME = pattern(_HOME, re.IGNORECASE)

# Where agents and people put worktrees. Each pattern matches the top of one, and the first that matches counts.
_LAYOUTS = [
    pattern(layout + r"(?=/|$)")
    for layout in (
        r".*/\.codex/worktrees/[^/]+/(?P<name>[^/]+)",
        r".*/(?:\.cursor/worktrees|\.windsurf/worktrees|\.claude-worktrees|conductor/workspaces)/(?P<name>[^/]+)/[^/]+",
        r"(?P<checkout>.*?/(?P<name>[^/]+))/(?:\.[\w-]+/worktrees|\.worktrees|\.conductor)/[^/]+",
        r".*/(?!(?:git|my|code|dev|agent|claude|codex)-worktrees/)(?P<name>[^/.][^/]*)[.-]worktrees/[^/]+",
    )
]


class Worktree(NamedTuple):
    """A worktree that is known by its path."""

    top: str
    repository: str | None
    """The repository's name, or `None` if the path does not have it."""


def with_slashes(path: str) -> str:
    """Return a path of any system with forward slashes, and none at its end."""
    is_of_windows = re.match(r"[A-Za-z]:[\\/]|\\\\", path) is not None
    return (path.replace("\\", "/") if is_of_windows else path).rstrip("/")


def is_home(folder: str, home: str) -> bool:
    """Return whether a folder is this user's home, or lies where a home does on any system."""
    return folder == home or _USUAL_HOME.fullmatch(folder) is not None


def worktree_of(path: str, home: str) -> Worktree | None:
    """Return the worktree that a path lies in, if it has a well-known layout."""
    for layout in _LAYOUTS:
        match = layout.match(path)
        if match:
            checkout = match.groupdict().get("checkout")
            is_in_a_tools_folder = checkout is not None and is_home(checkout, home)
            return Worktree(match[0], None if is_in_a_tools_folder else match["name"])
    return None


def repository_name(url: str) -> str | None:
    """Return the name in a repository's URL, such as `kiln` for `git@example.com:ann/kiln.git`."""
    path = re.split(r"[?#]", url.strip())[0].rstrip("/").removesuffix(".git").rstrip("/")
    return re.split(r"[/:\\]", path)[-1] or None
