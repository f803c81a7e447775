"""Remember each move, so that an import of an older export knows its documents under their new ids."""

import json
from dataclasses import astuple

from memcastle.model import times
from memcastle.model.moves import Move
from memcastle.palace.sql.dialect import Session
from memcastle.palace.sql.facts import set_fact
from memcastle.palace.sql.rows import as_json

_FACT = "moves"


def record_move(db: Session, move: Move) -> None:
    """Add a move to those that the palace remembers."""
    set_fact(db, _FACT, as_json([*_stored(db), [times.now(), astuple(move)]]))


class PastMoves:
    """The moves that this palace has made, in order."""

    def __init__(self, db: Session) -> None:
        self._moves = [(moved_at, Move(*values)) for moved_at, values in _stored(db)]

    def present_key(self, key: tuple[str, str, str], read_at: times.Micros) -> tuple[str, str, str]:
        """Return the source, collection and id that a document has after the moves made since it was read."""
        source, collection, id = key
        for moved_at, move in self._moves:
            if read_at < moved_at and move.covers(id) and move.is_from(collection):
                collection = move.collection(collection)
                id = move.apply(id)
        return source, collection, id


def _stored(db: Session) -> list[tuple[int, list[str]]]:
    text = db.value("SELECT value FROM facts WHERE key = :key", key=_FACT)
    return list(json.loads(text or "[]"))
