"""What a source raises, sorted by what the host does next, and what the host raises at it."""

from typing import Literal


class SourceError(Exception):
    """A problem told in the user's words: what went wrong, and in `help` the next step."""

    def __init__(self, message: str, help: str = "") -> None:
        super().__init__(message)
        self.help = help


class InvalidInput(SourceError):
    """The user must correct the locator or an option."""


class InvalidCursor(SourceError):
    """The host starts again without a cursor."""


class SignInNeeded(SourceError):
    """The user must supply a credential, or a better one."""


class Failed(SourceError):
    """The run stops. What it has yielded so far stays filed."""


class RetryAfter(SourceError):
    """The host waits, then calls `acquire` again from the last checkpoint."""

    def __init__(self, message: str, seconds: int) -> None:
        super().__init__(message)
        self.seconds = seconds


HostErrorKind = Literal["denied", "not-found", "too-large", "not-text", "unreachable", "failed"]


class HostError(SourceError):
    """The host did not do what was asked. Left uncaught, it fails the run with its message."""

    def __init__(self, kind: HostErrorKind, message: str) -> None:
        super().__init__(message)
        self.kind = kind
