"""Remember what each session has been given, so that it is not given the same again."""

import hashlib
from collections.abc import Iterable
from contextlib import suppress

from memcastle.private_files import make_folder
from memcastle.services.hooks.hook import hooks_folder, is_expired


class Shown:
    """The short ids of the drawers that are in one session's context. They are the words of a file.

    A disk that cannot take them only makes recall repeat itself, so no method raises.
    """

    def __init__(self, agent: str, session: str) -> None:
        name = hashlib.sha256(ascii([agent, session]).encode()).hexdigest()[:32]
        self._path = hooks_folder() / "sessions" / name

    def read(self) -> set[str]:
        """Return the ids."""
        with suppress(OSError):
            return set(self._path.read_text(errors="replace").split())
        return set()

    def add(self, ids: Iterable[str]) -> None:
        """Add some ids."""
        with suppress(OSError):
            make_folder(self._path.parent)
            with self._path.open("a") as file:
                file.write("".join(f"{id}\n" for id in ids))

    def reset(self) -> None:
        """Forget the ids, since the context is new. The files of sessions that have long been idle go too."""
        with suppress(OSError):
            self._path.unlink(missing_ok=True)
            for path in filter(is_expired, self._path.parent.iterdir()):
                path.unlink(missing_ok=True)
