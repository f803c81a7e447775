"""`memcastle entity`: list and look up entities, give them aliases, hide false ones, and draw their neighbourhoods."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated

import typer

from memcastle.cli import diagrams, entity_text, fact_text
from memcastle.cli.graph_common import AsOf, OnlyProject, current_graph, why_no_entities, why_no_facts
from memcastle.cli.options import Cursor, Limit
from memcastle.cli.terminal import terminal
from memcastle.cli.text import Line, dim
from memcastle.model.errors import InvalidInput, NotFound

app = typer.Typer(help="Look up the people, projects, tools and places that the palace knows by name.")

Name = Annotated[str, typer.Argument(metavar="NAME")]
Alias = Annotated[str, typer.Argument(metavar="ALIAS")]

_FORMATS = ("tree", "json", "mermaid", "dot")
_SHOWN_FACTS = 20
_SHOWN_MENTIONS = 10


@app.command("list")
def list_entities(
    part: Annotated[str | None, typer.Argument(metavar="[PART]")] = None,
    project: OnlyProject = None,
    kind: Annotated[str | None, typer.Option("--kind", metavar="KIND", help="Such as person, tool or place.")] = None,
    hidden: Annotated[bool, typer.Option("--hidden", help="List the hidden ones instead.")] = False,
    sort: Annotated[str, typer.Option(metavar="ORDER", help="mentions or name.")] = "mentions",
    limit: Limit = 50,
    cursor: Cursor = None,
) -> None:
    """List entities, or those with PART in a name. The most mentioned come first."""
    graph = current_graph()
    entities = graph.entities.list(
        name=part, kind=kind, project=project, hidden=hidden, sort=sort, limit=limit, cursor=cursor
    )
    terminal.answer(entities, lambda: entity_text.list_lines(entities))
    if not entities and not hidden:
        terminal.note(why_no_entities(graph) or "there are others. `memcastle entity list` alone lists them.")
    if entities.next_cursor:
        terminal.note(f"for more, add --cursor {entities.next_cursor}")


@app.command()
def show(name: Name, as_of: AsOf = None) -> None:
    """Show an entity's aliases, its facts with their evidence, and where it is mentioned.

    NAME is any of its spellings, or its id. --as-of chooses the facts; the rest is as it is now.
    """
    graph = current_graph()
    entity = graph.entities.get(name)
    facts = graph.facts.list(entity.id, as_of=as_of, limit=_SHOWN_FACTS)
    mentions = graph.entities.mentions(entity.id, limit=_SHOWN_MENTIONS)
    candidates = graph.entities.candidates(entity.id)

    def lines() -> Iterator[Line]:
        yield from entity_text.heading_lines(entity)
        yield ""
        yield from fact_text.list_lines(facts, as_of)
        if not facts:
            yield dim(f"No fact holds: {why_no_facts(graph, entity.id)}")
        yield from entity_text.mention_lines(entity, mentions)
        yield from entity_text.candidate_lines(entity, candidates)

    terminal.answer(entity.to_json() | {"facts": facts, "mentioned_in": mentions, "candidates": candidates}, lines)
    if facts.next_cursor:
        terminal.note(f"it has more facts. `memcastle fact list {entity.short_id}` lists them.")


@app.command("alias")
def add_alias(name: Name, alias: Alias) -> None:
    """Give an entity another name. If ALIAS is another entity's name or id, the two become one."""
    entities = current_graph().entities
    meant_before = _id_of(alias)
    entity = entities.add_alias(name, alias)
    terminal.answer(entity, lambda: [f"{entity.name} is also known as: {', '.join(entity.aliases) or entity.name}."])
    if meant_before not in (None, entity.id) and _id_of(alias) == entity.id:
        terminal.note(f"{alias} was an entity too, and the two are now one. `entity unalias` parts them again.")


@app.command()
def unalias(name: Name, alias: Alias) -> None:
    """Take a name from an entity. If drawers have that name, it becomes an entity of its own."""
    entity = current_graph().entities.remove_alias(name, alias)
    terminal.answer(entity, lambda: [f"{alias} is no longer a name of {entity.name}."])


@app.command()
def hide(name: Name) -> None:
    """Hide a false entity with its facts, however often its name is extracted again."""
    entity = current_graph().entities.hide(name)
    undo = f"memcastle entity unhide {entity.short_id}"
    terminal.answer(entity, lambda: [f"Hid {entity.name}, with its facts. `{undo}` brings it back."])


@app.command()
def unhide(name: Name) -> None:
    """Show a hidden entity again."""
    entity = current_graph().entities.unhide(name)
    terminal.answer(entity, lambda: [f"{entity.name} is shown again."])


@app.command("graph")
def draw(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]")] = None,
    depth: Annotated[int, typer.Option(metavar="N", help="Facts to follow in a row, up to 3.")] = 1,
    limit: Annotated[int, typer.Option(metavar="N", help="How many entities, up to 200.")] = 50,
    as_of: AsOf = None,
    format: Annotated[str | None, typer.Option(metavar="NAME", help="tree, json, mermaid or dot.")] = None,
) -> None:
    """Draw the facts around an entity or, without NAME, the newest facts."""
    format = diagrams.choose_format(format, _FORMATS, "entity graph")
    graph = current_graph()
    found = graph.neighbourhood(name, depth=depth, limit=limit, as_of=as_of)
    lines = entity_text.neighbourhood_lines(found, format)
    if format is None:
        terminal.answer(found, lambda: lines)
    else:
        terminal.report(found, lines)
    if found.truncated:
        terminal.note("there is more than was followed. Raise --limit, or name an entity.")
    elif not found.edges:
        terminal.note(f"no fact holds: {why_no_facts(graph, name)}")


def _id_of(name: str) -> str | None:
    """Return the id of the one entity that a name means, if there is one."""
    with suppress(NotFound, InvalidInput):
        return terminal.castle.graph.entities.get(name).id
    return None
