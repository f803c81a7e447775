"""Errors, sorted by what the caller does next. Each has a stable code, and says how to fix it."""

from typing import TYPE_CHECKING, Any, Self

if TYPE_CHECKING:
    from memcastle.model.jobs import Job

_PREFIX = "memcastle::"


class MemcastleError(Exception):
    """The root of every error that memcastle raises on purpose.

    `code` is stable, and is what a program should test, such as `memcastle::input::invalid`. It can be given without
    the `memcastle::`. `message` says what went wrong, and `help` what to do about it.
    """

    job: "Job | None" = None
    """The job that this error ended, if it ended one."""

    quote = ""
    """The end of the message, if that quotes a provider. It may repeat a drawer, so it is shown and never stored."""

    def __init__(self, code: str, message: str, help: str) -> None:
        super().__init__(message)
        self.code = _PREFIX + code.removeprefix(_PREFIX)
        self.message = message
        self.help = help

    def __reduce__(self) -> tuple[type[Self], tuple[str, str, str], dict[str, Any]]:
        # An exception is copied and pickled through its `args`, which hold only the message.
        return type(self), (self.code, self.message, self.help), self.__dict__

    @property
    def unquoted_message(self) -> str:
        """The message without its `quote`, for a job's record or a log, which `forget` does not reach."""
        return self.message.removesuffix(self.quote)

    def to_json(self) -> dict[str, Any]:
        """Return the form in which the front ends report it."""
        return {"error": self.message, "code": self.code, "help": self.help}


class InvalidInput(MemcastleError):
    """The request or the configuration is wrong, and must be corrected."""


class NotFound(MemcastleError):
    """What the request names does not exist."""


class Conflict(MemcastleError):
    """The request is sound, but something else must happen first."""


class Forbidden(MemcastleError):
    """The memory mode does not allow the request, or a client may not make it."""


class SourceFailed(MemcastleError):
    """A source or its origin failed. What was filed stays, and another run resumes."""


class StoreFailed(MemcastleError):
    """The palace, or another of memcastle's files, cannot be read or written."""


def has_code(error: MemcastleError, code: str) -> bool:
    """Return whether an error has this code, which is given without `memcastle::`."""
    return error.code == _PREFIX + code


def invalid(message: str, help: str) -> InvalidInput:
    """Return the error for bad input that has no code of its own."""
    return InvalidInput("input::invalid", message, help)
