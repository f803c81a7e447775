"""Walk a folder in the order of its paths' bytes, so that a listing can resume after any path."""

import os
import stat
from collections.abc import Iterator, Sequence

from memcastle.sandbox.files.ignoring import Rules, is_ignored, rules_above, with_rules_of
from memcastle.sandbox.files.stamps import Stamps
from memcastle.sandbox.grants import FileGrants

Entry = tuple[str, str, int, int, int]
"""A path, its kind, its size, and when it was modified and changed, in microseconds. `wit/` lists the kinds."""
_Child = tuple[str, "os.DirEntry[str]"]
"""A path, which ends in `/` for a folder, and what `os.scandir` found there."""
_OpenFolder = tuple[Iterator[_Child], Sequence[Rules]]
"""The children that have yet to be visited, and the ignore rules that apply to them."""


class Walk:
    """Lists folders to any depth. It follows no link, and enters no folder that is ignored or protected."""

    def __init__(self, grants: FileGrants, ignore: Sequence[str], ignore_files: Sequence[str]) -> None:
        self.stamps = Stamps()
        """What the entries so far rest on."""
        self._protected = {path.lower() for path in grants.protected}
        self._ignore = ignore
        self._ignore_files = [name for name in ignore_files if "/" not in name and "\0" not in name]

    def entries(self, root: str, after: str) -> Iterator[Entry]:
        """Return the entries under `root` whose paths sort after `after`. If `root` is a file, it is the only one.

        Raises `OSError` if the root itself cannot be read.
        """
        self.stamps.note_root(root, self._ignore_files)
        status = os.stat(root)
        if not stat.S_ISDIR(status.st_mode):
            return iter([_entry(root, status)] if root > after else [])
        folder = root.rstrip("/") + "/"
        home = os.path.realpath(os.path.expanduser("~"))
        rules = rules_above(root, self._ignore_files, [Rules(folder, self._ignore)], home)
        return self._descend([self._open(folder, rules)], after)

    def _open(self, folder: str, rules: Sequence[Rules]) -> _OpenFolder:
        children = {}
        with os.scandir(folder) as found:
            for child in found:
                # With its slash, a folder sorts where the paths under it do.
                slash = "/" if child.is_dir(follow_symlinks=False) else ""
                children[folder + child.name + slash] = child
        self.stamps.note_folder(folder, children.values())
        if folder + ".git" in children or folder + ".git/" in children:
            self.stamps.note_path(folder + ".git/info/exclude")
        if any(folder + name in children for name in (*self._ignore_files, ".git/")):
            rules = with_rules_of(folder, self._ignore_files, rules)
        return ((path, children[path]) for path in sorted(children)), rules

    def _descend(self, stack: list[_OpenFolder], after: str) -> Iterator[Entry]:
        """Yield the entries of the open folders, depth first. The innermost folder is the last of `stack`."""
        while stack:
            children, rules = stack[-1]
            for path, child in children:
                is_folder = path[-1] == "/"
                if path <= after:
                    resumes_inside = is_folder and after.startswith(path) and after != path
                    if not resumes_inside:
                        continue
                reason = self._reason_to_skip(rules, path.rstrip("/"), child.name, is_folder)
                if reason:
                    yield _skipped_entry(path, reason)
                    continue
                try:
                    if is_folder:
                        stack.append(self._open(path, rules))
                        break  # This folder's iterator goes on from here once the subfolder is done.
                    yield _entry(path, child.stat(follow_symlinks=False))
                except FileNotFoundError:
                    self.stamps.are_reliable = False
                except OSError:
                    self.stamps.are_reliable = False
                    yield _skipped_entry(path, "unreadable")
            else:
                stack.pop()

    def _reason_to_skip(self, rules: Sequence[Rules], path: str, name: str, is_folder: bool) -> str | None:
        if path.lower() in self._protected:
            return "protected"
        if is_ignored(rules, path, name, is_folder):
            return "ignored"
        if not name.isascii() and _as_valid_unicode(name) != name:
            return "unreadable"
        return None


def _entry(path: str, status: os.stat_result) -> Entry:
    if stat.S_ISREG(status.st_mode):
        return path, "file", status.st_size, status.st_mtime_ns // 1000, status.st_ctime_ns // 1000
    return _skipped_entry(path, "link" if stat.S_ISLNK(status.st_mode) else "special")


def _skipped_entry(path: str, kind: str) -> Entry:
    return _as_valid_unicode(path), kind, 0, 0, 0


def _as_valid_unicode(path: str) -> str:
    """Return `path` with U+D7FF for each byte that is not UTF-8, since such a name cannot cross to the guest.

    That character sorts where Python's surrogate escapes for those bytes do.
    """
    if path.isascii():
        return path
    return "".join("\ud7ff" if "\ud800" <= char <= "\udfff" else char for char in path)
