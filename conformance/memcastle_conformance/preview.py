"""Run a project's source on real input, and show what it would file, without a palace."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from memcastle.authoring.build import build_package
from memcastle.catalog.granting import make_grants
from memcastle.catalog.requests import make_request
from memcastle.config.config import Config
from memcastle.config.workspaces import find_workspace
from memcastle.mining.extras import read_extras
from memcastle.mining.failures import translate_source_errors
from memcastle.mining.prepare import Preparer, admit
from memcastle.mining.report import Report
from memcastle.model import times
from memcastle.model.cleaning import Cleaner
from memcastle.model.contract import Document, RawDocument, Skip, Uncut
from memcastle.model.errors import MemcastleError, SourceFailed
from memcastle.model.events import Observer
from memcastle.model.filing import Incoming
from memcastle.model.names import name_from
from memcastle.model.serial import Result
from memcastle.sandbox.grants import HostCall
from memcastle_conformance.harness import DUMMY_FILER, FakePalace, Harness, open_harness
from memcastle_conformance.live import SIGN_IN_HELP, live_grant, with_origins
from memcastle_conformance.refusals import denied_calls, permission_fix
from memcastle_registry.manifest import Manifest

_MAX_PAGE_SIZE = 100


@dataclass(slots=True)
class Preview(Result):
    """What a source would file and skip, and what it asked of the host, all redacted as it would be in mining."""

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
    allow: Sequence[str] = (),
) -> tuple[Preview, MemcastleError | None]:
    """Run the source in `folder` until it has given `limit` documents, and return what it would file.

    If the run fails, the error is returned and not raised, since what came before it is worth seeing too.
    """
    package = build_package(folder)
    settings = config.settings.mining
    request = make_request(package.manifest, locator, options, config, config.machine, user)
    http_grant = live_grant(package.manifest, config, endpoint, from_env)
    grants = make_grants(package.manifest, request, http_grant, config)
    grants = replace(
        grants,
        http=with_origins(grants.http, package.manifest, allow),
        git_remote=with_origins(grants.git_remote, package.manifest, allow),
    )
    clean = Cleaner(settings.redact)
    report = Report(user, clean, (), is_dry_run=True)
    home = config.folders.home if package.manifest.is_local else None
    result = Preview()
    failure = None
    with open_harness(package, request, grants, None, config, report) as harness:
        try:
            with translate_source_errors(package.name, report, SIGN_IN_HELP):
                try:
                    _collect(result, harness, limit, settings.chunk_chars, clean, home)
                finally:
                    # Host calls go to the harness and not to the report, which needs this one to explain an error.
                    report.last_refusal = harness.calls[-1].refusal if harness.calls else None
        except MemcastleError as error:
            failure = error
    denied = denied_calls(harness.calls)
    if failure is None and not result.documents:
        failure = _hidden_failure(package.manifest, result, harness.calls, report)
    elif failure and denied and failure.code.endswith("source::permission_denied"):
        failure.help = report.sanitize(permission_fix(package.manifest, denied[-1]))
    result.calls = [clean.json(call._asdict()) for call in harness.calls if call.capability != "connection"]
    return result, failure


def _hidden_failure(manifest: Manifest, result: Preview, calls: list[HostCall], report: Report) -> SourceFailed | None:
    """Return why a run that ended without an error gave no document, unless there was simply none to give."""
    denied = denied_calls(calls)
    unanswered = [call for call in calls if call.refusal == "unreachable"]
    if denied:
        code = "source::permission_denied"
        cause = f"the host refused: {denied[0].detail}"
        help = permission_fix(manifest, denied[0])
    elif unanswered:
        code = "source::unreachable"
        cause = unanswered[0].detail
        help = "Check your network, and the endpoint."
    elif any(skip["reason"] == "normalize failed" for skip in result.skipped):
        code = "source::failed"
        cause = "`normalize` failed"
        help = "Mend the line that the skips name."
    else:
        return None
    message = f"{manifest.source.name} gave no document, and {cause}"
    return SourceFailed(code, report.sanitize(message), report.sanitize(help))


def _collect(
    result: Preview, harness: Harness, limit: int, chunk_chars: int, clean: Cleaner, home: Path | None
) -> None:
    """Add the source's identity, documents and skips to `result`, a page at a time."""
    sandbox = harness.sandbox
    identity = sandbox.identify(harness.request)
    result.identity = clean.json(identity._asdict())
    workspace_of = partial(find_workspace, home=home)
    prepare = Preparer(DUMMY_FILER, name_from(identity.room, "documents"), chunk_chars, clean, workspace_of)

    def process(raw: RawDocument) -> dict[str, Any] | Skip:
        admitted = admit(raw, clean)
        if isinstance(admitted, Skip):
            return admitted
        document = sandbox.normalize([raw])[0]
        if isinstance(document, Skip):
            return document
        cuts = sandbox.chunk([Uncut(raw.id, document.text, document.boundaries)], chunk_chars)[0]
        prepared = prepare(raw, document, cuts)
        if isinstance(prepared, Skip):
            return prepared
        if not prepared.pieces:
            return Skip(prepared.uri or prepared.id, "no text")
        return _describe(prepared) | {"workspace": clean.json(_workspace(document))}

    for page in harness.pages(FakePalace(), min(limit, _MAX_PAGE_SIZE)):
        remaining = limit - len(result.documents)
        processed = [process(raw) for raw in page.documents[:remaining]]
        for outcome in [*page.skipped, *processed]:
            if isinstance(outcome, Skip):
                skip = {"item": outcome.item, "reason": outcome.reason, "detail": outcome.detail}
                result.skipped.append(clean.json(skip))
            else:
                result.documents.append(outcome)
        if len(result.documents) >= limit:
            result.truncated = not page.done or len(page.documents) > remaining
            return


def _describe(document: Incoming) -> dict[str, Any]:
    """Return a document in the form that `Preview.documents` has."""
    return {
        "id": document.id,
        "revision": document.revision,
        "title": document.placement.title,
        "room": document.placement.room,
        "name": document.placement.name,
        "project": document.placement.project,
        "kind": document.kind,
        "uri": document.uri,
        "tags": document.tags,
        "metadata": document.metadata,
        "links": document.links,
        "superseded": document.superseded,
        "occurred_at": None if document.occurred_at is None else times.to_datetime(document.occurred_at),
        "chunks": [piece.text for piece in document.pieces],
        "thread": _thread(document),
        "activity": document.activity,
    }


def _thread(document: Incoming) -> dict[str, Any] | None:
    """Return the thread that the host would put a document in, whether the source named it or not."""
    if document.thread is None:
        return None
    return {"id": document.thread.thread, "title": document.thread.title, "place": document.thread.place}


def _workspace(document: Document) -> dict[str, str | None] | None:
    """Return a document's workspace as the source gave it. The project that the host found is in `project`."""
    extras = read_extras(document.extra)
    return {"folder": extras.folder, "repository": extras.repository_url} if extras.folder else None
