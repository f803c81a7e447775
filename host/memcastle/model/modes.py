"""The memory modes: how much of the palace a caller may use."""

from typing import Literal, get_args

from memcastle.model.errors import invalid

Mode = Literal["full", "read_only", "disabled"]
"""Each mode allows less than the one before it."""


def read_mode(text: str) -> Mode:
    """Return the mode that a user typed, or raise `InvalidInput`. An empty text means `full`."""
    match text.strip().lower().replace("-", "_") or "full":
        case "full" | "read_only" | "disabled" as mode:
            return mode
    raise invalid(f"{text!r} is not a memory mode", "The modes are full, read_only and disabled.")


def stricter(one: Mode, other: Mode) -> Mode:
    """Return whichever of two modes allows less."""
    return max(one, other, key=get_args(Mode).index)
