"""The files that a watch is about: those that its source would list, and none of memcastle's own."""

import os
from collections.abc import Iterator, Sequence
from functools import lru_cache

from memcastle.catalog import places
from memcastle.config.config import Config
from memcastle.sandbox.files.ignoring import Rules, is_ignored, rules_above, with_rules_of
from memcastle.sandbox.files.listing import Walk
from memcastle.sandbox.grants import FileGrants, is_within
from memcastle_registry.manifest import Trigger

# What editors and git write on their own, while the user changes nothing.
_CHATTER = (".git/", ".DS_Store", ".*.sw[a-p]", ".#*", "4913")
_FOLDERS_REMEMBERED = 4_096


class WatchedFiles:
    def __init__(self, roots: Sequence[str], recursive: bool, declared: Trigger | None, config: Config) -> None:
        self._grants = FileGrants(tuple(roots), places.protected(config))
        self._ignore = [*_CHATTER, *(declared.ignore if declared else ()), *([] if recursive else ["*/"])]
        self._ignore_files = declared.ignore_files if declared else []
        self._recursive, self._home = recursive, os.path.realpath(config.folders.home)
        self._homes = {root: root if os.path.isdir(root) else os.path.dirname(root) for root in roots}
        self._inodes = self._read_inodes()
        self._rules = lru_cache(_FOLDERS_REMEMBERED)(self._read_rules)

    def folders(self) -> Iterator[tuple[str, bool]]:
        """A file is watched through its folder, since editors save by replacing it."""
        return ((home, self._recursive and home == root) for root, home in self._homes.items())

    def is_in_place(self) -> bool:
        """False once a folder has gone, or another has taken its name."""
        try:
            return self._read_inodes() == self._inodes
        except OSError:
            return False

    def listing(self) -> int:
        """A number that changes when a file does."""
        walk = Walk(self._grants, self._ignore, self._ignore_files)
        entries = (each for root in self._homes for each in walk.entries(root, ""))
        return sum(hash(each) for each in entries if each[1] == "file")

    def matters(self, path: str, *, is_folder: bool) -> bool:
        root = next((root for root in self._homes if is_within(path, root)), None)
        if root is None or self._grants.is_protected(path):
            return False
        if path == root:
            return True
        folder, name = os.path.split(path)
        if (rules := self._rules(root, folder)) is None:
            return False
        if name in self._ignore_files or is_folder:
            self._rules.cache_clear()
        return name in self._ignore_files or not is_ignored(rules, path, name, is_folder)

    def _read_rules(self, root: str, folder: str) -> Sequence[Rules] | None:
        """Those in force inside a folder; `None` if it is ignored itself."""
        if folder == root:
            base = [Rules(root.rstrip("/") + "/", self._ignore)]
            above = rules_above(root, self._ignore_files, base, self._home)
        else:
            parent, name = os.path.split(folder)
            if (found := self._rules(root, parent)) is None or is_ignored(found, folder, name, True):
                return None
            above = found
        try:
            return with_rules_of(folder.rstrip("/") + "/", self._ignore_files, above)
        except OSError:
            return above

    def _read_inodes(self) -> list[tuple[int, int]]:
        return [(each.st_dev, each.st_ino) for each in map(os.stat, self._homes.values())]
