"""All that a search can be asked. The command's flags, the REST parameters and the MCP arguments are made from it."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, get_args

from memcastle.model import times
from memcastle.model.frozen import REQUIRED, frozen
from memcastle.model.queries import Filter
from memcastle.model.text import as_texts
from memcastle.search import filters
from memcastle.search.filters import When


class About(NamedTuple):
    """How the front ends present a parameter."""

    help: str
    role: Literal["option", "filter", "validity"]
    """A `filter` sets the field of its name in `Filter`, and those about `validity` are read together."""
    metavar: str = "NAME"
    wire_name: str | None = None
    """Its name in REST and MCP, if that is another."""
    flag: str | None = None
    """Its flag, if that is not made from its name."""


@frozen
class SearchRequest:
    """A search as it was asked for, unchecked. `Castle.search` has a parameter for each field."""

    query: Annotated[
        str, About("Words, or a question. A phrase in double quotes must be there. End a prefix with *.", "option")
    ]
    limit: Annotated[int, About("How many hits.", "option", "N")] = 10
    wing: Annotated[str | None, About("Only this wing.", "filter")] = None
    room: Annotated[str | None, About("Only this room.", "filter")] = None
    project: Annotated[
        str | None, About("Only this repository or folder: its files, conversations, issues and notes.", "filter")
    ] = None
    source: Annotated[str | None, About("Only what this source mined.", "filter")] = None
    source_kind: Annotated[str | None, About("file, note, manual, transcript or other.", "filter", "KIND")] = None
    tags: Annotated[Sequence[str], About("Only drawers with every tag given.", "filter", "TAG", flag="--tag")] = ()
    happened_since: Annotated[
        When, About("Only what happened since: 2026-09-30, 7d, yesterday, last week.", "filter", "WHEN", flag="--since")
    ] = None
    happened_before: Annotated[When, About("Only what happened before.", "filter", "WHEN", flag="--before")] = None
    file: Annotated[str | None, About("Only this file or folder, and work that touched it.", "filter", "PATH")] = None
    command: Annotated[str | None, About("Only work that ran a command with this text.", "filter", "TEXT")] = None
    branch: Annotated[str | None, About("Only work on this branch.", "filter")] = None
    memories: Annotated[bool, About("Only memories: notes, checkpoints and what was remembered.", "filter")] = False
    as_of: Annotated[
        When, About("Search what was current at this time: YYYY-MM-DD or RFC 3339.", "validity", "TIME")
    ] = None
    since: Annotated[
        When, About("Search what was current at or after this time.", "validity", "TIME", "from", flag="--from")
    ] = None
    until: Annotated[When, About("Search what was current before this time.", "validity", "TIME")] = None
    include_historical: Annotated[bool, About("Search replaced text too.", "validity")] = False
    where: Annotated[
        Mapping[str, object] | None,
        About("Only with this metadata, such as state=open. Nested keys have dots.", "filter", "KEY=VALUE"),
    ] = None
    prefer_project: Annotated[
        str | None, About("Rank this project's hits higher. A clearly better one from elsewhere still leads.", "option")
    ] = None
    ranking: Annotated[str, About("auto, lexical, static, semantic or hybrid.", "option", "HOW")] = "auto"
    sort: Annotated[str, About("relevance, or time for the newest first.", "option", "BY")] = "relevance"
    profile: Annotated[str | None, About("Go by the vectors of this embedding profile.", "option")] = None
    expand: Annotated[bool, About("Add what the hits are linked to, or share entities with.", "option")] = False
    cursor: Annotated[str | None, About("Go on from where an earlier page ended.", "option", "CURSOR")] = None

    def to_filter(self, folder: Path | None = None, home: Path | None = None) -> Filter:
        """Return the filter that the fields ask for. `filters.checked` makes it fit for a backend.

        `folder` is where the user is working, and `home` is their home folder. A file's path may start from either.
        """
        values = {name: getattr(self, name) for name, _, about, _ in PARAMETERS if about.role == "filter"}
        values["tags"] = tuple(as_texts(self.tags))
        values["metadata"] = filters.pairs(values.pop("where") or {})
        happened = filters.happened_span(self.happened_since, self.happened_before, times.now())
        values["happened_since"], values["happened_before"] = happened
        if self.file is not None:
            from memcastle.search.file_filter import file_names  # Spares other searches its start-up time.

            values["file"] = file_names(self.file, folder, home or Path.home())
        valid = filters.valid_span(self.as_of, self.since, self.until, self.include_historical)
        return Filter(**values, valid=valid, historical=self.include_historical)


class Parameter(NamedTuple):
    """A field of `SearchRequest`, for a front end to make its own from."""

    name: str
    type: Any
    about: About
    default: Any
    """`REQUIRED` if it has none."""


def _parameters() -> list[Parameter]:
    parameters = []
    for name, annotation in SearchRequest.__annotations__.items():
        type, about = get_args(annotation)
        parameters.append(Parameter(name, type, about, getattr(SearchRequest, name, REQUIRED)))
    return parameters


PARAMETERS = _parameters()
