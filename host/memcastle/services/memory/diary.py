"""An agent's diary: its own entries, in the room `diary` of a wing."""

from collections.abc import Sequence

from memcastle.model.cleaning import Cleaner
from memcastle.model.drawers import Drawer, DrawerSource, NewDrawer, Written
from memcastle.model.errors import invalid
from memcastle.model.memories import DIARY_ROOM, DiarySummary
from memcastle.model.paging import PagedList
from memcastle.model.queries import Filter
from memcastle.model.text import storable
from memcastle.palace.optional import DIARIES
from memcastle.services.context import Context, read_limit
from memcastle.services.memory.drawers import check_content
from memcastle.services.memory.hierarchy import names_for
from memcastle.services.paging import page_of_drawers
from memcastle.services.writers import check_agent

ROOM = DIARY_ROOM


class Diary:
    """The diaries of agents. `agent_identity` is a short name, such as `claude`, that keeps each one's apart."""

    def __init__(self, context: Context) -> None:
        self._context = context

    def write(self, agent_identity: str, wing: str, content: str) -> Written:
        """Add an entry to an agent's diary in `wing`, creating that if need be. It is redacted like mined text."""
        context = self._context
        palace = context.writable_palace()
        clean = Cleaner(context.config.settings.mining.redact)
        wing, room = names_for(context, wing, ROOM)
        new = NewDrawer(
            wing=wing,
            room=room,
            content=clean_content(content, clean),
            source=DrawerSource("manual", agent=check_agent(agent_identity)),
            requested_by=context.requested_by,
            project=context.project,
        )
        return palace.drawers.write([new])[0]

    def list(self) -> Sequence[DiarySummary]:
        """Return every diary that has an entry, the one that was last written in first."""
        return DIARIES.require(self._context.readable_palace(), "list the diaries").summaries()

    def read(self, agent_identity: str, wing: str, limit: int = 20, *, cursor: str | None = None) -> PagedList[Drawer]:
        """Return a page of an agent's entries, newest first. `cursor` is the `next_cursor` of the page before."""
        if not wing.strip():
            raise invalid("the wing is empty", "Name the wing that the diary is in.")
        where = Filter(wing=storable(wing), room=ROOM, agent=check_agent(agent_identity))
        return page_of_drawers(self._context.readable_palace(), where, read_limit(limit, 20), cursor)


def clean_content(content: str, clean: Cleaner) -> str:
    """Return an agent's text as it is to be stored. Raise if it is too large, or blank before or after cleaning."""
    if storable(content).strip():
        text = clean(check_content(content))
        if text.strip():
            return text
    raise invalid("the text is blank, so nothing was saved", "Give the text to remember.")
