"""Lay out facts and their conflicts for a terminal."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, time

from memcastle.cli.terminal import terminal
from memcastle.cli.text import Line, Part, accent, bold, bullet, dim, facts, good, line_width, table, warn, width_of
from memcastle.model.facts import Fact, FactLink
from memcastle.model.ids import short_id
from memcastle.model.text import count

_WHY_PREFERRED = {
    "assertion": "it was stated more directly: your word counts before an agent's, and both before extraction",
    "confidence": "its confidence is clearly higher",
    "source": "[preferences] ranks its source higher",
    "recency": "it began later",
}
_PASSIVE = {
    "confirms": "confirmed by",
    "contradicts": "contradicted by",
    "refines": "refined by",
    "supersedes": "superseded by",
    "invalidates": "invalidated",
}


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
        why = _WHY_PREFERRED[preferred.lifecycle.basis]
        yield bullet(f"{preferred.short_id} is preferred, since {why}. To settle it:", mark="→")
    commands = [_superseding(other, preferred) for other in others]
    if len(others) == 1:
        commands.append(_superseding(preferred, others[0]))
        commands.append((f"memcastle fact link {preferred.short_id} refines {others[0].short_id}", "both hold"))
    yield from table([(accent(command), dim(f"# {effect}")) for command, effect in commands], indent="    ")


def summary_lines(fact: Fact) -> Iterator[Line]:
    """Yield a fact as a heading, with its evidence under it."""
    details = [validity(fact), fact.author, fact.project]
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
                yield bullet(_link_text(link, fact), mark="→")


def fact_lines(fact: Fact) -> Iterator[Line]:
    """Yield all that is known of a fact, and its conflict if it is in one."""
    evidence = fact.evidence
    yield _heading(fact)
    yield from facts(
        ("Valid", validity(fact)),
        ("Stated by" if fact.asserted_by else "Written by", fact.author),
        ("Extractor", fact.extractor),
        ("Confidence", f"{fact.confidence:g}"),
        ("Project", fact.project or "every project"),
        ("Evidence", f"“{evidence.quote}”" if evidence else None),
        ("From", evidence.uri or evidence.source if evidence else None),
        ("Read it", accent(f"memcastle show {evidence.short_id}") if evidence else None),
        *[("Link", _link_text(link, fact)) for link in fact.lifecycle.links],
    )
    if fact.lifecycle.state == "conflicting":
        yield ""
        yield from conflict_lines(sides_of(fact))


def validity(fact: Fact) -> str:
    """Say when a fact holds, such as `since 2026-03-01`."""
    if fact.valid_to == fact.valid_from:
        return "never true"
    start = _utc_time(fact.valid_from)
    if fact.valid_to:
        return f"from {start} until {_utc_time(fact.valid_to)}"
    return f"from {start}" if fact.lifecycle.state == "future" else f"since {start}"


def _heading(fact: Fact) -> list[Part]:
    parts: list[Part] = [bold(fact.short_id), f"  {fact.subject.name} ", accent(fact.predicate), f" {fact.object.name}"]
    if fact.lifecycle.preferred:
        parts.append(good("  preferred"))
    elif fact.lifecycle.state != "current":
        parts.append(warn(f"  {fact.lifecycle.state}"))
    return parts


def _superseding(old: Fact, new: Fact) -> tuple[str, str]:
    """Return the command that lets one fact supersede another, and what it would mean. Only ids go into either."""
    command = f"memcastle fact supersede {old.short_id} --by {new.short_id}"
    if new.valid_from > old.valid_from:
        return command, f"it changed on {_utc_time(new.valid_from)}"
    return command, f"{old.short_id} was never true"


def _link_text(link: FactLink, fact: Fact) -> str:
    """Say what a link means for the fact at one of its ends."""
    if link.end != fact.id:
        text = f"{link.kind} {short_id(link.end)}"
    elif link.start:
        text = f"{_PASSIVE[link.kind]} {short_id(link.start)}"
    else:
        text = _PASSIVE[link.kind].removesuffix(" by")
    if link.at:
        text += f" ({'an agent' if link.made_by == 'agent' else 'the user'}, {_utc_time(link.at)})"
    return f"{text}: {link.reason}" if link.reason else text


def _utc_time(moment: datetime) -> str:
    """Return a time as `--as-of` takes it: in UTC, and as a date alone if it is midnight."""
    moment = moment.astimezone(UTC)
    day = moment.date().isoformat()
    return day if moment.time() == time.min else f"{day} {moment:%H:%M} UTC"


def _triple(fact: Fact) -> tuple[str, str, str]:
    return fact.subject.id, fact.predicate, fact.object.id
