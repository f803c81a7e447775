"""Convert between the SDK's values and the generated bindings of the contract."""

import json
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from wit_world.imports import types as wit

from memcastle_sdk import errors, offsets
from memcastle_sdk._host import crossing, optional
from memcastle_sdk._runtime.loader import describe
from memcastle_sdk._runtime.paging import Page
from memcastle_sdk.values import Document, Identity, Project, Raw, Request, Skip

_PROBLEMS = {
    errors.InvalidInput: wit.SourceError_InvalidInput,
    errors.InvalidCursor: wit.SourceError_InvalidCursor,
    errors.SignInNeeded: wit.SourceError_SignInNeeded,
    errors.SourceError: wit.SourceError_Failed,
}


def read_request(record: Any) -> Request:
    project = record.project and Project(record.project.name, record.project.wing)
    return Request(record.locator, record.places, dict(record.options), record.machine, project)


def read_identity(record: Any) -> Identity:
    return Identity(record.locator, record.collection, record.wing, record.room, record.account, record.covers)


def read_raw(record: Any) -> Raw:
    metadata = json.loads(record.metadata or "{}")
    return Raw(record.id, record.body, metadata, record.revision, record.updated_at, record.state)


def write_identity(identity: Identity) -> Any:
    names = (identity.locator, identity.collection, identity.wing, identity.room)
    return wit.Identity(optional(identity.account), *map(crossing, names), [*map(crossing, identity.covers)], "")


def write_page(page: Page, cursor: str) -> Any:
    return wit.Page(
        [_write_raw(raw) for raw in page.documents],
        [wit.Removal(crossing(r.id), wit.RemovalReason[r.reason.upper()], "") for r in page.removed],
        [_write_skip(skip) for skip in page.skipped],
        [wit.Position(crossing(item), crossing(state), "") for item, state in page.positions.items()],
        _count(page.unchanged),
        _count(page.filtered),
        cursor,
        page.done,
        "",
    )


def write_normalized(answer: Document | Skip) -> Any:
    if isinstance(answer, Skip):
        return wit.Normalized_Skip(_write_skip(answer))
    text = crossing(answer.text)
    document = wit.Document(
        text,
        write_offsets(text, answer.boundaries),
        optional(answer.title),
        optional(answer.room),
        optional(answer.name),
        optional(answer.project),
        wit.DocumentKind[answer.kind.upper()],
        optional(answer.uri),
        [crossing(tag) for tag in answer.tags],
        _json(answer.metadata),
        _instant(answer.occurred_at),
        [wit.Link(crossing(link.kind), crossing(link.target), "") for link in answer.links],
        bool(answer.superseded),
        "",
    )
    return wit.Normalized_Document(document)


def write_offsets(text: str, positions: Any) -> list[int]:
    return offsets.to_bytes(text, [int(position) for position in positions])


def write_error(error: BaseException) -> Any:
    if isinstance(error, errors.RetryAfter):
        return wit.SourceError_RetryAfter(wit.Delay(crossing(str(error)), _count(error.seconds), ""))
    if isinstance(error, errors.SourceError):
        case = next(case for kind, case in _PROBLEMS.items() if isinstance(error, kind))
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
    return wit.Skip(*map(crossing, (skip.item, skip.reason, skip.detail)), _count(skip.count), "")


def _json(metadata: Mapping[str, Any]) -> str:
    return crossing(json.dumps(dict(metadata), ensure_ascii=False)) if metadata else ""


def _instant(moment: datetime | str | None) -> str | None:
    if isinstance(moment, datetime):
        return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).isoformat()
    return optional(moment)


def _count(number: float) -> int:
    return min(max(0, int(number)), 0xFFFF_FFFF)
