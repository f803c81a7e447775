"""Move transcripts whose project was only guessed to the right one, even if their files are gone."""

from pathlib import Path

from memcastle.config.workspaces import find_workspace
from memcastle.model.cleaning import Cleaner
from memcastle.model.filing import Filer
from memcastle.palace.backend import Backend
from memcastle.palace.optional import MOVING
from memcastle_sdk.conversations import project_of


def correct_projects(palace: Backend, filer: Filer, default_room: str, home: Path | None, clean: Cleaner) -> None:
    """Find the project anew for each working directory whose transcripts are in the one that its name suggests."""
    moving = MOVING.find(palace)
    if moving is None:
        return
    projects = {}
    for filed in moving.workspaces(filer):
        if filed.project == project_of(filed.folder):
            found = find_workspace(filed.folder, None, home)
            if not found.is_guess and found.project != filed.project:
                projects[filed] = clean.label(found.project)
    if projects:
        moving.change_projects(filer, projects, default_room)
