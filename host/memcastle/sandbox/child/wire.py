"""What sets the host's types apart from contract 1.0. Their fields are in its order, so little does."""

from typing import Any

from memcastle.model import contract
from memcastle.sandbox.child.values import Case

PACKAGE = "memcastle:mining/{}@1.0.0"


def write_request(request: contract.Request) -> contract.Request:
    return request._replace(options=sorted(request.options.items()))  # type: ignore[arg-type]


def write_page_request(request: contract.PageRequest) -> contract.PageRequest:
    return request._replace(request=write_request(request.request))


def write_answer(answer: tuple[Any, ...] | contract.Refusal) -> Case:
    if isinstance(answer, contract.Refusal):
        return Case("err", (answer.kind, answer.message.encode(errors="replace").decode(), answer.seconds))
    return Case("ok", answer)


def read_result(result: Case) -> Any:
    """Raises a `source-error`."""
    if result.name == "ok":
        return result.value
    kind, (message, more) = result.value
    if kind == "retry-after":
        raise contract.SourceError(kind, message, seconds=more)
    raise contract.SourceError(kind, message, more)


def read_page(fields: tuple[Any, ...]) -> contract.Page:
    documents, removed, skipped, positions, *rest = fields
    return contract.Page(
        [*map(contract.RawDocument._make, documents)],
        [*map(contract.Removal._make, removed)],
        [*map(contract.Skip._make, skipped)],
        dict(positions),
        *rest,
    )


def read_normalized(answer: Case) -> contract.Document | contract.Skip:
    if answer.name == "skip":
        return contract.Skip._make(answer.value)
    document = contract.Document._make(answer.value)
    return document._replace(links=[*map(contract.Link._make, document.links)]) if document.links else document
