"""Write a memcastle source in Python: put one subclass of `Source` in `source.py`.

The host's services are the modules `files`, `filed`, `http`, `process` and `log`. They work inside
the sandbox only, but everything here can be imported anywhere, for editors and type checkers.
"""

from memcastle_sdk.errors import Failed, HostError, InvalidCursor, InvalidInput, RetryAfter, SignInNeeded, SourceError
from memcastle_sdk.source import Source
from memcastle_sdk.values import (
    STILL_WORKING,
    Activity,
    Attempt,
    Checkpoint,
    Document,
    Filtered,
    Identity,
    Item,
    Link,
    Position,
    Project,
    Raw,
    Removed,
    Request,
    Run,
    Skip,
    Task,
    Thread,
    Unchanged,
    Uncut,
    Workspace,
)

__all__ = [
    "STILL_WORKING",
    "Activity",
    "Attempt",
    "Checkpoint",
    "Document",
    "Failed",
    "Filtered",
    "HostError",
    "Identity",
    "InvalidCursor",
    "InvalidInput",
    "Item",
    "Link",
    "Position",
    "Project",
    "Raw",
    "Removed",
    "Request",
    "RetryAfter",
    "Run",
    "SignInNeeded",
    "Skip",
    "Source",
    "SourceError",
    "Task",
    "Thread",
    "Unchanged",
    "Uncut",
    "Workspace",
]
