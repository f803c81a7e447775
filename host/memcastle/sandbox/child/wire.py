"""Convert between the host's types and the records of contracts 1.0 and 1.1.

The host's types have their fields in the contract's order, so there is little to do.
"""

import json
from typing import Any

from memcastle.model import contract, limits
from memcastle.sandbox.child.values import Case

PACKAGE = "memcastle:mining/{}@1.1.0"
"""The name of an interface. wasmtime matches it with the same interface of 1.0, which has the same types."""
MINER_1_0 = "memcastle:mining/miner@1.0.0"


def write_request(request: contract.Request) -> contract.Request:
    """Return `request` as the guest takes it, with its options as sorted pairs."""
    return request._replace(options=sorted(request.options.items()))  # type: ignore[arg-type]


def write_page_request(request: contract.PageRequest) -> tuple[Any, ...]:
    """Return `request` as the guest takes it, with the fields that contract 1.1 added in `extra`."""
    *fields, failed, task_bytes, task, task_secs = request._replace(request=write_request(request.request))
    added = {"failed": failed or None, "task-bytes": task_bytes, "task": task, "task-secs": task_secs}
    extra = {key: value for key, value in added.items() if value is not None}
    return *fields, json.dumps(extra) if extra else ""


def write_answer(answer: tuple[Any, ...] | contract.Refusal) -> Case:
    """Return an import's answer, or its refusal, as a WIT `result`."""
    if isinstance(answer, contract.Refusal):
        # The message may quote a path that is not UTF-8, which cannot cross.
        message = answer.message.encode(errors="replace").decode()
        return Case("err", (answer.kind, message, answer.seconds))
    return Case("ok", answer)


def read_result(result: Case) -> Any:
    """Return the value of an export's `result`, or raise its `source-error` as a `SourceError`."""
    if result.name == "ok":
        return result.value
    kind, fields = result.value
    if kind == "retry-after":
        message, seconds = fields
        raise contract.SourceError(kind, message, seconds=seconds)
    message, help = fields
    raise contract.SourceError(kind, message, help)


def read_page_1_0(fields: tuple[Any, ...]) -> contract.Page:
    """Return a page of a component of contract 1.0, in which `extra` may hold anything and means nothing."""
    documents, removed, skipped, positions, unchanged, filtered, cursor, done, _extra = fields
    return contract.Page(
        documents=[contract.RawDocument._make(document) for document in documents],
        removed=[contract.Removal._make(removal) for removal in removed],
        skipped=[contract.Skip._make(skip) for skip in skipped],
        positions=dict(positions),
        unchanged=unchanged,
        filtered=filtered,
        cursor=cursor,
        done=done,
    )


def read_page(fields: tuple[Any, ...]) -> contract.Page:
    """Return the page that the fields of a `page` record describe."""
    extra = _read_object(fields[-1])
    return read_page_1_0(fields)._replace(attempting=_read_attempting(extra), tasks=_read_tasks(extra))


def _read_object(text: str) -> dict[str, Any]:
    """Return the JSON object in `text`, or an empty one if it holds anything else."""
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def _read_attempting(holder: dict[str, Any]) -> str | None:
    """Return the item that a page's `extra` or a task names as being attempted, if it names one."""
    item = holder.get("attempting")
    return item if isinstance(item, str) and len(item) <= limits.ID_CHARS else None


def _read_tasks(extra: dict[str, Any]) -> tuple[contract.Task, ...]:
    """Return the tasks in a page's `extra`. Malformed ones fail the run, since its cursor would pass over them."""
    match extra.get("tasks", []):
        case [*tasks] if all(isinstance(task, dict) and isinstance(task.get("value"), str) for task in tasks):
            return tuple(contract.Task(task["value"], _read_attempting(task)) for task in tasks)
    raise contract.SourceError("failed", "the `tasks` of a page must be a list of objects, each with a string `value`")


def read_normalized_1_0(answer: Case) -> contract.Document | contract.Skip:
    """Return an answer of a component of contract 1.0, in which `extra` may hold anything and means nothing."""
    normalized = read_normalized(answer)
    return normalized._replace(extra="") if isinstance(normalized, contract.Document) else normalized


def read_normalized(answer: Case) -> contract.Document | contract.Skip:
    """Return one answer of `normalize` as a document or a skip."""
    if answer.name == "skip":
        return contract.Skip._make(answer.value)
    document = contract.Document._make(answer.value)
    if not document.links:
        return document
    return document._replace(links=[contract.Link._make(link) for link in document.links])
