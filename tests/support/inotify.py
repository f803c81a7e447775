"""What a process has asked of inotify, as Linux reports it."""

import os
import re
from contextlib import suppress
from pathlib import Path


def _instances(pid):
    """The description of each inotify instance."""
    for link in Path(f"/proc/{pid}/fd").iterdir():
        with suppress(OSError):  # It has been closed meanwhile.
            if "inotify" in link.readlink().name:
                yield Path(f"/proc/{pid}/fdinfo/{link.name}").read_text()


def instances_of(pid):
    return len(list(_instances(pid)))


def watched_inodes(pid):
    return {int(inode, 16) for text in _instances(pid) for inode in re.findall(r" ino:(\w+)", text)}


def watched_by(pid, top):
    """The folders under `top` that the process watches."""
    inodes = watched_inodes(pid)
    watched = set()
    for folder, _, _ in os.walk(top):
        with suppress(FileNotFoundError):
            if os.stat(folder).st_ino in inodes:
                watched.add(Path(folder))
    return watched
