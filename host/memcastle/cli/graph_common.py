"""What `memcastle entity` and `memcastle fact` share: their flags, a graph that is up to date, and why it is empty."""

from typing import Annotated

import typer

from memcastle.cli.terminal import terminal
from memcastle.services.graph.graph import EntityGraph

AsOf = Annotated[str | None, typer.Option(metavar="DATE", help="As it was then, such as 2026-03. Times are in UTC.")]
OnlyProject = Annotated[str | None, typer.Option(metavar="NAME", help="Default: every project.")]


def current_graph() -> EntityGraph:
    """Return the graph, once it has caught up on the unread drawers. If those are too many, say so instead."""
    castle = terminal.castle_here
    notice = castle.extract_pending()
    if notice:
        terminal.note(notice)
    return castle.graph


def why_no_entities(graph: EntityGraph) -> str | None:
    """Return what to do about a palace that knows no entity at all, or `None` if it knows one."""
    if graph.entities.list(limit=1):
        return None
    if graph.entities.list(hidden=True, limit=1):
        return "every entity is hidden. `memcastle entity list --hidden` lists them."
    if not terminal.castle.wings.list():
        return "the palace is empty. Fill it with `memcastle mine PATH`, or state a fact with `memcastle fact add`."
    return (
        "no name has been extracted yet. `memcastle extract` reads the drawers, and `memcastle fact add` adds a fact."
    )


def why_no_facts(
    graph: EntityGraph, entity: str | None, project: str | None = None, predicate: str | None = None
) -> str:
    """Return why no fact holds at the time that was asked about, and what to do."""
    if graph.facts.list(entity, project=project, predicate=predicate, include_historical=True, limit=1):
        return "there are facts at other times. `memcastle fact list --include-historical` lists them."
    if (project or predicate) and graph.facts.list(entity, include_historical=True, limit=1):
        return "there are facts of other projects or predicates. Leave out --project and --predicate to see them."
    if entity and graph.entities.get(entity).hidden:
        return f"it is hidden, with its facts. Run `memcastle entity unhide {graph.entities.get(entity).short_id}`."
    return why_no_entities(graph) or "none has been extracted or stated. `memcastle fact add` states one."
