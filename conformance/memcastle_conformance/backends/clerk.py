"""Drive a backend as the host would, without a source."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from datetime import UTC, datetime, timedelta
from itertools import count
from typing import Any, TypeVar

import pytest

from memcastle.model import times, transitions
from memcastle.model.contract import Link, Removal
from memcastle.model.drawers import Drawer, DrawerSource, NewDrawer, content_hash
from memcastle.model.filing import Filer, FilingPage, Incoming, Piece, Placement, Tally
from memcastle.model.identities import Bookmark, SourceKey
from memcastle.model.jobs import Job, Progress, new_job
from memcastle.model.queries import Filter, Match, Phrase
from memcastle.model.records import RECORD_TYPES
from memcastle.model.vectors import Passage, Space, Vector, key_of
from memcastle.palace.backend import Backend
from memcastle.palace.optional import OptionalPart

P = TypeVar("P")
Opener = Callable[[], Backend]
KEY = SourceKey("suite", None, "place")
FILER = Filer(KEY.id, KEY.source, "things", "recipe:1", "wing", False, KEY.locator)
SPACE = Space("space", "model", 4)
CURRENT = Filter()
HISTORY = Filter(historical=True)


def running_job(seconds: float = 600) -> Job:
    """Return a job that has been claimed for so long, and is not yet recorded."""
    job = new_job({"type": "mine"}, "suite")
    return transitions.claim(job, datetime.now(UTC), "suite", timedelta(seconds=seconds))


def copy_palace(origin: Backend, copy: Backend) -> None:
    """Export one palace with its history, and import that into another."""
    order = list(RECORD_TYPES.values())
    records = sorted(origin.transfer.dump(historical=True), key=lambda record: order.index(type(record)))
    copy.transfer.load(lambda: records, ("elsewhere", "elsewhere"))


class Clerk:
    """Files and finds things in a backend, as a running job that has its turn. Tests get one as the fixture `clerk`."""

    def __init__(self, palace: Backend) -> None:
        self.palace = palace
        self.job = palace.jobs.add(running_job())
        self._revisions = count()
        assert palace.runs.take_turn(KEY, self.job.fence)

    def close(self) -> None:
        self.palace.jobs.release(self.job.fence)
        self.palace.close()

    def part_or_skip(self, optional: OptionalPart[P]) -> P:
        """Return an optional part of the backend, or skip the test if the backend does not declare it."""
        part = optional.find(self.palace)
        if part is None:
            pytest.skip(f"the backend does not declare `{optional.name}` in its `optional_parts`")
        return part

    def document(self, id: str, *texts: str, links: Sequence[tuple[str, str]] = (), **more: Any) -> Incoming:
        """Return a new revision of a document, with a drawer for each text."""
        return Incoming(
            id=id,
            revision=str(next(self._revisions)),
            state="state",
            updated_at=None,
            placement=Placement(
                KEY.id, "wing", more.get("room", "room"), more.get("name"), more.get("title"), "Rocket"
            ),
            kind="file",
            uri=f"/files/{id}",
            tags=more.get("tags", []),
            metadata=more.get("metadata", {}),
            occurred_at=more.get("at"),
            links=[Link(kind, target) for kind, target in links],
            superseded=False,
            pieces=[Piece(text, content_hash(text)) for text in texts],
        )

    def commit(self, *documents: Incoming, removed: Sequence[str] = (), cursor: str = "1") -> Tally:
        """Commit one page, with its cursor and a position."""
        gone = [Removal(id, "deleted") for id in removed]
        page = FilingPage(documents, [], gone, times.now(), Progress(1), {"item": cursor})
        return self.palace.documents.commit(FILER, self.job.fence, page, Bookmark(cursor, "recipe"))

    def file(self, id: str, *texts: str, **more: Any) -> Tally:
        """Commit a page of one document."""
        return self.commit(self.document(id, *texts, **more))

    def note(self, text: str, name: str | None = None) -> Drawer:
        """Write a note."""
        new = NewDrawer("wing", "notes", text, DrawerSource("note"), "suite", name)
        return self.palace.drawers.write([new])[0].drawer

    def embed(self, vector_of: Callable[[str], Vector], space: Space = SPACE) -> None:
        """Give every drawer that has none one passage, with the vector of its text."""
        drawers = self.palace.drawers.many(self.palace.vectors.missing(space.id, HISTORY, 10_000)[0])
        vectors = {key_of(drawer.content): vector_of(drawer.content) for drawer in drawers}
        passages = [(drawer, [Passage(0, key_of(drawer.content))]) for drawer in drawers]
        self.palace.vectors.save(space, vectors, passages, self.job.fence, Progress())
        self.palace.vectors.settle(space.id)

    def drawer(self, text: str) -> Drawer:
        """Return the drawer, current or not, that has this text."""
        return next(drawer for drawer in self.palace.drawers.newest(HISTORY, 10_000) if drawer.content == text)

    def texts(self, where: Filter = CURRENT) -> list[str]:
        """Return the sorted texts of the drawers that pass the filter."""
        return sorted(drawer.content for drawer in self.palace.drawers.newest(where, 10_000))

    def found(
        self, *optional: str, required: Sequence[Phrase] = (), where: Filter = CURRENT, limit: int = 100
    ) -> list[str]:
        """Return the sorted texts that the word index proposes."""
        match = Match(tuple(required), tuple(map(Phrase, optional)))
        weights = [1.0] * (len(required) + len(optional))
        return sorted(drawer.content for drawer in self.palace.words.search(match, weights, where, limit))

    def faults(self) -> list[str]:
        """Return what an audit finds wrong."""
        return [finding.summary for finding in self.palace.upkeep.audit() if finding.status != "ok"]


class WithClerk:
    """The base of each class of checks."""

    @pytest.fixture
    def clerk(self, open_backend: Opener) -> Iterator[Clerk]:
        with closing(Clerk(open_backend())) as made:
            yield made
