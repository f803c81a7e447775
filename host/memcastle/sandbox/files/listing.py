"""Walk a folder in the order of its paths' bytes, so that a listing can resume after any path."""

import os
import stat
from collections.abc import Iterator, Sequence

from memcastle.sandbox.files.ignoring import Rules, is_ignored, rules_above, with_rules_of
from memcastle.sandbox.grants import FileGrants

Entry = tuple[str, str, int, int, int]
_Child = tuple[str, "os.DirEntry[str]"]


class Walk:
    def __init__(self, grants: FileGrants, ignore: Sequence[str], ignore_files: Sequence[str]) -> None:
        self._protected = {path.lower() for path in grants.protected}
        self._ignore = ignore
        self._ignore_files = [name for name in ignore_files if "/" not in name and "\0" not in name]

    def entries(self, root: str, after: str) -> Iterator[Entry]:
        """Raises `OSError` if the root itself cannot be read."""
        status = os.stat(root)
        if not stat.S_ISDIR(status.st_mode):
            return iter([_entry(root, status)] if root > after else [])
        folder = root.rstrip("/") + "/"
        home = os.path.realpath(os.path.expanduser("~"))
        rules = rules_above(root, self._ignore_files, [Rules(folder, self._ignore)], home)
        return self._descend([self._open(folder, rules)], after)

    def _open(self, folder: str, rules: Sequence[Rules]) -> tuple[Iterator[_Child], Sequence[Rules]]:
        with os.scandir(folder) as found:
            children = {
                folder + each.name + ("/" if each.is_dir(follow_symlinks=False) else ""): each for each in found
            }
        if any(folder + name in children for name in (*self._ignore_files, ".git/")):
            rules = with_rules_of(folder, self._ignore_files, rules)
        return ((path, children[path]) for path in sorted(children)), rules

    def _descend(self, stack: list[tuple[Iterator[_Child], Sequence[Rules]]], after: str) -> Iterator[Entry]:
        while stack:
            children, rules = stack[-1]
            for path, child in children:
                is_folder = path[-1] == "/"
                if path <= after and not (is_folder and after.startswith(path) and after != path):
                    continue
                if reason := self._reason_to_stay_out(rules, path.rstrip("/"), child.name, is_folder):
                    yield _passed(path, reason)
                    continue
                try:
                    if is_folder:
                        stack.append(self._open(path, rules))
                        break
                    yield _entry(path, child.stat(follow_symlinks=False))
                except FileNotFoundError:
                    pass
                except OSError:
                    yield _passed(path, "unreadable")
            else:
                stack.pop()

    def _reason_to_stay_out(self, rules: Sequence[Rules], path: str, name: str, is_folder: bool) -> str | None:
        if path.lower() in self._protected:
            return "protected"
        if is_ignored(rules, path, name, is_folder):
            return "ignored"
        return None if name.isascii() or _spelt(name) == name else "unreadable"


def _entry(path: str, status: os.stat_result) -> Entry:
    if stat.S_ISREG(status.st_mode):
        return path, "file", status.st_size, status.st_mtime_ns // 1000, status.st_ctime_ns // 1000
    return _passed(path, "link" if stat.S_ISLNK(status.st_mode) else "special")


def _passed(path: str, kind: str) -> Entry:
    return _spelt(path), kind, 0, 0, 0


def _spelt(path: str) -> str:
    """A name that is not UTF-8 cannot cross. U+D7FF sorts where Python's escapes for its bytes do."""
    return path if path.isascii() else "".join("\ud7ff" if "\ud800" <= c <= "\udfff" else c for c in path)
