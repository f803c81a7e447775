"""Remember a run that had nothing to file, and repeat it without starting the source while nothing has changed.

The source must declare that it is deterministic. What it does then follows from three things, and each is checked:

| Input | Check |
|---|---|
| Its code, request, grants and settings | They are hashed into the checksum of the record |
| The files | Every folder that it entered is listed again, and must have the same stamp |
| The palace | It must have the same bookmark, and give the same answer to each question that the source asked |
| | Each document that the source gave must still be forgotten, and so would be skipped again |

So nothing that changes a palace needs to know of these records, whichever backend or machine it is on.
"""

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import astuple
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from memcastle import __version__
from memcastle.catalog.last_run import remember_run
from memcastle.jobs.lease import Lease
from memcastle.mining.trace import Question
from memcastle.model.cleaning import Cleaner
from memcastle.model.contract import Identity
from memcastle.model.errors import StoreFailed
from memcastle.model.events import Observer
from memcastle.model.filing import Filer
from memcastle.model.identities import Bookmark, SourceKey
from memcastle.model.jobs import Progress
from memcastle.palace.backend import Backend
from memcastle.palace.optional import HOLDINGS, SCRUBBING
from memcastle.private_files import replace_file
from memcastle.sandbox.files.stamps import Stamps
from memcastle.services.context import Context
from memcastle.services.mining import precautions
from memcastle.services.mining.run_setup import RunSetup

if TYPE_CHECKING:
    from memcastle.mining.run import Run

RECORDS_KEPT = 200
"""How many requests are remembered. The record that was written longest ago goes first."""

_FORMAT = 2


class IdleRun(NamedTuple):
    """All that is kept of a run. It holds paths, ids and digests, and no text of a document."""

    locator: str
    """The identity's, as the source gave it."""
    key: SourceKey
    filer: Filer
    bookmark: str
    """A digest of the identity's bookmark."""
    stamps: dict[str, str]
    questions: Sequence[Question]
    forgotten: list[str]
    """The ids of the documents that the source gave in vain. The palace keeps these ids too."""
    result: dict[str, Any]
    seen: int


class IdleRuns:
    """The record of one request's last run, if that was idle. It is a file in the cache, and may vanish at any time."""

    def __init__(self, context: Context, setup: RunSetup) -> None:
        self._context = context
        self._setup = setup
        spec = setup.spec
        is_plain_run = not (spec.full or spec.dry_run or spec.only)
        self._applies = setup.entry.manifest.capabilities.deterministic and is_plain_run
        # The options count as they were typed, so that each run with `since=7d` does not leave a file of its own.
        request = (context.config.palace_path, spec.source, spec.request.places, setup.options, spec.wing, setup.miner)
        self._path = context.config.folders.cache / "idle-runs" / _sha256(repr(request))

    def find(self) -> IdleRun | None:
        """Return the last run, if it was idle and was given what this one is, and if there is nothing to warn of."""
        if not self._applies:
            return None
        try:
            checksum, _, body = self._path.read_text(encoding="ascii").partition("\n")
        except (OSError, ValueError):
            return None
        if checksum != self._checksum(body):
            return None
        stored = IdleRun(*json.loads(body))
        idle = stored._replace(
            key=SourceKey(*stored.key),  # type: ignore[misc]
            filer=Filer(*stored.filer),  # type: ignore[misc]
            questions=[Question(*question) for question in stored.questions],
        )
        return None if precautions.are_due(self._context, self._setup, idle.key, idle.locator) else idle

    def repeat(self, idle: IdleRun, lease: Lease, observer: Observer) -> bool:
        """End a job as the idle run ended, if the files and the palace are as they were. Return whether they are."""
        if not self._is_as_before(idle, lease):
            self._drop()
            return False
        lease.wait()  # Raises if the job has been told to stop.
        _finish_erasure(self._context.palace)
        observer.log("info", "nothing has changed since the last run, so the source was not started")
        for warning in idle.result["warnings"]:
            observer.log("warning", warning)
        lease.result = idle.result
        lease.progress = Progress(idle.seen, idle.seen, "done")
        observer.progress(lease.progress)
        remember_run(self._context.catalog, idle.key.source, idle.result["access"])
        return True

    def _is_as_before(self, idle: IdleRun, lease: Lease) -> bool:
        palace = self._context.palace
        if lease.job.result:  # Its result must also count what its earlier attempts have filed.
            return False
        if not Stamps(idle.stamps).still_hold():
            return False
        if not palace.runs.take_turn(idle.key, lease.fence):  # It must wait for another job, which may change things.
            return False
        if _saved_bookmark(palace, idle.key) != idle.bookmark:
            return False
        if not _are_forgotten(palace, idle.filer, idle.forgotten):
            return False
        return all(question.has_same_answer(palace.documents, idle.filer) for question in idle.questions)

    def remember(self, run: "Run", identity: Identity, lease: Lease) -> None:
        """Keep the record of a run that has just completed, if it was idle. A failure to write it is ignored."""
        idle = self._as_idle_run(run, identity, lease) if self._applies else None
        if idle is None:
            return
        body = json.dumps(idle._replace(key=astuple(idle.key), filer=astuple(idle.filer)))  # type: ignore[arg-type]
        if not Cleaner(run.spec.settings.redact).accepts(body):  # A path may hold a secret.
            return
        with suppress(StoreFailed, OSError):
            replace_file(self._path, f"{self._checksum(body)}\n{body}".encode())
            _drop_oldest(self._path.parent)

    def _as_idle_run(self, run: "Run", identity: Identity, lease: Lease) -> IdleRun | None:
        """Return the record of a run, or `None` if it did anything, or if what it did rests on more than is noted."""
        report = run.report
        trace = report.trace
        stamps = run.sandbox.stamps
        # Without any unchanged document, whether it warns depends on more of the palace.
        if not trace.is_idle or report.started_afresh or not report.tally["unchanged"]:
            return None
        if not all(map(stamps.cover, trace.paths)):
            return None
        for path in trace.unreadable:
            stamps.note_failure(path)
        if not stamps.are_reliable:
            return None
        key = run.spec.key(identity)
        if _where_it_stands(run.palace.runs.bookmark(key)) != _where_it_stands(trace.bookmark):
            return None
        assert trace.filer and lease.result
        if lease.job.result:  # The result also counts what earlier attempts of the job have filed.
            return None
        if len(trace.offered) != report.forgotten or not _are_forgotten(run.palace, trace.filer, trace.offered):
            return None
        return IdleRun(
            locator=identity.locator,
            key=key,
            filer=trace.filer,
            bookmark=_saved_bookmark(run.palace, key),
            stamps=stamps.by_path,
            questions=trace.questions,
            forgotten=trace.offered,
            result=lease.result,
            seen=report.seen,
        )

    def _checksum(self, body: str) -> str:
        """Return a hash of a record and of all that the run is given. So a damaged record is just an outdated one."""
        setup = self._setup
        spec = setup.spec
        host = (_FORMAT, __version__, self._context.config.folders.home.resolve())
        source = (setup.entry.manifest, setup.code.sha256, sorted((setup.code.python or {}).items()), setup.withdrawal)
        return _sha256(repr((host, source, spec, spec.recipe, setup.grants, setup.budget)) + body)

    def _drop(self) -> None:
        """Delete the record, so that the next run does not check it in vain."""
        with suppress(OSError):
            self._path.unlink()


def _where_it_stands(bookmark: Bookmark) -> tuple[str | None, ...]:
    return bookmark.cursor, bookmark.recipe, bookmark.wing


def _saved_bookmark(palace: Backend, key: SourceKey) -> str:
    """Return a digest of all that a run saves of its identity. Only the list of identities has their `covers`."""
    covers = [mined.covers for mined in palace.runs.sources() if mined.id == key.id]
    return _sha256(repr((_where_it_stands(palace.runs.bookmark(key)), covers)))


def _are_forgotten(palace: Backend, filer: Filer, ids: list[str]) -> bool:
    """Return whether all these documents are forgotten. A backend that cannot look them up is taken to say no."""
    if not ids:
        return True
    holdings = HOLDINGS.find(palace)
    if holdings is None:
        return False
    return {holding.id for holding in holdings.with_ids(filer, ids) if holding.forgotten} == set(ids)


def _finish_erasure(palace: Backend) -> None:
    """Finish a `forget` that was cut short, as every run does. Asking first spares a slow import."""
    scrubbing = SCRUBBING.find(palace)
    if scrubbing is None or scrubbing.unfinished():
        palace.erasure.scrub()


def _drop_oldest(folder: Path) -> None:
    newest_first = sorted(folder.iterdir(), key=lambda path: path.stat().st_mtime, reverse=True)
    for path in newest_first[RECORDS_KEPT:]:
        path.unlink()


def _sha256(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()
