"""Lay out facts and their conflicts for a terminal."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import pairwise

from memcastle.cli.terminal import terminal
from memcastle.cli.text import Line, Part, accent, bold, bullet, dim, facts, good, line_width, table, warn, width_of
from memcastle.model.facts import Fact
from memcastle.model.text import count
from memcastle.model.times import utc_second
from memcastle.wording.facts import WHY_PREFERRED, link_text


def list_lines(listed: Sequence[Fact], as_of: str | None = None) -> Iterator[Line]:
    """Yield each conflict among some facts with all its sides, and then the other facts."""
    shown: set[tuple[str, str, str]] = set()
    for fact in listed:
        if fact.lifecycle.state == "conflicting" and _triple(fact) not in shown:
            if shown:
                yield ""
            sides = sides_of(fact, as_of)
            shown.update(map(_triple, sides))
            yield from conflict_lines(sides)
    others = [fact for fact in listed if fact.lifecycle.state != "conflicting"]
    if shown and others:
        yield ""
    for fact in others:
        yield from summary_lines(fact)


def sides_of(fact: Fact, as_of: str | None = None) -> list[Fact]:
    """Return a conflicting fact and its rivals, the preferred one first."""
    rivals = terminal.castle.graph.facts.rivals(fact.id, as_of=as_of)
    return sorted([fact, *rivals], key=lambda side: not side.lifecycle.preferred)


def conflict_lines(sides: Sequence[Fact]) -> Iterator[Line]:
    """Yield the sides of a conflict, why the first is preferred, and the commands that settle it."""
    yield warn(f"Conflict: {count(len(sides), 'fact')} cannot hold at once.")
    for side in sides:
        yield from summary_lines(side)
    preferred, *others = sides
    if preferred.lifecycle.preferred and preferred.lifecycle.basis:
        why = WHY_PREFERRED[preferred.lifecycle.basis]
        yield bullet(f"{preferred.short_id} is preferred, since {why}. To settle it:", mark="→")
    commands = _settling_two(preferred, others[0]) if len(others) == 1 else _settling_several(preferred, others)
    yield from table([(accent(command), dim(f"# {effect}")) for command, effect in commands], indent="    ")


def summary_lines(fact: Fact) -> Iterator[Line]:
    """Yield a fact as a heading, with its evidence under it."""
    details = [fact.validity, fact.author, fact.project]
    if fact.lifecycle.confirmations:
        details.append(f"said {fact.lifecycle.confirmations + 1:,} times")
    heading = _heading(fact)
    detail_text = " · ".join(filter(None, details))
    line = [*heading, dim(f"  {detail_text}")]
    if sum(map(width_of, line)) <= line_width():
        yield line
    else:
        yield heading
        yield dim(bullet(detail_text, mark=" "))
    if fact.evidence:
        yield bullet(f"“{fact.evidence.quote}” in {fact.evidence.short_id}", mark=" ")


def history_lines(history: Sequence[Fact]) -> Iterator[Line]:
    """Yield each fact with what people have said of it."""
    for fact in history:
        yield from summary_lines(fact)
        for link in fact.lifecycle.links:
            if link.end == fact.id and (link.origin == "explicit" or link.kind == "supersedes"):
                yield bullet(link_text(link, fact), mark="→")


def fact_lines(fact: Fact) -> Iterator[Line]:
    """Yield all that is known of a fact, and its conflict if it is in one."""
    evidence = fact.evidence
    yield _heading(fact)
    yield from facts(
        ("Valid", fact.validity),
        ("Stated by" if fact.asserted_by else "Written by", fact.author),
        ("Extractor", fact.extractor),
        ("Confidence", f"{fact.confidence:g}"),
        ("Project", fact.project or "every project"),
        ("Evidence", f"“{evidence.quote}”" if evidence else None),
        ("From", evidence.uri or evidence.source if evidence else None),
        ("Read it", accent(f"memcastle show {evidence.short_id}") if evidence else None),
        *[("Link", link_text(link, fact)) for link in fact.lifecycle.links],
    )
    if fact.lifecycle.state == "conflicting":
        yield ""
        yield from conflict_lines(sides_of(fact))


def _heading(fact: Fact) -> list[Part]:
    parts: list[Part] = [bold(fact.short_id), f"  {fact.subject.name} ", accent(fact.predicate), f" {fact.object.name}"]
    if fact.lifecycle.preferred:
        parts.append(good("  preferred"))
    elif fact.lifecycle.state != "current":
        parts.append(warn(f"  {fact.lifecycle.state}"))
    return parts


def _settling_two(preferred: Fact, other: Fact) -> list[tuple[str, str]]:
    """Return the ways to settle a conflict of two sides, each as a command and what it would mean."""
    superseding = [_superseding(other, preferred), _superseding(preferred, other)]
    earlier, later = sorted((preferred, other), key=lambda side: side.valid_from)
    repetition = _repetition_after(earlier, later.valid_from)
    if repetition:
        command, _ = _superseding(later, repetition)
        change_back = (command, f"and then back on {utc_second(repetition.valid_from)}")
        superseding = [_superseding(earlier, later), change_back, _superseding(later, earlier)]
    return [*superseding, (f"memcastle fact link {preferred.short_id} refines {other.short_id}", "both hold")]


def _settling_several(preferred: Fact, others: Sequence[Fact]) -> list[tuple[str, str]]:
    """Return the commands that leave only the preferred side. Each earlier side holds until the next one begins."""
    in_order = sorted([*others, preferred], key=lambda side: side.valid_from)
    place = in_order.index(preferred)
    changes = [_superseding(earlier, later) for earlier, later in pairwise(in_order[: place + 1])]
    return changes + [_superseding(later, preferred) for later in in_order[place + 1 :]]


def _repetition_after(fact: Fact, moment: datetime) -> Fact | None:
    """Return the first fact that says the same as one, begins after a time, and has not ended."""
    history = terminal.castle.graph.facts.history(fact.id) if fact.lifecycle.confirmations else []
    same = [other for other in history if _triple(other) == _triple(fact) and other.valid_to is None]
    return next((other for other in same if other.valid_from > moment), None)


def _superseding(old: Fact, new: Fact) -> tuple[str, str]:
    """Return the command that lets one fact supersede another, and what it would mean. Only ids go into either."""
    command = f"memcastle fact supersede {old.short_id} --by {new.short_id}"
    if new.valid_from > old.valid_from:
        return command, f"it changed on {utc_second(new.valid_from)}"
    return command, f"{old.short_id} was never true"


def _triple(fact: Fact) -> tuple[str, str, str]:
    return fact.subject.id, fact.predicate, fact.object.id
