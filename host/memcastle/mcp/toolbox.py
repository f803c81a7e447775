"""What a tool is made of, and how a function becomes one."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from memcastle.arguments import Arguments
from memcastle.model.jobs import Job
from memcastle.services.castle import Castle


@dataclass(frozen=True, slots=True)
class Call:
    castle: Castle
    set_mode: Callable[[str], str]
    attend: Callable[[Job], None]
    """See that somebody runs a job that this client has queued."""


@dataclass(frozen=True, slots=True)
class Tool:
    title: str
    description: str
    hints: str
    """Those that are true of Read-only, Destructive, Idempotent and Open-world."""
    arguments: type[Arguments]
    run: Callable[[Call, Any], object]


Handler = TypeVar("Handler", bound=Callable[..., object])


class Toolbox(dict[str, Tool]):
    def add(self, title: str, hints: str) -> Callable[[Handler], Handler]:
        """A decorator. The function gives the tool its name, its description and its arguments."""

        def register(run: Handler) -> Handler:
            model = [*inspect.signature(run).parameters.values()][1].annotation
            description = " ".join((run.__doc__ or "").split())
            self[f"memcastle_{run.__name__}"] = Tool(title, description, hints, model, run)
            return run

        return register
