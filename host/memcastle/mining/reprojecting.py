"""Settle projects by all that the palace knows of a folder, even if the folder or its transcripts are gone."""

import os
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from memcastle.config.workspaces import Workspace, find_workspace
from memcastle.model.cleaning import Cleaner
from memcastle.model.folder_names import with_slashes
from memcastle.model.moves import FiledWorkspace
from memcastle.palace.backend import Backend
from memcastle.palace.optional import MOVING


class Projects:
    """Finds the projects of working directories. Without `home`, those are on another computer."""

    def __init__(self, palace: Backend, home: Path | None) -> None:
        self._moving = MOVING.find(palace)
        self._home = home

    def workspace(self, folder: str, repository_url: str | None) -> Workspace:
        """Return a folder's project. One that was found while the folder was there is better than a guess."""
        found = find_workspace(folder, repository_url, self._home)
        if found.is_guess and not os.path.isdir(found.folder):
            return replace(found, project=self._remembered.get(found.folder, found.project))
        return found

    def corrections(self, clean: Cleaner) -> dict[FiledWorkspace, str | None]:
        """Return the right project for the transcripts and notes that are in one named for a part of their path."""
        projects = {}
        for filed in self._filed:
            if _is_named_for_its_path(filed):
                found = find_workspace(filed.folder, None, self._home)
                if not found.is_guess and found.project != filed.project:
                    projects[filed] = clean.label(found.project)
        return projects

    def correct(self, clean: Cleaner) -> None:
        """Move what `corrections` lists."""
        projects = self.corrections(clean)
        if self._moving and projects:
            self._moving.change_projects(projects)

    @cached_property
    def _filed(self) -> list[FiledWorkspace]:
        return self._moving.workspaces() if self._moving and self._home else []

    @cached_property
    def _remembered(self) -> dict[str, str]:
        """The project that is filed for each folder, where that is not the folder's own name."""
        projects = {}
        for filed in self._filed:
            folder = with_slashes(filed.folder)
            if filed.project != os.path.basename(folder):
                projects[folder] = filed.project
        return projects


def _is_named_for_its_path(filed: FiledWorkspace) -> bool:
    return filed.project in with_slashes(filed.folder).split("/")
