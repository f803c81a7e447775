"""Run a project's source on real input, and show what it would file, without a palace."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from memcastle.authoring.build import built
from memcastle.catalog.granting import make_grants
from memcastle.catalog.requests import make_request
from memcastle.config.config import Config
from memcastle.mining.failures import explained
from memcastle.mining.prepare import Preparer, admit
from memcastle.mining.report import Report
from memcastle.model import times
from memcastle.model.cleaning import Cleaner
from memcastle.model.contract import RawDocument, Skip, Uncut
from memcastle.model.errors import MemcastleError
from memcastle.model.events import Observer
from memcastle.model.filing import Incoming
from memcastle.model.names import name_from
from memcastle.model.serial import Result
from memcastle_conformance.contents import NOBODY
from memcastle_conformance.live import live_grant
from memcastle_conformance.rig import Ledger, Rig, rigged


@dataclass(slots=True)
class Preview(Result):
    identity: dict[str, Any] = field(default_factory=dict)
    documents: list[dict[str, Any]] = field(default_factory=list)
    skipped: list[dict[str, Any]] = field(default_factory=list)
    calls: list[dict[str, Any]] = field(default_factory=list)
    truncated: bool = False


def preview(
    folder: Path,
    locator: str | None,
    options: Mapping[str, str],
    limit: int,
    endpoint: str | None,
    from_env: str | None,
    config: Config,
    user: Observer,
) -> tuple[Preview, MemcastleError | None]:
    """What came before an error is worth seeing too, so the error is returned beside it."""
    package, settings = built(folder), config.settings.mining
    request = make_request(package.manifest, locator, options, config, config.machine, user)
    grants = make_grants(
        package.manifest, request.places, live_grant(package.manifest, config, endpoint, from_env), config
    )
    clean, shown, failure = Cleaner(settings.redact), Preview(), None
    with rigged(package, request, grants, None, config, report := Report(user, clean, ())) as rig:
        try:
            with explained(package.name, report):
                try:
                    _fill(shown, rig, limit, settings.chunk_chars, clean)
                finally:
                    report.last_refusal = rig.calls[-1].refusal if rig.calls else None
        except MemcastleError as error:
            failure = error
    shown.calls = [clean.json(call._asdict()) for call in rig.calls if call.capability != "connection"]
    return shown, failure


def _fill(shown: Preview, rig: Rig, limit: int, chunk_chars: int, clean: Cleaner) -> None:
    identity = rig.sandbox.identify(rig.request)
    shown.identity = clean.json(identity._asdict())
    prepare = Preparer(NOBODY, name_from(identity.room, "documents"), chunk_chars, clean)

    def process(raw: RawDocument) -> Incoming | Skip:

        if isinstance(admitted := admit(raw, clean), Skip):
            return admitted
        if isinstance(answer := rig.sandbox.normalize([raw])[0], Skip):
            return answer
        return prepare(raw, answer, rig.sandbox.chunk([Uncut(raw.id, answer.text, answer.boundaries)], chunk_chars)[0])

    for page in rig.pages(Ledger(), min(limit, 100)):
        room = limit - len(shown.documents)
        for each in [*page.skipped, *map(process, page.documents[:room])]:
            if isinstance(each, Skip):
                shown.skipped.append(clean.json({"item": each.item, "reason": each.reason, "detail": each.detail}))
            else:
                shown.documents.append(_document(each))
        if len(shown.documents) >= limit:
            shown.truncated = not page.done or len(page.documents) > room
            return


def _document(document: Incoming) -> dict[str, Any]:
    place, when = document.placement, document.occurred_at
    return {
        "id": document.id,
        "revision": document.revision,
        **{name: getattr(place, name) for name in ("title", "room", "name", "project")},
        **{name: getattr(document, name) for name in ("kind", "uri", "tags", "metadata", "links", "superseded")},
        "occurred_at": None if when is None else times.to_datetime(when),
        "chunks": [piece.text for piece in document.pieces],
    }
