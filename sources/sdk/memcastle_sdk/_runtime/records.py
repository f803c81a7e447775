"""Convert between the SDK's values and the generated bindings of the contract.

`read_*` converts a record that comes from the host, and `write_*` makes one for it. The empty string that ends each
record is its `extra` field. Records that are made for each document take their fields by position, which is faster.
"""

import json
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from wit_world.imports import types as wit

from memcastle_sdk import errors, offsets
from memcastle_sdk._host import crossing, optional
from memcastle_sdk._runtime.loader import describe
from memcastle_sdk._runtime.paging import Page
from memcastle_sdk.values import Document, Identity, Project, Raw, Request, Run, Skip, given_fields

_MAX_U32 = 0xFFFF_FFFF
_ENCODER = json.JSONEncoder(ensure_ascii=False)

# The first type that matches counts, so the base class comes last.
_ERROR_CASES = {
    errors.InvalidInput: wit.SourceError_InvalidInput,
    errors.InvalidCursor: wit.SourceError_InvalidCursor,
    errors.SignInNeeded: wit.SourceError_SignInNeeded,
    errors.SourceError: wit.SourceError_Failed,
}


def read_request(record: Any) -> Request:
    project = Project(record.project.name, record.project.wing) if record.project else None
    return Request(
        locator=record.locator,
        places=record.places,
        options=dict(record.options),
        machine=record.machine,
        project=project,
    )


def read_identity(record: Any) -> Identity:
    return Identity(record.locator, record.collection, record.wing, record.room, record.account, record.covers)


def read_run(page_request: Any, extra: Mapping[str, Any], cursor: Any) -> Run:
    request = read_request(page_request.request)
    identity = read_identity(page_request.identity)
    return Run(request, identity, cursor, page_request.full, tuple(extra.get("failed", ())), extra.get("task-bytes"))


def read_raw(record: Any) -> Raw:
    metadata = json.loads(record.metadata or "{}")
    return Raw(record.id, record.body, metadata, record.revision, record.updated_at, record.state)


def write_identity(identity: Identity) -> Any:
    return wit.Identity(
        account=optional(identity.account),
        locator=crossing(identity.locator),
        collection=crossing(identity.collection),
        wing=crossing(identity.wing),
        room=crossing(identity.room),
        covers=[crossing(place) for place in identity.covers],
        extra="",
    )


def write_page(page: Page, cursor: str, attempting: str | None = None) -> Any:
    extra: dict[str, Any] = {}
    if attempting is not None:
        extra["attempting"] = crossing(attempting)
    if page.tasks:
        extra["tasks"] = [{"value": task.value, "attempting": optional(task.attempt)} for task in page.tasks]
    return wit.Page(
        documents=[_write_raw(raw) for raw in page.documents],
        removed=[
            wit.Removal(crossing(removed.id), wit.RemovalReason[removed.reason.upper()], "") for removed in page.removed
        ],
        skipped=[_write_skip(skip) for skip in page.skipped],
        positions=[wit.Position(crossing(item), crossing(state), "") for item, state in page.positions.items()],
        unchanged=_u32(page.unchanged),
        filtered=_u32(page.filtered),
        cursor=cursor,
        done=page.done,
        extra=_json(extra),
    )


def write_normalized(answer: Document | Skip) -> Any:
    if isinstance(answer, Skip):
        return wit.Normalized_Skip(_write_skip(answer))
    text = crossing(answer.text)
    tags = [answer.tags] if isinstance(answer.tags, str) else answer.tags
    document = wit.Document(
        text,
        write_offsets(text, answer.boundaries),
        optional(answer.title),
        optional(answer.room),
        optional(answer.name),
        optional(answer.project),
        wit.DocumentKind[answer.kind.upper()],
        optional(answer.uri),
        [crossing(tag) for tag in tags],
        _json(answer.metadata),
        _instant(answer.occurred_at),
        [wit.Link(crossing(link.kind), crossing(link.target), "") for link in answer.links],
        bool(answer.superseded),
        _json(given_fields(thread=answer.thread, activity=answer.activity, workspace=answer.workspace)),
    )
    return wit.Normalized_Document(document)


def write_offsets(text: str, positions: Any) -> list[int]:
    """Convert the character offsets that a source gave to the contract's byte offsets."""
    return offsets.to_bytes(text, [int(position) for position in positions])


def write_error(error: BaseException) -> Any:
    """Convert any exception to a `source-error`. One that is not the SDK's is a failure, with the author's lines."""
    if isinstance(error, errors.RetryAfter):
        return wit.SourceError_RetryAfter(wit.Delay(crossing(str(error)), _u32(error.seconds), ""))
    if isinstance(error, errors.SourceError):
        case = next(case for kind, case in _ERROR_CASES.items() if isinstance(error, kind))
        return case(wit.Problem(crossing(str(error)), crossing(str(error.help)), ""))
    return wit.SourceError_Failed(wit.Problem(crossing(describe(error)), "", ""))


def _write_raw(raw: Raw) -> Any:
    return wit.RawDocument(
        crossing(raw.id),
        crossing(raw.revision),
        crossing(raw.body),
        _json(raw.metadata),
        _instant(raw.updated_at),
        crossing(raw.state),
        "",
    )


def _write_skip(skip: Skip) -> Any:
    return wit.Skip(crossing(skip.item), crossing(skip.reason), crossing(skip.detail), _u32(skip.count), "")


def _json(metadata: Mapping[str, Any]) -> str:
    return crossing(_ENCODER.encode(dict(metadata))) if metadata else ""


def _instant(moment: datetime | str | None) -> str | None:
    """Return a time as text. A `datetime` without a zone is taken to be in UTC."""
    if not isinstance(moment, datetime):
        return optional(moment)
    if not moment.tzinfo:
        moment = moment.replace(tzinfo=UTC)
    return moment.isoformat()


def _u32(number: float) -> int:
    """Clamp a number to what the contract's `u32` can hold."""
    return min(max(0, int(number)), _MAX_U32)
