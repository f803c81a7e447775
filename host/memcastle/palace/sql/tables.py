"""What becomes of each table when text is forgotten, and when the palace is exported.

A test fails for a table that is not listed here, and checks what is said of each against a real palace.
"""

from enum import Flag, auto

from memcastle.palace.sql.derived import DERIVED


class Handling(Flag):
    """How a table is handled. One that holds text, or traces of it, must be `ERASED`."""

    ERASED = auto()
    """`forget` deletes or blanks its rows."""

    EXPORTED = auto()
    """`export` carries its rows, and `import` restores them."""

    NO_TEXT = auto()
    """It holds no text of a drawer, only names, addresses, ids, counts and hashes."""


_ERASED, _EXPORTED, _NO_TEXT = Handling.ERASED, Handling.EXPORTED, Handling.NO_TEXT

TABLES: dict[str, Handling] = {
    # What people wrote.
    "documents": _ERASED | _EXPORTED,
    "drawers": _ERASED | _EXPORTED,
    "texts": _ERASED | _EXPORTED,
    "links": _ERASED | _EXPORTED,
    "memories": _ERASED | _EXPORTED,
    "memory_links": _EXPORTED | _NO_TEXT,
    # Where it is filed, where it came from, and what must not come back.
    "wings": _EXPORTED | _NO_TEXT,
    "rooms": _EXPORTED | _NO_TEXT,
    "collections": _EXPORTED | _NO_TEXT,
    "sources": _EXPORTED | _NO_TEXT,
    "positions": _EXPORTED | _NO_TEXT,
    "tombstones": _EXPORTED | _NO_TEXT,
    "hidden_names": _EXPORTED | _NO_TEXT,
    # The running of this one palace.
    "facts": _NO_TEXT,
    "jobs": _NO_TEXT,
    "triggers": _NO_TEXT,
    "occasions": _NO_TEXT,
    "change_log": _NO_TEXT,
    # What another palace can derive again. An export has only the part of the graph that people have asserted.
    **{table: _ERASED for derived in DERIVED for table in derived.tables},
}
