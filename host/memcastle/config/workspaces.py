"""Find the project of a working directory that a transcript names, which may be gone or on another computer."""

import os
import posixpath
from dataclasses import dataclass
from pathlib import Path

from memcastle.config import checkouts
from memcastle.config.project import declared_name, plain_project, repository_top
from memcastle.model.folder_names import is_home, repository_name, with_slashes, worktree_of
from memcastle.model.names import name_from


@dataclass(frozen=True, slots=True)
class Workspace:
    """A working directory, with its project."""

    folder: str
    project: str | None
    top: str | None
    """The top of its checkout or worktree, as far as that is known."""
    is_guess: bool = False
    """Whether nothing but the folder's own name speaks for `project`."""

    def relative(self, path: str) -> str:
        """Return a path as seen from the top of the repository, or whole if it lies outside."""
        path = with_slashes(path)
        is_absolute = path.startswith(("/", "~")) or path[1:3] == ":/"
        path = posixpath.normpath(path if is_absolute else f"{self.folder}/{path}")
        worktree = worktree_of(path, home="")
        if worktree and self.project and worktree.repository == self.project:
            return path.removeprefix(worktree.top + "/")
        return path.removeprefix(self.top + "/") if self.top else path


def find_workspace(folder: str, repository_url: str | None, home: Path | None = None) -> Workspace:
    """Return a working directory's project. Without `home` it is on another computer, and no file is read.

    The first of these decides: a project file; the repository that the transcript names; the repository that the folder
    lies in; a well-known layout of worktrees; the folder's name. A home folder is no project.
    """
    folder = with_slashes(folder)
    named = repository_name(repository_url or "")
    worktree = worktree_of(folder, str(home))
    top = worktree.top if worktree else None

    if home and folder.startswith("/"):
        real_folder = Path(os.path.realpath(folder))
        checkout = repository_top(real_folder, home)
        project = declared_name(real_folder, home)
        # A clone in a folder of another name keeps that name, as its files and notes do.
        if checkout and not project and (not named or named.lower() in checkouts.remote_names(checkout)):
            project = plain_project(real_folder, home).name
        if checkout and not top:
            inner_path = str(real_folder).removeprefix(str(checkout))
            top = folder.removesuffix(inner_path) if folder.endswith(inner_path) else str(checkout)
        if project:
            return Workspace(folder, project, top or folder)
        if not checkout and worktree and os.path.isdir(worktree.top):
            worktree = top = None  # It only looks like one.

    name = named or (worktree.repository if worktree else None)
    if name:
        return Workspace(folder, name_from(name, "root"), top or _up_to(name, folder))
    if worktree or not folder or is_home(folder, str(home)):
        return Workspace(folder, None, top)
    return Workspace(folder, name_from(posixpath.basename(folder), "root"), folder, is_guess=True)


def _up_to(name: str, folder: str) -> str:
    """Return a folder's path up to its first part of this name, or all of it if it has none."""
    before, found, _ = f"{folder}/".partition(f"/{name}/")
    return f"{before}/{name}" if found else folder
