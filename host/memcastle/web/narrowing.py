"""The fields that narrow a search or the timeline."""

from dataclasses import dataclass
from typing import Any

from memcastle.services.castle import Castle
from memcastle.web.visit import Fields

# Each field's name in an address, with the keyword that `Castle.search` has for it.
_KEYWORDS = {
    "project": "project",
    "source": "source",
    "since": "happened_since",
    "before": "happened_before",
    "wing": "wing",
    "file": "file",
    "command": "command",
    "branch": "branch",
}
_MOST_CHOICES = 200


@dataclass(frozen=True)
class Choices:
    """The values that the fields offer."""

    projects: list[str]
    sources: list[str]
    tags: list[str]


def read_filters(query: Fields) -> dict[str, Any]:
    """Return the filters that an address has, as keywords of a search or a timeline."""
    filters: dict[str, Any] = {keyword: query.optional(name) for name, keyword in _KEYWORDS.items()}
    filters["tags"] = [tag for tag in query.getlist("tag") if tag.strip()]
    return {keyword: value for keyword, value in filters.items() if value}


def choices_in(castle: Castle) -> Choices:
    """Return the palace's projects, sources and commonest tags."""
    summary = castle.summary
    if not summary.is_available:
        return Choices([], [], [])
    return Choices(
        projects=projects_in(castle),
        sources=sorted(tally.name for tally in summary.sources()),
        tags=sorted((tally.name for tally in summary.tags(limit=_MOST_CHOICES)), key=str.casefold),
    )


def projects_in(castle: Castle) -> list[str]:
    """Return the names of the most recently active projects, in alphabetical order."""
    if not castle.summary.is_available:
        return []
    return sorted((tally.name for tally in castle.summary.projects(limit=_MOST_CHOICES)), key=str.casefold)
