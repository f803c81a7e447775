"""Find the drawer or the job that a short id stands for."""

from collections.abc import Sequence

from memcastle.model.drawers import Drawer
from memcastle.model.errors import InvalidInput
from memcastle.model.ids import short_id
from memcastle.palace.backend import Backend
from memcastle.palace.optional import SHORT_IDS

LISTED_CANDIDATES = 8


def shown_id(palace: Backend, id: str) -> str:
    """Return an id as a person is to see it: short, unless the backend can only find a drawer by its whole id."""
    return short_id(id) if SHORT_IDS.find(palace) else id


def drawer_by_short_id(palace: Backend, digits: str) -> Drawer | None:
    """Return the drawer whose id ends with these digits, if there is one. Raise if there are several."""
    ids = SHORT_IDS.require(palace, "find a drawer by a short id").drawers(digits.lower())
    drawers = palace.drawers.many(ids)
    if len(drawers) > 1:
        raise ambiguous(digits, "drawers", [f"{drawer.id}  {drawer.label}" for drawer in drawers])
    return drawers[0] if drawers else None


def whole_job_id(palace: Backend, digits: str) -> str:
    """Return the id of the job that ends with these digits, or the digits if none does. Raise if several do."""
    short_ids = SHORT_IDS.find(palace)
    ids = short_ids.jobs(digits) if short_ids else []
    if len(ids) > 1:
        raise ambiguous(digits, "jobs", ids)
    return ids[0] if ids else digits


def ambiguous(reference: str, things: str, candidates: Sequence[str]) -> InvalidInput:
    """Return the error for a reference that fits several things. Each candidate is a line that starts with its id."""
    return InvalidInput("input::ambiguous", f"{reference!r} fits several {things}", listing("Name one:", candidates))


def listing(lead: str, candidates: Sequence[str]) -> str:
    """Return the help of an error: a sentence, and under it the first few candidates."""
    lines = [lead, *candidates[:LISTED_CANDIDATES]]
    if len(candidates) > LISTED_CANDIDATES:
        lines.append("and more")
    return "\n  ".join(lines)
