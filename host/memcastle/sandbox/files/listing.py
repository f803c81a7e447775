"""Walk a folder in the order of its paths' bytes, so that a listing can resume after any path."""

import os
import stat
from collections.abc import Iterator, Sequence

from memcastle.sandbox.files.ignoring import Rules, is_ignored, rules_above, with_rules_of
from memcastle.sandbox.files.stamps import UNREADABLE, FileStatus, Stamps, file_status, read_folder
from memcastle.sandbox.grants import FileGrants

Entry = tuple[str, str, int, int, int]
"""A path, its kind, its size, and when it was modified and changed, in microseconds. `wit/` lists the kinds."""
_OpenFolder = tuple[Iterator[Entry], Sequence[Rules]]
"""The children that have yet to be visited, and the ignore rules that apply to them."""
_TO_ENTER = "folder"  # The kind of a child that is no entry, since it is to be entered.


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
            return iter([_entry(root, file_status(root, status))] if root > after else [])
        folder = root.rstrip("/") + "/"
        home = os.path.realpath(os.path.expanduser("~"))
        rules = rules_above(root, self._ignore_files, [Rules(folder, self._ignore)], home)
        return self._descend([self._open(folder, rules)], after)

    def _open(self, folder: str, rules: Sequence[Rules]) -> _OpenFolder:
        """Return a folder's children in order, each with what is to become of it, and the folder's rules."""
        contents = read_folder(folder)
        self.stamps.note(folder, contents)
        names = {status[0] for status in contents.files}
        if ".git" in names or ".git" in contents.folders:
            self.stamps.note_path(folder + ".git/info/exclude")
        if ".git" in contents.folders or not names.isdisjoint(self._ignore_files):
            rules = with_rules_of(folder, self._ignore_files, rules)

        children = {}
        for name in contents.folders:
            path = folder + name + "/"  # With its slash, a folder sorts where the paths under it do.
            reason = self._reason_to_skip(rules, folder + name, name, is_folder=True)
            children[path] = _skipped_entry(path, reason or _TO_ENTER)
        for status in contents.files:
            name = status[0]
            path = folder + name
            reason = self._reason_to_skip(rules, path, name, is_folder=False)
            children[path] = _skipped_entry(path, reason) if reason else _entry(path, status)
        return map(children.__getitem__, sorted(children)), rules

    def _descend(self, stack: list[_OpenFolder], after: str) -> Iterator[Entry]:
        """Yield the entries of the open folders, depth first. The innermost folder is the last of `stack`."""
        while stack:
            children, rules = stack[-1]
            for entry in children:
                path = entry[0]
                if path <= after:
                    resumes_inside = path[-1] == "/" and after.startswith(path) and after != path
                    if not resumes_inside:
                        continue
                if entry[1] != _TO_ENTER:
                    yield entry
                    continue
                try:
                    stack.append(self._open(path, rules))
                    break  # This folder's iterator goes on from here once the subfolder is done.
                except FileNotFoundError:
                    self.stamps.are_reliable = False
                except OSError:
                    self.stamps.note_failure(path)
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


def _entry(path: str, status: FileStatus) -> Entry:
    _, mode, size, modified, changed = status
    if stat.S_ISREG(mode):
        return path, "file", size, modified // 1000, changed // 1000
    if mode == UNREADABLE:
        return _skipped_entry(path, "unreadable")
    return _skipped_entry(path, "link" if stat.S_ISLNK(mode) else "special")


def _skipped_entry(path: str, kind: str) -> Entry:
    return _as_valid_unicode(path), kind, 0, 0, 0


def _as_valid_unicode(path: str) -> str:
    """Return `path` with U+D7FF for each byte that is not UTF-8, since such a name cannot cross to the guest.

    That character sorts where Python's surrogate escapes for those bytes do.
    """
    if path.isascii():
        return path
    return "".join("\ud7ff" if "\ud800" <= char <= "\udfff" else char for char in path)
