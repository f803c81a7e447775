"""`memcastle fact`: state facts, list them at any time, and correct them."""

from typing import Annotated

import typer

from memcastle.cli import fact_text
from memcastle.cli.graph_common import AsOf, OnlyProject, current_graph, why_no_facts
from memcastle.cli.options import Agent, Cursor, Limit, Reason, Yes
from memcastle.cli.progress import ProgressDisplay
from memcastle.cli.terminal import terminal
from memcastle.model.facts import Fact
from memcastle.model.ids import short_id
from memcastle.model.times import rfc3339, utc_second

app = typer.Typer(help="State facts, list them as of any date, and settle their conflicts.")

Reference = Annotated[str, typer.Argument(metavar="ID")]
Kind = Annotated[str | None, typer.Option(metavar="KIND", help="Such as person, project or place.")]


@app.command()
def add(
    subject: Annotated[str, typer.Argument(metavar="SUBJECT")],
    predicate: Annotated[str, typer.Argument(metavar="PREDICATE")],
    object: Annotated[str, typer.Argument(metavar="OBJECT")],
    valid_from: Annotated[str | None, typer.Option("--from", metavar="DATE", help="In UTC. Default: now.")] = None,
    until: Annotated[str | None, typer.Option(metavar="DATE", help="When it stopped being true.")] = None,
    confidence: Annotated[float, typer.Option(metavar="N", help="From 0 to 1.")] = 1.0,
    subject_kind: Kind = None,
    object_kind: Kind = None,
    project: Annotated[str | None, typer.Option(metavar="NAME", help="Default: the working directory's.")] = None,
    agent: Agent = None,
) -> None:
    """State a fact, such as: Ada located_in Paris.

    A name that is not known yet makes a new entity. A predicate is any word or two.
    """
    facts = current_graph().facts
    fact = facts.add(
        subject,
        predicate,
        object,
        valid_from=valid_from,
        valid_to=until,
        confidence=confidence,
        subject_kind=subject_kind,
        object_kind=object_kind,
        project=project,
        agent=agent,
    )
    _answer_change(fact, "Added")
    if fact.lifecycle.state != "conflicting" and facts.rivals(fact.id, as_of=fact.valid_from):
        command = f"memcastle fact list {short_id(fact.subject.id)} --conflicts --as-of {rfc3339(fact.valid_from)}"
        terminal.warn(f"it conflicts with another fact at its start. See `{command}`.")


@app.command("list")
def list_facts(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]")] = None,
    as_of: AsOf = None,
    project: OnlyProject = None,
    predicate: Annotated[str | None, typer.Option(metavar="WORD", help="Such as located_in.")] = None,
    conflicts: Annotated[bool, typer.Option("--conflicts", help="Only those that contradict another.")] = False,
    include_historical: Annotated[
        bool, typer.Option("--include-historical", help="Those that hold at other times too.")
    ] = False,
    limit: Limit = 50,
    cursor: Cursor = None,
) -> None:
    """List the facts that hold, or those about one entity. Conflicts come first."""
    graph = current_graph()
    facts = graph.facts.list(
        name,
        project=project,
        predicate=predicate,
        as_of=as_of,
        include_historical=include_historical,
        conflicts=conflicts,
        limit=limit,
        cursor=cursor,
    )
    when = f"as of {as_of}" if as_of else "now"
    if facts:
        terminal.answer(facts, lambda: fact_text.list_lines(facts, as_of))
    elif conflicts:
        terminal.answer(facts, lambda: [f"No facts conflict {when}."])
    else:
        terminal.answer(facts, lambda: [f"No such fact holds {when}."])
        terminal.note(why_no_facts(graph, name, project, predicate))
    if facts.next_cursor:
        terminal.note(f"for more, add --cursor {facts.next_cursor}")


@app.command()
def show(reference: Reference) -> None:
    """Show a fact with its evidence, its links and any conflict."""
    fact = current_graph().facts.get(reference)
    terminal.answer(fact, lambda: fact_text.fact_lines(fact))


@app.command()
def history(reference: Reference, as_of: AsOf = None) -> None:
    """Show a fact with all that came before and after it, earliest first."""
    facts = current_graph().facts.history(reference, as_of=as_of)
    nothing = [f"Nothing of it had begun as of {as_of}. Leave out --as-of to see all of it."]
    terminal.answer(facts, lambda: fact_text.history_lines(facts) if facts else nothing)


@app.command()
def supersede(
    reference: Reference,
    object: Annotated[str | None, typer.Argument(metavar="[OBJECT]")] = None,
    by: Annotated[str | None, typer.Option(metavar="ID", help="The fact that holds instead.")] = None,
    at: Annotated[
        str | None, typer.Option(metavar="DATE", help="When it changed. Default: now, or when the other fact began.")
    ] = None,
    reason: Reason = None,
    agent: Agent = None,
) -> None:
    """Correct a fact with a new object, or by another fact. The old one stays in history, with its evidence."""
    facts = current_graph().facts
    new = facts.supersede(reference, object, by=by, at=at, reason=reason, agent=agent)
    old = facts.get(reference)
    _answer_change(new, f"{_sentence('Superseded', old)}\nIn its place is")
    if at:
        _warn_if_never_true(old)


@app.command()
def invalidate(
    reference: Reference,
    at: Annotated[str | None, typer.Option(metavar="DATE", help="When it stopped being true. Default: now.")] = None,
    never_true: Annotated[bool, typer.Option("--never-true", help="It was wrong from the start.")] = False,
    reason: Reason = None,
    agent: Agent = None,
) -> None:
    """End a fact that nothing replaces. It stays in history."""
    fact = current_graph().facts.invalidate(reference, at=at, never_true=never_true, reason=reason, agent=agent)
    _answer_change(fact, "Invalidated")
    if at:
        _warn_if_never_true(fact)


@app.command()
def link(
    reference: Reference,
    kind: Annotated[str, typer.Argument(metavar="KIND")],
    other: Annotated[str, typer.Argument(metavar="OTHER")],
    reason: Reason = None,
    agent: Agent = None,
) -> None:
    """Say that a fact confirms, contradicts or refines another.

    `contradicts` opens a conflict. Either of the others settles one, and lets both facts stand.
    """
    _answer_change(current_graph().facts.link(reference, kind, other, reason=reason, agent=agent), "Linked")


@app.command()
def forget(reference: Reference, yes: Yes = False) -> None:
    """Erase a fact for good, with the names that nothing else has. Its drawer stays."""
    facts = terminal.castle.graph.facts
    fact = facts.get(reference)
    terminal.confirm(f"Erase the fact {fact.statement!r} for good?", yes)
    erased = facts.forget(fact.id, observer=ProgressDisplay())
    terminal.answer(erased, lambda: [f"Erased {erased.short_id}."])
    if erased.evidence:
        terminal.warn(f"its drawer still says it. `memcastle forget {erased.evidence.short_id}` erases that.")
    if erased.lifecycle.confirmations:
        terminal.warn("other facts say the same, and stay. `memcastle fact list` shows them.")


def _answer_change(fact: Fact, lead: str) -> None:
    """Print a fact that was added or changed and, on standard error, any conflict that it is in."""
    terminal.answer(fact, lambda: [_sentence(lead, fact)])
    if fact.lifecycle.state == "conflicting":
        terminal.tell(*fact_text.conflict_lines(fact_text.sides_of(fact)))


def _warn_if_never_true(fact: Fact) -> None:
    """Say so if a fact was ended before its start, as one is that was added today without `--from`."""
    if fact.valid_to == fact.valid_from:
        terminal.warn(
            f"{fact.short_id} began only on {utc_second(fact.valid_from)}, so it now holds at no time. "
            "If it held earlier, add it with --from and --until."
        )


def _sentence(lead: str, fact: Fact) -> str:
    return f"{lead} {fact.short_id}: {fact.statement}, {fact.validity}."
