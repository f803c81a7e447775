"""Convert between the host's values and those of wasmtime's bindings, for contract 1.0."""

from typing import Any

from wasmtime.component import Record, Variant

from memcastle.model import contract

PACKAGE = "memcastle:mining/{}@1.0.0"

# What `shapes.shape_of` gives for each export in `wit/1.0.0`.
EXPORT_SHAPES = {
    "identify": "228b30f8675e67b1",
    "acquire": "1468858fb93b0576",
    "normalize": "4bd6063716aff992",
    "chunk": "be29c3cd7bc46745",
}


def record(**fields: Any) -> Record:
    made = Record()
    made.__dict__ = {name.replace("_", "-"): value for name, value in fields.items()}
    made.__dict__["extra"] = ""
    return made


def write_request(request: contract.Request) -> Record:
    return record(
        locator=request.locator,
        places=list(request.places),
        options=sorted(request.options.items()),
        machine=request.machine,
        project=request.project and record(**request.project._asdict()),
    )


def write_page_request(request: contract.PageRequest) -> Record:
    parts = {"request": write_request(request.request), "identity": record(**request.identity._asdict())}
    return record(**request._asdict() | parts)


def write_refusal(refusal: contract.Refusal) -> Variant:
    message = refusal.message.encode(errors="replace").decode()
    return Variant("err", record(kind=refusal.kind, message=message, seconds=refusal.seconds))


def values(found: Record) -> list[Any]:
    """A record's fields in the contract's order, which the host's tuples share, without `extra`."""
    return list(vars(found).values())[:-1]


def read_page(found: Record) -> contract.Page:
    documents, removed, skipped, positions, *rest = values(found)
    return contract.Page(
        [contract.RawDocument(*values(each)) for each in documents],
        [contract.Removal(*values(each)) for each in removed],
        [contract.Skip(*values(each)) for each in skipped],
        {each.item: each.state for each in positions},
        *rest,
    )


def read_normalized(found: Variant) -> contract.Document | contract.Skip:
    payload: Any = found.payload
    if found.tag == "skip":
        return contract.Skip(*values(payload))
    links = [contract.Link(*values(each)) for each in payload.links]
    return contract.Document(*values(payload))._replace(links=links)


def read_error(found: Variant) -> contract.SourceError:
    payload: Any = found.payload
    if found.tag == "retry-after":
        return contract.SourceError(found.tag, payload.message, seconds=payload.seconds)
    return contract.SourceError(found.tag, payload.message, payload.help)
