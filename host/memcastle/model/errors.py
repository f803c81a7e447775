"""Errors, sorted by what the caller does next. Each has a stable code and names the way out."""

from typing import TYPE_CHECKING, Any, Self

if TYPE_CHECKING:
    from memcastle.model.jobs import Job

_PREFIX = "memcastle::"


class MemcastleError(Exception):
    """The root of every error that memcastle raises on purpose."""

    job: "Job | None" = None
    """The job that it ended, if it ended one."""

    def __init__(self, code: str, message: str, help: str) -> None:
        super().__init__(message)
        self.code = _PREFIX + code.removeprefix(_PREFIX)
        self.message = message
        self.help = help

    def __reduce__(self) -> tuple[type[Self], tuple[str, str, str], dict[str, Any]]:
        return type(self), (self.code, self.message, self.help), self.__dict__

    def to_json(self) -> dict[str, Any]:
        return {"error": self.message, "code": self.code, "help": self.help}


class InvalidInput(MemcastleError):
    """Correct the request or the configuration."""


class NotFound(MemcastleError):
    """What the request names does not exist."""


class Conflict(MemcastleError):
    """The request is sound, but something else must happen first."""


class Forbidden(MemcastleError):
    """The memory mode does not allow it, or a client may not ask for it."""


class SourceFailed(MemcastleError):
    """A source or its origin failed. What was filed stays, and another run resumes."""


class StoreFailed(MemcastleError):
    """The palace, or another of memcastle's files, cannot be read or written."""


def has_code(error: MemcastleError, code: str) -> bool:
    return error.code == _PREFIX + code


def invalid(message: str, help: str) -> InvalidInput:
    return InvalidInput("input::invalid", message, help)
