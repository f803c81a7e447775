"""What an agent saves before it loses its context."""

import json
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from memcastle.config.settings import AnyCase
from memcastle.jobs.lease import Lease
from memcastle.model import limits
from memcastle.model.cleaning import Cleaner
from memcastle.model.drawers import DrawerSource, NewDrawer, SourceKind
from memcastle.model.errors import InvalidInput, MemcastleError, invalid
from memcastle.model.job_kinds import CheckpointJob
from memcastle.model.jobs import Job, Progress
from memcastle.model.memories import CHECKPOINT_ROOM
from memcastle.model.names import check_name, project_named
from memcastle.services.context import Context
from memcastle.services.memory import diary
from memcastle_registry.tomltext import explain

PLACES = {
    "preference": ("preferences", CHECKPOINT_ROOM),
    "project": ("projects", CHECKPOINT_ROOM),
    "diary": ("diary", diary.ROOM),
    "general": ("general", CHECKPOINT_ROOM),
}
"""The wing and the room of each destination."""

_PRIORITY = 75
_EMERGENCY_PRIORITY = 100
_SHAPE = f'Send {{"items": [{{"destination": "project", "content": "…"}}]}}. The destinations are {", ".join(PLACES)}.'

Label = Annotated[str, Field(max_length=limits.ID_CHARS)]


# These models have no docstrings, since pydantic would put them in the schema that agents are shown.
class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")


class ItemSource(_Strict):
    kind: Annotated[SourceKind, AnyCase] = "manual"
    uri: Label | None = None
    agent: Label | None = None


class Item(_Strict):
    destination: Annotated[Literal["preference", "project", "diary", "general"], AnyCase]
    content: str = Field(description="One self-contained thing to remember.")
    tags: list[Label] = Field(default=[], max_length=100)
    source: ItemSource = ItemSource()
    wing: str | None = Field(default=None, description="In place of the destination's own.")
    name: str | None = Field(default=None, description="Unique in its room.")
    project: str | None = Field(default=None, description="By default the one that you work in.")


class Payload(_Strict):
    items: list[Item] = Field(min_length=1, max_length=limits.CHECKPOINT_ITEMS)


def checkpoint(context: Context, payload: Mapping[str, Any] | str, emergency: bool) -> Job:
    """Write a checkpoint's items at once, all or nothing, and return the completed job.

    The job keeps none of their text, since `forget` could not reach it there.
    """
    palace = context.writable_palace()
    items = _read_payload(payload).items
    priority = _EMERGENCY_PRIORITY if emergency else _PRIORITY
    job = context.new_job(CheckpointJob(items=len(items), emergency=emergency), priority)
    drawers = [_new_drawer(context, item, number, job.id) for number, item in enumerate(items)]

    def write(lease: Lease) -> None:
        results = palace.drawers.write(drawers)
        lease.progress = Progress(len(results), len(results), "done")
        lease.result = {
            "items": len(results),
            "duplicates": sum(1 for written in results if not written.created),
            "drawers": [written.drawer.id for written in results],
        }

    return context.run_job(job, write)


def _read_payload(payload: Mapping[str, Any] | str) -> Payload:
    """Parse and check a payload, with errors that tell an agent what to send instead."""
    try:
        values = json.loads(payload.lstrip("\ufeff")) if isinstance(payload, str) else payload
    except (ValueError, RecursionError) as error:
        raise invalid(f"the checkpoint is not JSON: {error}", _SHAPE) from None
    items = values.get("items") if isinstance(values, Mapping) else None
    if not isinstance(items, list):
        raise invalid("the checkpoint has no list of `items`", _SHAPE)
    if any(isinstance(item, dict) and item.get("fact") is not None for item in items):
        raise InvalidInput(
            "checkpoint::fact_unsupported",
            "this memcastle has no graph of facts, so nothing was saved",
            "Say it in the item's `content`, leave `fact` out, and send the checkpoint again.",
        )
    if not 0 < len(items) <= limits.CHECKPOINT_ITEMS:
        most = f"{limits.CHECKPOINT_ITEMS:,}"
        raise invalid(f"a checkpoint holds from 1 to {most} items, not {len(items):,}", _SHAPE)
    given = [_without_nulls(item) for item in items]
    for item in given:
        if isinstance(item, dict) and "source" in item:
            item["source"] = _without_nulls(item["source"])
    try:
        return Payload.model_validate({**values, "items": given})
    except ValidationError as error:
        location, cause = explain(error)
        raise invalid(f"{'.'.join(location)}: {cause.replace('a table', 'an object')}", _SHAPE) from None


def _without_nulls(value: Any) -> Any:
    """Return an object without its `null`s, which agents send for what they mean to leave out."""
    if not isinstance(value, dict):
        return value
    return {key: item for key, item in value.items() if item is not None}


def _new_drawer(context: Context, item: Item, number: int, job_id: str) -> NewDrawer:
    """Return the cleaned drawer for an item. An error names the item by its number."""
    clean = Cleaner(context.config.settings.mining.redact)
    wing, room = PLACES[item.destination]
    project = None if item.destination == "preference" else context.project
    try:
        if item.project is not None:
            project = check_name(project_named(clean(item.project)), "project")
        if item.wing is not None:
            wing = check_name(clean(item.wing), "wing")
        return NewDrawer(
            wing=wing,
            room=room,
            content=diary.clean_content(item.content, clean),
            source=DrawerSource(item.source.kind, clean.label(item.source.uri), clean.label(item.source.agent)),
            requested_by=context.requested_by,
            name=None if item.name is None else check_name(clean(item.name), "drawer"),
            project=project,
            tags=[clean(tag) for tag in item.tags],
            job_id=job_id,
        )
    except MemcastleError as error:
        raise type(error)(error.code, f"items.{number}: {error.message}", error.help) from None
