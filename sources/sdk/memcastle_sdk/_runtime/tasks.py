"""Run a source's tasks: one that the host asks for, or all of them in place if the host does not share them out."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import replace

from memcastle_sdk._runtime.paging import TaskBoundary
from memcastle_sdk.source import Source
from memcastle_sdk.values import Checkpoint, Item, Run, Task


def items_of(source: Source, run: Run, value: str) -> Iterator[Item]:
    """Yield the items of the task whose value is this JSON text."""
    for item in source.run_task(replace(run, cursor=None), json.loads(value)):
        if isinstance(item, Checkpoint | Task):
            raise TypeError(f"run_task yielded a {type(item).__name__}, which only acquire may")
        yield item


def run_in_place(source: Source, run: Run, items: Iterable[Item]) -> Iterator[Item | TaskBoundary]:
    """Yield the same stream, with the items of each task in its place."""
    for item in items:
        if isinstance(item, Task):
            yield TaskBoundary(item.attempt)
            yield from items_of(source, run, json.dumps(item.value))  # As another instance would get it.
            yield TaskBoundary(None)
        else:
            yield item
