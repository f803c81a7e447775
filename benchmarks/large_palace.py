"""Fill a palace of any size, as long use would: `PYTHONPATH=tests python -m benchmarks.large_palace DRAWERS`.

It has sessions with their activity, files, issues, notes, checkpoints and memories, of many projects and days. Pages go
straight to the backend, which is several times quicker than mining them. The constants below name a few things that
are the same at every size, so that one question can be put to palaces of different sizes.
"""

import random
import sys
import uuid
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from itertools import count
from typing import Any

from benchmarks.transcripts import passages
from memcastle import Castle
from memcastle.model import times, transitions
from memcastle.model.drawers import DrawerSource, NewDrawer, content_hash
from memcastle.model.filing import Filer, FilingPage, Incoming, Piece, Placement
from memcastle.model.identities import Bookmark, SourceKey
from memcastle.model.jobs import Progress
from memcastle.model.threads import Activity, ThreadPlace
from memcastle_conformance.backends.clerk import running_job

BUSY_PROJECT = "project_0"
"""It has nearly a quarter of the palace."""
SMALL_PROJECT = "quiet"
"""It has 100 drawers, in ten old sessions. Only they have the four things below."""
SESSION = "00000000-5e55-4000-8000-000000000003"
RARE_WORD = "zeppelin"
RARE_FILE = "src/gondola.py"
RARE_COMMAND = "make ballast"
FILE = f"/work/{BUSY_PROJECT}/src/part0/file0.py"
ISSUE = f"https://github.com/acme/{BUSY_PROJECT}/issues/1"
END = datetime(2026, 9, 1, tzinfo=UTC)
"""Nothing that is mined is much later. What is written is dated now."""

_SPAN = timedelta(days=500)
_PROJECTS = [f"project_{number}" for number in range(40)]
_PROJECT_WEIGHTS = [1 / rank for rank in range(1, len(_PROJECTS) + 1)]
_MEAN_CHARS = 500
_PAGE_DRAWERS = 2_000
_MINUTE = 60_000_000

# Of every thousand drawers.
_IN_SESSIONS = 600
_IN_FILES = 300
_IN_ISSUES = 96
_NOTES = 3
_CHECKPOINTS = 1
_MEMORIES = 20  # In all.

Thread = list[Incoming]


def fill(castle: Castle, drawers: int) -> None:
    """File about so many drawers, the same every time."""
    castle.migrate()
    thousands = drawers / 1000
    author = _Author(castle)
    author.file("claude", author.sessions_of_small_project(), drawers=100)
    author.file("directory", author.threads(author.source_file), round(_IN_FILES * thousands))
    author.file("github", author.threads(author.issue), round(_IN_ISSUES * thousands))
    author.file("claude", author.threads(author.session), round(_IN_SESSIONS * thousands))
    author.write(round(_NOTES * thousands), round(_CHECKPOINTS * thousands))


def _key(source: str) -> SourceKey:
    return SourceKey(source, None, f"/made-up/{source}")


class _Author:
    """Makes up threads, and files them as a mine would."""

    def __init__(self, castle: Castle) -> None:
        self._castle = castle
        self._palace = castle._context.palace
        self._rng = random.Random(1)
        self._some = passages(self._rng)

    def file(self, source: str, threads: Iterator[Thread], drawers: int) -> None:
        """Commit threads, in one job, until they have so many drawers."""
        key = _key(source)
        collection = self._palace.machine() if source == "directory" else source
        filer = Filer(key.id, source, collection, "recipe:1", source, False, key.locator)
        job = self._palace.jobs.add(running_job(seconds=3_600))
        self._palace.runs.take_turn(key, job.fence)
        while drawers > 0:
            documents: list[Incoming] = []
            page_ends_at = max(drawers - _PAGE_DRAWERS, 0)
            while drawers > page_ends_at:
                thread = next(threads)
                documents += thread
                drawers -= sum(len(document.pieces) for document in thread)
            page = FilingPage(documents, [], [], times.now(), Progress())
            self._palace.documents.commit(filer, job.fence, page, Bookmark(None, filer.recipe))
        self._palace.jobs.change(job.id, lambda running: transitions.move(running, "completed", datetime.now(UTC)))
        self._palace.jobs.release(job.fence)

    def write(self, notes: int, checkpoints: int) -> None:
        """Write notes, checkpoints and memories."""
        drawers = []
        for _ in range(notes):
            project = self._any_project()
            drawers.append(NewDrawer(project, "notes", self._some(200), DrawerSource("note"), "cli", project=project))
        self._palace.drawers.write(drawers)
        for _ in range(checkpoints):
            item = {"destination": "project", "content": f"Learnt: {self._some(200)}", "project": self._any_project()}
            self._castle.checkpoint({"items": [item]})
        for number in range(_MEMORIES):
            text = f"Decided: {self._some(200)}"
            self._castle.memories.remember(text, type="decision", pinned=number % 4 == 0, project=self._any_project())

    def threads(self, make: Callable[[str, int, times.Micros], Thread]) -> Iterator[Thread]:
        """Yield threads of any day without end. `make` gets the project, a number and the time."""
        for number in count():
            project = self._any_project() if number else BUSY_PROJECT
            yield make(project, number, times.to_micros(END - _SPAN * self._rng.random()))

    def sessions_of_small_project(self) -> Iterator[Thread]:
        for number in range(10):
            id = f"{SESSION[:-1]}{number}"
            began = times.to_micros(END - _SPAN + timedelta(days=number))
            activity = [("edited", f"/work/{SMALL_PROJECT}/{RARE_FILE}"), ("command", RARE_COMMAND)]
            exchanges = [self._exchange(SMALL_PROJECT, id, began, activity, f"{RARE_WORD} {self._text()}")]
            for minute in range(1, 10):
                exchanges.append(self._exchange(SMALL_PROJECT, id, began + minute * _MINUTE, [], self._text()))
            yield exchanges

    def session(self, project: str, _: int, began: times.Micros) -> Thread:
        id = self._new_id()
        exchanges = []
        for minute in range(1 + int(self._rng.expovariate(1 / 15))):
            activity = [
                ("branch", "main"),
                ("read", f"/work/{project}/src/module_{self._rng.randrange(500)}.py"),
                ("edited", f"/work/{project}/src/module_{self._rng.randrange(500)}.py"),
                ("command", f"pytest -k case_{self._rng.randrange(500)}"),
            ]
            texts = [self._text() for _ in range(self._rng.choice((1, 1, 2)))]
            exchanges.append(self._exchange(project, id, began + minute * _MINUTE, activity, *texts))
        return exchanges

    def source_file(self, project: str, number: int, changed: times.Micros) -> Thread:
        name = f"src/part{number // 100}/file{number}.py"
        path = f"/work/{project}/{name}"
        texts = [self._text() for _ in range(1 + int(self._rng.expovariate(1 / 4)))]
        placement = Placement(_key("directory").id, project, "src", name, name, project)
        return [_document(path, placement, changed, texts, kind="file", uri=path, metadata={"path": path})]

    def issue(self, project: str, number: int, opened: times.Micros) -> Thread:
        url = f"https://github.com/acme/{project}/issues/{number + 1}"
        placement = Placement(_key("github").id, "github", project, None, self._title(), project)
        documents = []
        for place in range(self._rng.randint(1, 7)):
            uri = f"{url}#issuecomment-{place}" if place else url
            about = {"kind": "other", "uri": uri, "tags": ["github", "comment" if place else "issue"]}
            thread = ThreadPlace(f"I_{number}", place)
            id = f"IC_{number}_{place}" if place else thread.thread
            documents.append(_document(id, placement, opened + place * _MINUTE, [self._text()], thread=thread, **about))
        return documents

    def _exchange(self, project: str, session: str, at: times.Micros, activity: Activity, *texts: str) -> Incoming:
        return _document(
            self._new_id(),
            Placement(_key("claude").id, "claude", project, None, self._title(), project),
            at,
            list(texts),
            kind="transcript",
            uri=f"/made-up/claude/-work-{project}/{session}.jsonl",
            tags=["transcript", "claude"],
            metadata={"session_id": session, "cwd": f"/work/{project}"},
            thread=ThreadPlace(session, at // 1000),
            activity=activity,
        )

    def _any_project(self) -> str:
        return self._rng.choices(_PROJECTS, _PROJECT_WEIGHTS)[0]

    def _new_id(self) -> str:
        return str(uuid.UUID(int=self._rng.getrandbits(128)))

    def _text(self) -> str:
        return self._some(_MEAN_CHARS)

    def _title(self) -> str:
        return " ".join(self._some(40).split())


def _document(id: str, placement: Placement, at: times.Micros, texts: list[str], **more: Any) -> Incoming:
    pieces = [Piece(text, content_hash(text)) for text in texts]
    fields: dict[str, Any] = {"tags": [], "metadata": {}, "links": [], "superseded": False} | more
    return Incoming(id, "1", "", at, placement, occurred_at=at, pieces=pieces, **fields)


if __name__ == "__main__":
    with Castle() as opened:
        fill(opened, int(sys.argv[1]))
