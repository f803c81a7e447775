"""What a source raises, sorted by what the host does next, and what the host raises at it."""

from typing import Literal


class SourceError(Exception):
    """The base of the SDK's errors. Both texts are for the user: `message` is what went wrong, `help` the next step."""

    def __init__(self, message: str, help: str = "") -> None:
        super().__init__(message)
        self.help = help


class InvalidInput(SourceError):
    """The locator or an option is wrong. The run stops, and the user is asked to correct it."""


class InvalidCursor(SourceError):
    """The saved cursor cannot be used. The host starts again without one."""


class SignInNeeded(SourceError):
    """The credential is missing or was refused. The run stops, and the user is asked to sign in."""


class Failed(SourceError):
    """The source cannot go on. The run stops, and what it has yielded so far stays filed."""


class RetryAfter(SourceError):
    """The origin asks for a pause. The host waits `seconds`, then calls `acquire` again from the last checkpoint."""

    def __init__(self, message: str, seconds: int) -> None:
        super().__init__(message)
        self.seconds = seconds


HostErrorKind = Literal["denied", "not-found", "too-large", "not-text", "unreachable", "failed"]


class HostError(SourceError):
    """The host did not do what was asked, and `kind` says why. Left uncaught, it fails the run with its message."""

    def __init__(self, kind: HostErrorKind, message: str) -> None:
        super().__init__(message)
        self.kind = kind
