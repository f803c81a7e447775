"""Read the diaries of agents, and add an entry to one."""

from starlette.responses import Response

from memcastle.model.drawers import Drawer
from memcastle.model.paging import PagedList
from memcastle.web.routing import Pages
from memcastle.web.visit import Visit

_PER_PAGE = 20

pages = Pages()


@pages.get("diary")
def diary(visit: Visit) -> Response:
    """List the diaries, and show a page of one: the latest that fits what the address says of an agent and a wing."""
    diaries = visit.castle.diary.list()
    agent = visit.query.optional("agent")
    wing = visit.query.optional("wing")
    fitting = [diary for diary in diaries if agent in (None, diary.agent) and wing in (None, diary.wing)]
    chosen = fitting[0] if fitting else None
    entries: PagedList[Drawer] = PagedList()
    if chosen:
        entries = visit.castle.diary.read(chosen.agent, chosen.wing, _PER_PAGE, cursor=visit.query.optional("cursor"))
    return visit.render("diary.html", diaries=diaries, chosen=chosen, entries=entries)


@pages.post("diary")
def write(visit: Visit) -> Response:
    """Add an entry to a diary, which begins with its first."""
    form = visit.form
    written = visit.castle.diary.write(form.text("agent").strip(), form.text("wing").strip(), form.text("text"))
    address = visit.url("diary", agent=written.drawer.source.agent, wing=written.drawer.wing_name)
    return visit.done(address, "Added to the diary." if written.created else "The diary has that entry already.")
