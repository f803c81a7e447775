"""Find the documents that a target of `forget` names, and those whose addresses only look like it."""

from collections import defaultdict
from dataclasses import dataclass, field

from memcastle.model.addresses import Fit, NamedAddress
from memcastle.model.forgetting import Target
from memcastle.palace.sql.dialect import Session
from memcastle.palace.sql.reprojecting import transcripts
from memcastle.palace.sql.thread_tombstones import DOCUMENTS_OF_THREADS

_PAGE_ROWS = 10_000

# A page of the documents that have an address. If that is also the id, it is a file's whole path, `#` and all.
_ADDRESSES = """
    SELECT o.row, o.uri, c.source, o.id != o.uri FROM documents o CROSS JOIN collections c ON c.row = o.collection
    WHERE o.row > :last AND o.uri IS NOT NULL ORDER BY o.row LIMIT :limit
"""


@dataclass
class Coverage:
    """Rows of documents, forgotten ones included."""

    covered: set[int] = field(default_factory=set)
    lookalikes: set[int] = field(default_factory=set)


def find_coverage(db: Session, target: Target) -> Coverage:
    """Return the documents that the target's identities own, or that lie under its addresses, threads or project.

    An address in another Unicode normal form is covered only if none is spelt exactly so, since both may exist.
    """
    coverage = Coverage(set(db.column("SELECT row FROM documents WHERE owner IN :ids", ids=target.source_ids)))
    for rows_by_fit in _fit_documents(db, [NamedAddress(uri) for uri in set(target.uris)]):
        coverage.covered.update(rows_by_fit[Fit.EXACT] or rows_by_fit[Fit.EQUIVALENT])
        coverage.lookalikes.update(rows_by_fit[Fit.EQUIVALENT], rows_by_fit[Fit.SIMILAR])
    for key in target.threads:
        rows = db.column(DOCUMENTS_OF_THREADS, source=key.source, collection=key.collection, threads=[key.id])
        coverage.covered.update(rows)
    if target.project:
        coverage.covered.update(rows_of_project(db, "documents", target.project))
    if target.misfiled:
        coverage.covered.update(found.row for found in transcripts(db) if found.workspace in target.misfiled)
    coverage.lookalikes -= coverage.covered
    return coverage


def rows_of_project(db: Session, table: str, project: str) -> list[int]:
    """Return the rows of `documents`, or of the written `drawers`, that are in a project."""
    return db.column(f"SELECT row FROM {table} WHERE lower(project) = lower(:project)", project=project)


def _fit_documents(db: Session, addresses: list[NamedAddress]) -> list[dict[Fit, list[int]]]:
    """Return, for each address, the rows of the documents by how well they fit it."""
    found: list[dict[Fit, list[int]]] = [defaultdict(list) for _ in addresses]
    last_row = 0
    while addresses and (page := db.rows(_ADDRESSES, last=last_row, limit=_PAGE_ROWS)):
        for address, rows_by_fit in zip(addresses, found, strict=True):
            for row, uri, source, path_has_fragment in page:
                fit = address.fit(uri, source=source, path_has_fragment=path_has_fragment)
                if fit != Fit.NONE:
                    rows_by_fit[fit].append(row)
        last_row = page[-1][0]
    return found
