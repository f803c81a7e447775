"""What a sandbox is handed: the code to run, and what that code may touch."""

import os
import stat
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from memcastle.model import limits
from memcastle.model.contract import Refusal
from memcastle.model.frozen import frozen
from memcastle.model.text import storable

PURE_REFUSAL = "`normalize` and `chunk` may not use files, records or the network"


def is_within(path: str, folder: str) -> bool:
    """Return whether `path` is `folder` or lies under it. Only the texts are compared, so no link is followed."""
    return path == folder or path.startswith(folder.rstrip("/") + "/")


@dataclass(frozen=True)
class FileGrants:
    """The canonical paths that a source may read. Nothing under `protected` can be read, even inside a root."""

    roots: tuple[str, ...] = ()
    protected: tuple[str, ...] = ()
    hides_databases: bool = False
    """SQLite's files can be listed but not read, since the source may see only some of their tables."""
    wasi_roots: int = limits.WASI_ROOTS
    """How many of the roots WASI may open. The `files` import reads them all."""

    def is_protected(self, path: str) -> bool:
        """Return whether the canonical `path` is a protected one, or lies under one."""
        # Without case, since on some file systems `~/.SSH` opens `~/.ssh`.
        return f"{path.lower()}/".startswith(self._protected_folders)

    @cached_property
    def _protected_folders(self) -> tuple[str, ...]:
        return tuple(path.lower().rstrip("/") + "/" for path in self.protected)

    def covers(self, path: str) -> bool:
        """Return whether the canonical `path` may be read."""
        return self.root_of(path) is not None and not self.is_protected(path)

    def root_of(self, path: str) -> str | None:
        """Return the nearest root that is `path` or lies above it. There may be thousands, so none is searched."""
        while path not in self._root_set:
            parent = os.path.dirname(path)
            if parent == path:
                return None
            path = parent
        return path

    @cached_property
    def _root_set(self) -> frozenset[str]:
        return frozenset(self.roots)

    def resolve(self, path: str) -> str:
        """Return the canonical form of `path`, after following every link, or refuse it unless that may be read."""
        if os.path.isabs(path) and "\0" not in path:
            real = os.path.realpath(path)
            if self.covers(real) and not self._is_hard_link_to_protected(real):
                return real
        raise Refusal("denied", f"reading {path} is not allowed")

    @cached_property
    def _hard_linked(self) -> set[tuple[int, int]]:
        """The device and inode of each protected file that has another name too. There is seldom one."""
        linked = set()
        for path in self.protected:
            with suppress(OSError):
                status = os.stat(path)
                if stat.S_ISREG(status.st_mode) and status.st_nlink > 1:
                    linked.add((status.st_dev, status.st_ino))
        return linked

    def _is_hard_link_to_protected(self, path: str) -> bool:
        if not self._hard_linked:
            return False
        try:
            status = os.lstat(path)
        except OSError:
            return False
        return (status.st_dev, status.st_ino) in self._hard_linked

    def preopens(self) -> list[str]:
        """Return the folders that WASI may open.

        WASI cannot leave out a part of a folder. So a folder that holds a protected path is not among them, and its
        subfolders take its place, nearest first. For the same reason there are none if databases are hidden.
        """
        if self.hides_databases:
            return []
        roots = [root for root in self.roots if os.path.isdir(root)][: self.wasi_roots]
        waiting = deque(roots)
        opened: list[str] = []
        # Each takes a file descriptor.
        while waiting and len(opened) < len(roots) + limits.WASI_SUBFOLDERS:
            folder = waiting.popleft()
            if self.is_protected(folder):
                continue
            if self._holds_protected(folder):
                waiting.extend(_subfolders(folder))
            else:
                opened.append(folder)
        return opened

    def _holds_protected(self, folder: str) -> bool:
        """Return whether a protected path, or a hard link to a protected file, lies anywhere under `folder`."""
        prefix = folder.lower().rstrip("/") + "/"
        if any(path.startswith(prefix) for path in self._protected_folders):
            return True
        if not self._hard_linked:
            return False
        paths = (os.path.join(parent, name) for parent, _, names in os.walk(folder) for name in names)
        return any(self._is_hard_link_to_protected(path) for path in paths)


def _subfolders(folder: str) -> list[str]:
    """Return the folders directly inside `folder`, without links, and without names that cannot cross to a guest."""
    try:
        with os.scandir(folder) as entries:
            paths = [entry.path for entry in entries if entry.is_dir(follow_symlinks=False)]
    except OSError:
        return []
    return sorted(path for path in paths if storable(path) == path)


@frozen
class Credential:
    """A secret that the host attaches to a source's requests."""

    scheme: str
    """`bearer`, `basic` (with `user:password` for the secret) or `header:NAME`."""
    secret: str = field(repr=False)
    renew_at: float = float("inf")
    renew: "Callable[[], Credential] | None" = None
    """Called at `renew_at`, a Unix time, and when a server refuses the secret."""


@frozen
class HttpGrant:
    """Where a source may send requests, with which methods, and with which credential."""

    base_url: str | None
    hosts: tuple[str, ...] = ()
    methods: tuple[str, ...] = ("GET",)
    set_by_user: bool = False
    """The user configured the base URL, so it may be a private or loopback address."""
    credential: Credential | None = None
    max_wait_secs: int = limits.HTTP_WAIT_SECS
    """The longest rate limit that is waited out inside a request. A longer one refuses the request."""
    origins: tuple[str, ...] = ()
    """Further origins, each of which the user has agreed to. No credential goes there."""
    private_origins: tuple[str, ...] = ()
    """Those of `origins` whose names the user knows to lead into their own network."""
    allow_command: str | None = None
    """The command with which the user can add to `origins`, if there is one. An origin follows it."""


class KeyGrant(NamedTuple):
    """The rows of a table whose `column` holds one of `values`. A value that ends in `*` matches any rest."""

    column: str
    values: tuple[str, ...]


@frozen
class SqliteGrant:
    """What a source may see of a database: `tables` whole, and some rows of the tables in `keys`."""

    tables: tuple[str, ...] = ()
    keys: Mapping[str, KeyGrant] = field(default_factory=dict)


@frozen
class LocalGrants:
    """The part of `Grants` that the child process gets. It holds no credential."""

    files: FileGrants
    env: Mapping[str, str]
    sqlite: SqliteGrant | None
    git: FileGrants | None


@frozen
class Grants:
    """All that one run of a source may touch. The default grants nothing."""

    files: FileGrants = FileGrants()
    env: Mapping[str, str] = field(default_factory=dict)
    http: HttpGrant | None = None
    programs: tuple[str, ...] = ()
    program_env: Mapping[str, str] = field(default_factory=dict)
    sqlite: SqliteGrant | None = None
    """It applies to the databases that `files` covers."""
    git: FileGrants | None = None
    """Where the local repositories lie that may be read."""
    git_remote: HttpGrant | None = None
    """Where repositories may be fetched from."""

    @property
    def local(self) -> LocalGrants:
        """The grants that the child process enforces by itself."""
        return LocalGrants(self.files, dict(self.env), self.sqlite, self.git)

    @property
    def roots(self) -> tuple[str, ...]:
        """Every path that may be read in any way."""
        return (*self.files.roots, *(self.git.roots if self.git else ()))


@frozen
class Code:
    """A component and, if it is the Python runtime, the text of the files to load into it."""

    component: Path
    sha256: str
    python: Mapping[str, str] | None = None


@frozen
class Budget:
    """The limits of one run: an instance's memory, a call's time, and the size of a file that is read whole."""

    memory_mib: int
    timeout_secs: int
    max_file_bytes: int
    stall_secs: int | None = None
    """How long `acquire` may go without progress. Without it, that is as long as one call may take."""


class HostCall(NamedTuple):
    """The record of one use of an import. `refusal` is the kind of error that it got, if any."""

    capability: str
    action: str
    target: str
    refusal: str | None = None
    detail: str = ""
