"""Read what git keeps in a checkout about its repository, without running git."""

import os
import re
from pathlib import Path

from memcastle.model import limits
from memcastle.model.deferred import pattern
from memcastle.model.folder_names import repository_name

_REMOTE_URL = pattern(r"^\s*url\s*=\s*(\S+)", re.MULTILINE)


def main_checkout(top: Path) -> Path:
    """Return the checkout that the worktree at `top` was made from, or `top` itself if it is no worktree.

    For a bare repository, that is its folder without `.git`, which need not exist.
    """
    common = _common_folder(top)
    if not common or common == top / ".git":
        return top
    if common.name.startswith("."):  # `.git`, or a bare repository's `.bare`.
        return common.parent
    return common.with_name(common.name.removesuffix(".git"))


def remote_names(top: Path) -> set[str]:
    """Return the names, in lower case, of the repositories that the checkout at `top` fetches from."""
    common = _common_folder(top)
    urls = _REMOTE_URL.findall(_read(common / "config")) if common else []
    return {name.lower() for name in map(repository_name, urls) if name}


def _common_folder(top: Path) -> Path | None:
    """Return the git folder that all worktrees of a checkout share, or `None` for a submodule."""
    pointer = _read(top / ".git")
    if not pointer.startswith("gitdir:"):
        return top / ".git"
    own_folder = Path(os.path.normpath(top / pointer.removeprefix("gitdir:").strip()))
    return own_folder.parent.parent if own_folder.parent.name == "worktrees" else None


def _read(path: Path) -> str:
    """Return the start of a small file, or nothing if it is not a regular file that can be read."""
    if not os.path.isfile(path):
        return ""
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            return file.read(limits.CONFIG_BYTES).replace("\0", "")
    except OSError:
        return ""
