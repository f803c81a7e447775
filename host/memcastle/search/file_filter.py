"""Work out the names under which the palace may know a file that a user has typed."""

import os
import posixpath
import re
from pathlib import Path

from memcastle.config.project import repository_top
from memcastle.config.workspaces import find_workspace
from memcastle.model import limits
from memcastle.model.errors import invalid
from memcastle.model.folder_names import with_slashes
from memcastle.model.queries import FileNames
from memcastle.model.text import storable

_LINE_NUMBER = re.compile(r"(?<=.):\d+(?::\d+)?$")  # As hits and compilers add it.
_DRIVE = re.compile(r"[A-Za-z]:/")
_LEADING_STEPS = re.compile(r"^(?:\.\./)+")


def file_names(typed: str, folder: Path | None, home: Path) -> FileNames:
    """Return the names of a file. `folder` is where the user is working, if that is known.

    An absolute path names one file of one project, in any of its worktrees. So does a path that starts with `./` or
    `../`, from within a repository. Any other names every file whose path ends that way.
    """
    if storable(typed) != typed:
        raise invalid("a filter is not valid UTF-8", "Type it again.")
    path = with_slashes(_LINE_NUMBER.sub("", typed.strip())).replace("\\", "/")
    if path in ("", ".") or len(path) > limits.ID_CHARS:
        raise invalid("the file's path is empty or too long", "Give a path such as src/engine.py.")
    if path.startswith("~/"):
        path = f"{home}{path[1:]}"
    elif path.startswith(("./", "../")) and folder and repository_top(folder, home):
        path = f"{folder}/{path}"
    path = posixpath.normpath(path)
    if not path.startswith("/") and not _DRIVE.match(path):
        return FileNames(_LEADING_STEPS.sub("", path))
    return FileNames(path, tuple(sorted(_in_projects(path, home))))


def _in_projects(path: str, home: Path) -> set[str]:
    """Return an absolute path as `project/path in the repository`, for each project that it may lie in."""
    # The checkout may be gone, or on another computer, so any folder on the way may have been the project's.
    steps = path.lstrip("/").split("/")
    names = {"/".join(steps[start:]) for start in range(len(steps) - 1)}
    for spelling in {path, os.path.realpath(path)} if path.startswith("/") else {path}:
        workspace = find_workspace(posixpath.dirname(spelling), None, home)
        if workspace.project:
            names.add(f"{workspace.project}/{workspace.relative(spelling)}")
    return names
