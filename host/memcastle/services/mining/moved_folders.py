"""Find the mined folders that have vanished, and notice when one turns up at another path."""

import os
import shlex
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from memcastle.model.filing import Filer
from memcastle.model.identities import MinedSource
from memcastle.palace.backend import Backend

_SAMPLED_FILES = 50


class FiledFolder(NamedTuple):
    """A folder whose files are filed by their paths."""

    mined: MinedSource
    path: str
    states: dict[str, str]
    """The source's notes on some of its files, by their paths from the folder on."""

    def has_its_names_at(self, folder: str) -> bool:
        """Return whether this folder has files by the names of most of its own."""
        found = sum(os.path.lexists(os.path.join(folder, path)) for path in self.states)
        return 2 * found > len(self.states)

    def is_now_at(self, folder: str) -> bool:
        """Return whether this folder seems to be it: by the names of its files and, if noted, the size of one."""
        if not self.has_its_names_at(folder):
            return False
        for path, state in self.states.items():
            with suppress(OSError):
                if not state or str(os.path.getsize(os.path.join(folder, path))) in state.split():
                    return True
        return False

    def move_command(self, new: str) -> str:
        """Return the command that tells the palace where it is now."""
        return shlex.join(["memcastle", "move", self.path, new])


def filed_folder(palace: Backend, mined: MinedSource, path: str, machine: str) -> FiledFolder | None:
    """Return a sample of what a source has filed under a path. One whose ids are not paths has none."""
    prefix = path + "/"
    records = palace.documents.scan(_reader(mined, machine), prefix, None, _SAMPLED_FILES)
    states = {record.id.removeprefix(prefix): record.state for record in records}
    return FiledFolder(mined, path, states) if states else None


def is_filed(palace: Backend, mined: MinedSource, paths: list[str], machine: str) -> bool:
    """Return whether a source has filed any of these files."""
    return bool(palace.documents.lookup(_reader(mined, machine), paths))


def vanished_folders(palace: Backend) -> Iterator[FiledFolder]:
    """Yield the folders of this machine that are gone, or have become links.

    A palace that is not shared may also hold folders that came in an export from another machine.
    """
    machine = palace.machine()
    for mined in palace.runs.sources():
        if not mined.machine or not mined.documents or not mined.locator.startswith("/"):
            continue
        is_elsewhere = not _is_in_place(mined.locator) if mined.machine == machine else not palace.is_shared
        folder = filed_folder(palace, mined, mined.locator, mined.machine) if is_elsewhere else None
        if folder:
            yield folder


def _is_in_place(path: str) -> bool:
    return os.path.exists(path) and os.path.realpath(path) == path


def _reader(mined: MinedSource, machine: str) -> Filer:
    """Return a filer with which to look up the files of a machine, and their states."""
    return Filer(mined.id, mined.source, machine, "", "", False, mined.locator, has_lasting_state=True)
