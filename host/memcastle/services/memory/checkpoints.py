"""What an agent saves before it loses its context."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from memcastle.config.fields import AnyCase
from memcastle.jobs.lease import Lease
from memcastle.model import limits
from memcastle.model.claims import ClaimChange
from memcastle.model.cleaning import Cleaner
from memcastle.model.drawers import DrawerSource, NewDrawer, SourceKind, Written
from memcastle.model.errors import InvalidInput, MemcastleError, invalid
from memcastle.model.job_kinds import CheckpointJob
from memcastle.model.jobs import Job, Progress
from memcastle.model.memories import CHECKPOINT_ROOM
from memcastle.model.names import check_name, project_named
from memcastle.palace.backend import Backend
from memcastle.palace.optional import GRAPH
from memcastle.services.context import Context
from memcastle.services.graph.references import graph_of
from memcastle.services.memory import diary
from memcastle.services.memory.checkpoint_facts import FACT_SHAPE, ItemFact, change_for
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
    fact: ItemFact | None = None


class Payload(_Strict):
    items: list[Item] = Field(min_length=1, max_length=limits.CHECKPOINT_ITEMS)


def checkpoint(context: Context, payload: Mapping[str, Any] | str, emergency: bool) -> Job:
    """Write a checkpoint's items and their facts at once, all or nothing, and return the completed job.

    The job keeps none of their text or names, since `forget` could not reach it there.
    """
    palace = context.writable_palace()
    items = _read_payload(payload, has_graph=GRAPH.find(palace) is not None).items
    priority = _EMERGENCY_PRIORITY if emergency else _PRIORITY
    job = context.new_job(CheckpointJob(items=len(items), emergency=emergency), priority)
    drawers: list[NewDrawer] = []
    facts: list[ClaimChange | str] = []
    for number, item in enumerate(items):
        with _naming(f"items.{number}"):
            drawers.append(_new_drawer(context, item, job.id))
        if item.fact:
            with _naming(f"items.{number}.fact"):
                change = change_for(context, item.fact, drawers[-1])
            facts.append(change if isinstance(change, str) else replace(change, drawer=number))

    def write(lease: Lease) -> None:
        fact_ids, results = _save(palace, drawers, facts)
        lease.progress = Progress(len(results), len(results), "done")
        lease.result = {
            "items": len(results),
            "duplicates": sum(1 for written in results if not written.created),
            "drawers": [written.drawer.id for written in results],
        }
        if fact_ids:
            lease.result["facts"] = fact_ids

    return context.run_job(job, write)


def _save(
    palace: Backend, drawers: Sequence[NewDrawer], facts: Sequence[ClaimChange | str]
) -> tuple[list[str], list[Written]]:
    """Write the drawers and make the changes, and return each fact's id. One that is an id needs no change."""
    if not facts:
        return [], palace.drawers.write(drawers)
    changes = [fact for fact in facts if isinstance(fact, ClaimChange)]
    changed_ids, written = graph_of(palace).claims.change(changes, drawers)
    # A link between two stored facts is reported by its start, such as the fact that now holds.
    new_ids = iter((change.link and change.link.start) or id for change, id in zip(changes, changed_ids, strict=True))
    return [fact if isinstance(fact, str) else next(new_ids) for fact in facts], written


@contextmanager
def _naming(location: str) -> Iterator[None]:
    """Start the message of any error with its place in the payload."""
    try:
        yield
    except MemcastleError as error:
        raise type(error)(error.code, f"{location}: {error.message}", error.help) from None


def _read_payload(payload: Mapping[str, Any] | str, *, has_graph: bool) -> Payload:
    """Parse and check a payload, with errors that tell an agent what to send instead."""
    try:
        values = json.loads(payload.lstrip("\ufeff")) if isinstance(payload, str) else payload
    except (ValueError, RecursionError) as error:
        raise invalid(f"the checkpoint is not JSON: {error}", _SHAPE) from None
    items = values.get("items") if isinstance(values, Mapping) else None
    if not isinstance(items, list):
        raise invalid("the checkpoint has no list of `items`", _SHAPE)
    if not has_graph and any(isinstance(item, dict) and item.get("fact") is not None for item in items):
        raise InvalidInput(
            "checkpoint::fact_unsupported",
            "this palace's backend has no graph of facts, so nothing was saved",
            "Say it in the item's `content`, leave `fact` out, and send the checkpoint again.",
        )
    if not 0 < len(items) <= limits.CHECKPOINT_ITEMS:
        most = f"{limits.CHECKPOINT_ITEMS:,}"
        raise invalid(f"a checkpoint holds from 1 to {most} items, not {len(items):,}", _SHAPE)
    given = [_without_nulls(item) for item in items]
    for item in given:
        for key in ("source", "fact"):
            if isinstance(item, dict) and key in item:
                item[key] = _without_nulls(item[key])
    try:
        return Payload.model_validate({**values, "items": given})
    except ValidationError as error:
        location, cause = explain(error)
        help = FACT_SHAPE if "fact" in location else _SHAPE
        raise invalid(f"{'.'.join(location)}: {cause.replace('a table', 'an object')}", help) from None


def _without_nulls(value: Any) -> Any:
    """Return an object without its `null`s, which agents send for what they mean to leave out."""
    if not isinstance(value, dict):
        return value
    return {key: item for key, item in value.items() if item is not None}


def _new_drawer(context: Context, item: Item, job_id: str) -> NewDrawer:
    """Return the cleaned drawer for an item."""
    clean = Cleaner(context.config.settings.mining.redact)
    wing, room = PLACES[item.destination]
    project = None if item.destination == "preference" else context.project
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
