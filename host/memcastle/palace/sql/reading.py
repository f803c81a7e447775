"""Read a thread in order, list the newest threads, and find threads by their ids and addresses."""

from collections.abc import Iterator
from typing import Any

from memcastle.model.paging import ThreadPosition
from memcastle.model.queries import Filter
from memcastle.model.reading import OPENING_TITLES, Outline, ThreadMatch, ThreadName
from memcastle.palace.sql.dialect import Part, Session, reads
from memcastle.palace.sql.filters import condition
from memcastle.palace.sql.newest_threads import newest_threads
from memcastle.palace.sql.thread_names import names_holding, names_near

_DOCUMENTS_PER_READ = 500
_BEFORE_ALL = {"after_place": -(1 << 62), "after_name": ""}

# The drawer by which a thread is asked for. These columns are values of the statements below.
_ANCHOR_COLUMNS = ("collection", "thread", "document", "place", "name", "closed_at")
_ANCHOR = """
    SELECT o.collection, coalesce(o.thread, o.id), o.row, o.place,
        CASE WHEN o.thread IS NULL THEN '' ELSE o.id END, d.valid_to
    FROM drawers d JOIN documents o ON o.row = d.document WHERE d.id = :id
"""

# A thread's documents go by `place` and `name`. The one that opens it has no name, and so is first among its equals.
_OPENER = """
    SELECT row, place, '' AS name, title, thread_title, occurred_at FROM documents
    WHERE collection = :collection AND id = :thread AND thread IS NULL
"""
_FOLLOWERS = """
    SELECT row, place, id AS name, title, thread_title, occurred_at FROM documents
    WHERE collection = :collection AND thread = :thread
"""
MEMBERS = f"({_OPENER} UNION ALL {_FOLLOWERS})"

_IS_SHOWN = "(d.valid_to IS NULL OR (d.document = :document AND d.valid_to = :closed_at))"
_HAS_SHOWN_DRAWER = f"EXISTS (SELECT 1 FROM drawers d WHERE d.document = m.row AND {_IS_SHOWN})"

# Each half has its own order and limit, so that either database reads only that much of the index.
_NEXT_OF = f"""
    SELECT * FROM (
        SELECT * FROM ({{members}}) m
        WHERE m.place >= :after_place AND (m.place > :after_place OR m.name > :after_name) AND {_HAS_SHOWN_DRAWER}
        ORDER BY m.place, m.name LIMIT CAST(:skip AS bigint) + :count
    ) half
"""
_NEXT_DOCUMENTS = f"""
    SELECT row, place, name, title
    FROM ({_NEXT_OF.format(members=_OPENER)} UNION ALL {_NEXT_OF.format(members=_FOLLOWERS)}) halves
    ORDER BY place, name LIMIT :count OFFSET :skip
"""

_DRAWERS_OF = (
    f"SELECT d.document, d.id FROM drawers d WHERE d.document IN :rows AND {_IS_SHOWN} ORDER BY d.chunk, d.row"
)

# Neither database reads a text to tell its length in bytes.
_MEASURES = f"""
    SELECT
        min(coalesce(m.occurred_at, d.valid_from)), max(coalesce(m.occurred_at, d.valid_from)),
        count(DISTINCT m.row), count(DISTINCT m.row) FILTER (WHERE (m.place, m.name) < (:place, :name)),
        count(*), coalesce(sum(octet_length(t.content)), 0)
    FROM {MEMBERS} m CROSS JOIN drawers d ON d.document = m.row
    LEFT JOIN texts t ON t.drawer = coalesce(d.text_holder, d.row)
    WHERE {_IS_SHOWN}
"""

_LAST_TITLE = f"""
    SELECT thread_title FROM {MEMBERS} m WHERE thread_title IS NOT NULL AND {_HAS_SHOWN_DRAWER}
    ORDER BY place DESC, name DESC LIMIT 1
"""

# A thread's first drawer that passes a filter, and the number of its documents that have one.
_MATCHES = f"""
    WITH matches AS MATERIALIZED (
        SELECT m.place, m.name, (
            SELECT d.id FROM drawer_details d WHERE d.document_row = m.row AND {{passes_filter}}
            ORDER BY d.chunk, d.row LIMIT 1
        ) AS drawer FROM {MEMBERS} m
    )
    SELECT (SELECT drawer FROM matches WHERE drawer IS NOT NULL ORDER BY place, name LIMIT 1), count(drawer)
    FROM matches
"""


class SqlReading(Part):
    """The optional part `Reading`."""

    @reads
    def outline(self, db: Session, drawer_id: str) -> Outline | None:
        anchor = anchor_of(db, drawer_id)
        if anchor is None:
            return None
        opening = db.rows(_NEXT_DOCUMENTS, count=OPENING_TITLES, skip=0, **_BEFORE_ALL, **anchor)
        first_document = opening[0][0]
        first_drawer = _drawer_ids(db, anchor, [first_document])[0]
        titles = [title for _, _, _, title in opening if title]
        (measures,) = db.rows(_MEASURES, **anchor)
        return Outline(first_drawer, db.value(_LAST_TITLE, **anchor), titles, *measures)

    def drawer_ids(self, drawer_id: str, skip: int, count: int | None) -> Iterator[str]:
        anchor = self._read_anchor(drawer_id)  # Only once, since that drawer may be erased while the rest is read.
        if anchor is None:
            return
        position = _BEFORE_ALL
        while count is None or count > 0:
            wanted = min(count or _DOCUMENTS_PER_READ, _DOCUMENTS_PER_READ)
            ids, position = self._next_ids(anchor, position, skip, wanted)
            if not ids:
                return
            yield from ids
            skip = 0
            if count is not None:
                count -= wanted

    @reads
    def _read_anchor(self, db: Session, drawer_id: str) -> dict[str, Any] | None:
        return anchor_of(db, drawer_id)

    @reads
    def _next_ids(
        self, db: Session, anchor: dict[str, Any], position: dict[str, Any], skip: int, count: int
    ) -> tuple[list[str], dict[str, Any]]:
        """Return the drawers of some of the documents that follow a position, and the position of the last."""
        documents = db.rows(_NEXT_DOCUMENTS, skip=skip, count=count, **position, **anchor)
        if not documents:
            return [], position
        _, last_place, last_name, _ = documents[-1]
        ids = _drawer_ids(db, anchor, [row for row, _, _, _ in documents])
        return ids, {"after_place": last_place, "after_name": last_name}

    @reads
    def newest(self, db: Session, where: Filter, after: ThreadPosition | None, limit: int) -> list[ThreadMatch]:
        allowed = condition(db, where)
        matches = []
        for last_at, least_id in newest_threads(db, where, after, limit):
            anchor = anchor_of(db, least_id)
            if anchor is None:
                matches.append(ThreadMatch(least_id, 1, last_at, least_id))
                continue
            ((first, documents),) = db.rows(_MATCHES.format(passes_filter=allowed.sql), **anchor, **allowed.values)
            matches.append(ThreadMatch(first, documents, last_at, least_id))
        return matches

    @reads
    def names(self, db: Session, text: str, limit: int) -> list[ThreadName]:
        return names_holding(db, text, limit)

    @reads
    def names_near(self, db: Session, text: str, limit: int) -> list[ThreadName]:
        return names_near(db, text, limit)


def anchor_of(db: Session, drawer_id: str) -> dict[str, Any] | None:
    """Return the values that name a drawer's thread and its place there, or `None` if it is no mined drawer."""
    rows = db.rows(_ANCHOR, id=drawer_id)
    return dict(zip(_ANCHOR_COLUMNS, rows[0], strict=True)) if rows else None


def _drawer_ids(db: Session, anchor: dict[str, Any], documents: list[int]) -> list[str]:
    """Return the ids of the drawers that are shown of these documents, in order."""
    ids: dict[int, list[str]] = {document: [] for document in documents}
    for document, id in db.rows(_DRAWERS_OF, rows=documents, **anchor):
        ids[document].append(id)
    return [id for document in documents for id in ids[document]]
