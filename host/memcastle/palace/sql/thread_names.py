"""Find threads by their ids and addresses."""

from typing import Any

from memcastle.model.reading import ThreadName
from memcastle.model.threads import ThreadKey
from memcastle.palace.sql.dialect import Session
from memcastle.palace.sql.filters import ascii_lower, like_literal

# A migration indexes these very expressions. They are cut, since PostgreSQL cannot index a text of any length.
_KEY_CHARS = 255
_THREAD_ID = f"lower(substr(coalesce(thread, id), 1, {_KEY_CHARS}))"
_LAST_STEP = f"lower(substr(uri, length(rtrim(uri, replace(uri, '/', ''))) + 1, {_KEY_CHARS}))"

_LAST_CHARACTER = "\U0010ffff"

_NAMES = """
    SELECT c.source, c.name, coalesce(o.thread, o.id), o.uri, min(d.id)
    FROM documents o CROSS JOIN drawers d ON d.document = o.row JOIN collections c ON c.row = o.collection
    WHERE d.valid_to IS NULL AND ({which})
    GROUP BY c.source, c.name, coalesce(o.thread, o.id), o.uri
    ORDER BY max(coalesce(o.occurred_at, d.valid_from)) DESC, o.uri LIMIT :limit
"""
_HOLDS_TEXT = "lower(coalesce(o.thread, o.id)) LIKE :pattern ESCAPE '!' OR lower(o.uri) LIKE :pattern ESCAPE '!'"

_NAMED_DOCUMENTS = f"""
    SELECT row FROM documents WHERE {_THREAD_ID} BETWEEN :first_id AND :last_id
    UNION SELECT row FROM documents WHERE {_LAST_STEP} = :step
    UNION SELECT row FROM documents WHERE {_LAST_STEP} BETWEEN :first_fragment AND :last_fragment
"""


def names_holding(db: Session, text: str, limit: int) -> list[ThreadName]:
    """Return what `Reading.names` does. It reads every document."""
    return _select(db, _HOLDS_TEXT, limit, pattern=f"%{like_literal(ascii_lower(text))}%")


def names_near(db: Session, text: str, limit: int) -> list[ThreadName]:
    """Return what `Reading.names_near` does."""
    id = ascii_lower(text)[:_KEY_CHARS]
    step = ascii_lower(text).rpartition("/")[2]
    fragment = f"{step}#"[:_KEY_CHARS]
    rows = db.column(
        _NAMED_DOCUMENTS,
        first_id=id,
        last_id=id + _LAST_CHARACTER,
        step=step[:_KEY_CHARS],
        first_fragment=fragment,
        last_fragment=fragment + _LAST_CHARACTER,
    )
    return _select(db, "o.row IN :rows", limit, rows=rows) if rows else []


def _select(db: Session, which: str, limit: int, **values: Any) -> list[ThreadName]:
    rows = db.rows(_NAMES.format(which=which), limit=limit, **values)
    return [ThreadName(ThreadKey(source, collection, id), uri, drawer) for source, collection, id, uri, drawer in rows]
