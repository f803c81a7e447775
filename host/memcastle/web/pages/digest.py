"""The digest: a project's current state, as its agents are told it."""

from starlette.responses import Response

from memcastle.web.narrowing import projects_in
from memcastle.web.routing import Pages
from memcastle.web.visit import Visit

pages = Pages()


@pages.get("digest")
def digest(visit: Visit) -> Response:
    """Show the digest of a project, or that of no project."""
    found = visit.castle.digest(visit.query.optional("project"), everyone=visit.query.flag("everyone"))
    contradictions = [[pair.one, pair.other] for pair in found.contradictions]
    return visit.render("digest.html", digest=found, contradictions=contradictions, projects=projects_in(visit.castle))
