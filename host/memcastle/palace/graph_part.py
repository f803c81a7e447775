"""The optional part `graph` of a backend: entities, their mentions, and claims about them."""

from __future__ import annotations  # Every command loads this module, and few need its types.

from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from memcastle.model.claims import Claim, ClaimChange, ClaimLink, ClaimQuery
    from memcastle.model.drawers import NewDrawer, Written
    from memcastle.model.entities import Entity, EntityQuery, Mention
    from memcastle.model.extraction import Backlog, Extracted, ExtractionTally, FoundName
    from memcastle.model.jobs import Fence, Progress
    from memcastle.model.queries import Filter


class Extractions(Protocol):
    """Keep track of the drawers that each extractor has read. It reads the current ones that were mined, and notes."""

    def unread(
        self, extractor: str, where: Filter, after: int, limit: int, *, with_failed: bool = True
    ) -> tuple[list[str], int]:
        """Return the ids of the next drawers that it has not read or has failed on, and the position after them.

        The first position is 0. Drawers come in the order in which they were stored. Those that it has failed on come
        only `with_failed`.
        """

    def backlog(self, extractor: str, where: Filter) -> Backlog:
        """Count the drawers that `unread` would give."""

    def save(
        self, extractor: str, batch: Sequence[Extracted], fence: Fence, progress: Progress, *, typos: bool
    ) -> ExtractionTally:
        """Add a batch's mentions and claims in order, mark its drawers as read and save the progress, all or none.

        Names go through `resolve` and, with `typos`, through `resolve_typo`. A drawer is passed over if it has been
        read already, is gone, or has other text by now. A claim begins when its drawer's text was said or written.
        """

    def clear(self, where: Filter) -> int:
        """Delete what any extractor found in these drawers, except claims that have a link. Return how many drawers."""


class Entities(Protocol):
    """Find entities, and record what people say about them."""

    def many(self, ids: Sequence[str]) -> list[Entity]:
        """Return those of these entities that exist, in the same order."""

    def with_short_id(self, digits: str) -> list[Entity]:
        """Return the entities whose ids end with these lower-case digits, of which there are at least seven."""

    def with_key(self, key: str) -> list[Entity]:
        """Return the entities, hidden ones too, of which a spelling has this `name_key`."""

    def matching(self, query: EntityQuery, skip: int, limit: int) -> list[Entity]:
        """Return a page of a list of entities."""

    def spellings(self) -> list[tuple[str, str]]:
        """Return the id and the name of every spelling of every entity that is not hidden."""

    def mentions(self, id: str, where: Filter, skip: int, limit: int) -> list[Mention]:
        """Return a page of an entity's mentions in drawers that pass the filter, one for each drawer, newest first."""

    def mentioned_in(self, drawer_ids: Sequence[str]) -> dict[str, list[Entity]]:
        """Return, by drawer, the entities that these drawers mention and that are not hidden."""

    def add_mention(self, drawer_id: str, found: FoundName) -> tuple[Entity, bool]:
        """Record by hand that a drawer mentions a name. Return its entity, and whether the mention is new."""

    def add_alias(self, id: str, alias: str, merged_id: str | None) -> None:
        """Give an entity another name. The entity `merged_id` becomes part of it, with all its spellings."""

    def remove_alias(self, id: str, key: str) -> bool:
        """Take the spellings with this key from an entity. Those that are in use become an entity of their own.

        Return false, and change nothing, if the entity has no such spelling or no other.
        """

    def set_hidden(self, id: str, hidden: bool) -> None:
        """Hide an entity, and any later one that has the `key_digest` of one of its spellings. Or undo that."""


class Claims(Protocol):
    """Store claims, and the links that people make between them."""

    def matching(self, query: ClaimQuery, limit: int) -> list[Claim]:
        """Return the asserted claims and then the extracted ones, each by falling `valid_from` and id."""

    def with_short_id(self, digits: str) -> list[str]:
        """Return the ids of the claims that end with these lower-case digits, of which there are at least seven."""

    def links(self, ids: Sequence[str]) -> list[ClaimLink]:
        """Return the links that start or end at these claims, oldest first."""

    def change(self, changes: Sequence[ClaimChange], drawers: Sequence[NewDrawer]) -> tuple[list[str], list[Written]]:
        """Write drawers and make changes, all or none. Return each change's new claim, or else its link's end.

        What is there already is not added again. A link to a claim that does not exist raises `graph::fact_not_found`.
        """

    def erase(self, id: str) -> None:
        """Delete a claim with its links, and the names that nothing else uses. The scrub is left to the caller."""


class KnowledgeGraph(Protocol):
    """Store entities and facts. Without it, `extract`, `entity` and `fact` are refused.

    Erasing a drawer erases its mentions and claims, and every name that nothing else uses. `Upkeep.rewrite` reaches
    names and reasons, and `Transfer` carries the `GraphRecord`s.
    """

    @property
    def extractions(self) -> Extractions: ...

    @property
    def entities(self) -> Entities: ...

    @property
    def claims(self) -> Claims: ...
