"""What a sandbox is handed: the code to run, and what that code may touch."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from memcastle.model import limits
from memcastle.model.contract import Refusal


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


@dataclass(frozen=True)
class FileGrants:
    """Canonical paths. Nothing under `protected` can be read, even inside a root."""

    roots: tuple[str, ...] = ()
    protected: tuple[str, ...] = ()

    def is_protected(self, path: str) -> bool:
        # Without case, since on some file systems `~/.SSH` opens `~/.ssh`.
        return f"{path.lower()}/".startswith(self._protected_folders)

    @cached_property
    def _protected_folders(self) -> tuple[str, ...]:
        return tuple(each.lower().rstrip("/") + "/" for each in self.protected)

    def covers(self, path: str) -> bool:
        return any(is_within(path, root) for root in self.roots) and not self.is_protected(path)

    def resolve(self, path: str) -> str:
        """The canonical form of a path that the grants cover, after following every link."""
        if os.path.isabs(path) and "\0" not in path and self.covers(real := os.path.realpath(path)):
            return real
        raise Refusal("denied", f"reading {path} is not allowed")

    def preopens(self) -> list[str]:
        """The roots that WASI may open. It cannot leave out a part, so none holds a protected one."""
        return [
            root
            for root in self.roots
            if os.path.isdir(root)
            and self.covers(root)
            and not any(is_within(each.lower(), root.lower()) for each in self.protected)
        ]


@dataclass(frozen=True, slots=True)
class Credential:
    scheme: str
    """`bearer`, `basic` (with `user:password` for the secret) or `header:NAME`."""
    secret: str = field(repr=False)
    renew_at: float = float("inf")
    renew: "Callable[[], Credential] | None" = None
    """Called at `renew_at`, a Unix time, and when a server refuses the secret."""


@dataclass(frozen=True, slots=True)
class HttpGrant:
    base_url: str | None
    hosts: tuple[str, ...] = ()
    methods: tuple[str, ...] = ("GET",)
    set_by_user: bool = False
    """The user configured the base URL, so it may be a private or loopback address."""
    credential: Credential | None = None
    patience_secs: int = limits.HTTP_WAIT_SECS
    """A longer rate limit is not waited out inside the request."""


@dataclass(frozen=True, slots=True)
class Grants:
    files: FileGrants = FileGrants()
    env: Mapping[str, str] = field(default_factory=dict)
    http: HttpGrant | None = None
    programs: tuple[str, ...] = ()
    program_env: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Code:
    """A component and, if it is the Python runtime, the text of the files to load into it."""

    component: Path
    sha256: str
    python: Mapping[str, str] | None = None


@dataclass(frozen=True, slots=True)
class Budget:
    memory_mib: int
    timeout_secs: int
    max_file_bytes: int


class HostCall(NamedTuple):
    """One use of an import, for the record. `refusal` is the kind of error that it got."""

    capability: str
    action: str
    target: str
    refusal: str | None = None
    detail: str = ""
