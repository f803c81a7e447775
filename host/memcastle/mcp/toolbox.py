"""What a tool is made of, and how a function becomes one."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from memcastle.arguments import Arguments
from memcastle.model.errors import MemcastleError
from memcastle.model.jobs import Job
from memcastle.services.castle import Castle


@dataclass(frozen=True, slots=True)
class Call:
    """What a tool works with in one call. Its `castle` is limited to the client's mode."""

    castle: Castle
    agent: str
    """The name under which what it writes is recorded."""
    set_mode: Callable[[str], str]
    """Set the session's mode, and return the mode that is then in force."""
    ensure_worker: Callable[[Job], None]
    """See that somebody runs a job that this client has queued."""


@dataclass(frozen=True, slots=True)
class Tool:
    """A tool's function, and all that clients are told of it."""

    title: str
    description: str
    arguments: type[Arguments]
    run: Callable[[Call, Any], object]
    read_only: bool
    destructive: bool
    idempotent: bool
    open_world: bool


Handler = TypeVar("Handler", bound=Callable[..., object])


class Toolbox(dict[str, Tool]):
    """A list of tools by name, with the server's `instructions`, and the way in which answers and errors are written.

    A toolbox that `is_lean` tells clients only what changes how a tool is called, since a model pays for its list in
    every session.
    """

    def __init__(
        self,
        instructions: str,
        answer_text: Callable[[object], str],
        error_text: Callable[[MemcastleError], str],
        *,
        is_lean: bool = False,
    ) -> None:
        super().__init__()
        self.instructions = instructions
        self.answer_text = answer_text
        self.error_text = error_text
        self.is_lean = is_lean

    def add(
        self,
        title: str,
        *,
        read_only: bool = False,
        destructive: bool = False,
        idempotent: bool = False,
        open_world: bool = False,
    ) -> Callable[[Handler], Handler]:
        """Return a decorator that adds a function as a tool. The flags are the protocol's hints of those names.

        The function's name names the tool, its docstring describes it, and the type of its second parameter is the
        model of its arguments.
        """

        def register(run: Handler) -> Handler:
            _, arguments = inspect.signature(run).parameters.values()
            description = " ".join((run.__doc__ or "").split())
            self[f"memcastle_{run.__name__}"] = Tool(
                title=title,
                description=description,
                arguments=arguments.annotation,
                run=run,
                read_only=read_only,
                destructive=destructive,
                idempotent=idempotent,
                open_world=open_world,
            )
            return run

        return register
