"""Remove the copies of a palace that memcastle 0.1 left in the cache.

Its daemon wrote a Markdown export to `tmpXXXXXXXX/palace/` and zipped that, and left both if it ended meanwhile.
"""

import os
import re
import shutil
from contextlib import suppress
from pathlib import Path

from memcastle.model.errors import StoreFailed

_SCRATCH_NAME = re.compile(r"tmp[a-z0-9_]{8}")
_SCRATCH_CONTENTS = {"palace", "palace.zip"}


def sweep_stray_exports(cache: Path) -> None:
    """Delete every such copy, and nothing else. Raise if one is there and cannot be deleted."""
    for folder in cache.glob("tmp*"):
        try:
            with suppress(FileNotFoundError):  # Another process is sweeping too.
                if _is_leftover(folder):
                    shutil.rmtree(folder)
        except OSError as error:
            raise StoreFailed(
                "store::io",
                f"an interrupted export left a copy of the palace in {folder}, which cannot be deleted: "
                f"{error.strerror}",
                "Delete that folder, since it may hold text that you have forgotten.",
            ) from None


def _is_leftover(folder: Path) -> bool:
    if not _SCRATCH_NAME.fullmatch(folder.name) or folder.is_symlink() or not folder.is_dir():
        return False
    names = set(os.listdir(folder))
    return bool(names) and names <= _SCRATCH_CONTENTS
