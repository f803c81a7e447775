"""An agent's diary: its own entries, in the room `diary` of a wing."""

from memcastle.model.cleaning import Cleaner
from memcastle.model.drawers import Drawer, DrawerSource, NewDrawer, Written
from memcastle.model.errors import invalid
from memcastle.model.names import name_problem
from memcastle.model.paging import PagedList
from memcastle.model.queries import Filter
from memcastle.model.text import storable
from memcastle.services.context import Context, read_limit
from memcastle.services.memory.drawers import check_content
from memcastle.services.memory.hierarchy import names_for
from memcastle.services.paging import page_of_drawers

ROOM = "diary"


class Diary:
    def __init__(self, context: Context) -> None:
        self._context = context

    def write(self, agent_identity: str, wing: str, content: str) -> Written:
        context = self._context
        palace, clean = context.writable_palace(), Cleaner(context.config.settings.mining.redact)
        new = NewDrawer(
            *names_for(context, wing, ROOM),
            cleaned(content, clean),
            DrawerSource("manual", agent=_agent(agent_identity)),
            context.requested_by,
            project=context.project,
        )
        return palace.drawers.write([new])[0]

    def read(self, agent_identity: str, wing: str, limit: int = 20, *, cursor: str | None = None) -> PagedList[Drawer]:
        """Return a page of an agent's entries, newest first. `cursor` is the `next_cursor` of the page before."""
        if not wing.strip():
            raise invalid("the wing is empty", "Name the wing that the diary is in.")
        where = Filter(wing=storable(wing), room=ROOM, agent=_agent(agent_identity))
        return page_of_drawers(self._context.readable_palace(), where, read_limit(limit, 20), cursor)


def cleaned(content: str, clean: Cleaner) -> str:
    """Cleaning can leave nothing of a text that was not blank."""
    if not storable(content).strip() or not (text := clean(check_content(content))).strip():
        raise invalid("the text is blank, so nothing was saved", "Give the text to remember.")
    return text


def _agent(name: str) -> str:
    if fault := name_problem(name, "agent"):
        raise invalid(f"the agent identity {fault}", "Give a short name, such as `claude`.")
    return name
