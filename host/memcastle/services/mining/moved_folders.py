"""Find the mined folders that have vanished, and notice when one turns up at another path."""

import os
import shlex
from collections.abc import Iterator
from typing import NamedTuple

from memcastle.model.filing import Filer
from memcastle.model.identities import MinedSource
from memcastle.palace.backend import Backend

_SAMPLED_FILES = 50


class VanishedFolder(NamedTuple):
    """A folder whose files are filed by their paths, and which is not here."""

    mined: MinedSource
    sample: list[str]
    """The paths of some of its files, from the folder on."""

    def is_now_at(self, folder: str) -> bool:
        """Return whether most of its files lie in this folder."""
        found = sum(os.path.lexists(os.path.join(folder, path)) for path in self.sample)
        return 2 * found > len(self.sample)

    def move_command(self, new: str) -> str:
        """Return the command that tells the palace where it is now."""
        return shlex.join(["memcastle", "move", self.mined.locator, new])


def vanished_folders(palace: Backend) -> Iterator[VanishedFolder]:
    """Yield the folders of this machine that are gone, or have become links.

    A palace that is not shared may also hold folders that came in an export from another machine.
    """
    machine = palace.machine()
    for mined in palace.runs.sources():
        is_ours = mined.machine == machine or (mined.machine and not palace.is_shared)
        if is_ours and mined.documents and mined.locator.startswith("/") and not _is_in_place(mined, machine):
            sample = _sample_of(palace, mined)
            if sample:
                yield VanishedFolder(mined, sample)


def _is_in_place(mined: MinedSource, machine: str) -> bool:
    path = mined.locator
    return mined.machine == machine and os.path.exists(path) and os.path.realpath(path) == path


def _sample_of(palace: Backend, mined: MinedSource) -> list[str]:
    """Return the first few filed paths in a folder. A source whose ids are not paths has none, and doubles nothing."""
    assert mined.machine
    filer = Filer(
        mined.id, mined.source, mined.machine, recipe="", wing="", wing_is_chosen=False, locator=mined.locator
    )
    prefix = mined.locator + "/"
    return [filed.id.removeprefix(prefix) for filed in palace.documents.scan(filer, prefix, None, _SAMPLED_FILES)]
