"""Keep a forgotten thread, or a forgotten folder of transcripts, from being filed again when it goes on."""

from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from memcastle.model.filing import Filer, Incoming, without_labels
from memcastle.model.frozen import replace
from memcastle.model.threads import names_a_drawer
from memcastle.palace.sql.dialect import Session

_ANY_ROW = 1 << 62
_COLLECTION = "(SELECT row FROM collections WHERE source = :source AND name = :collection)"

# The documents of some threads. A thread's opening document, like one that stands alone, has NULL for its thread.
DOCUMENTS_OF_THREADS = f"""
    SELECT row FROM documents WHERE collection = {_COLLECTION} AND thread IN :threads
    UNION ALL SELECT row FROM documents WHERE collection = {_COLLECTION} AND id IN :threads AND thread IS NULL
"""

# For each tombstone in some threads: the thread, whether it is on the opening document, and its label unless that is
# an identity's id.
_TOMBSTONES_IN_THREADS = f"""
    SELECT DISTINCT coalesce(o.thread, o.id), o.thread IS NULL,
        CASE WHEN t.target IN (SELECT id FROM sources) THEN '' ELSE t.target END
    FROM documents o CROSS JOIN tombstones t ON t.document = o.row
    WHERE o.row IN ({DOCUMENTS_OF_THREADS}) AND o.row <= :last_row
"""

_THREADS_WITH_TEXT = f"""
    SELECT DISTINCT coalesce(thread, id) FROM documents
    WHERE row IN ({DOCUMENTS_OF_THREADS}) AND status != 'forgotten' AND row <= :last_row
"""

# Those of some paths under which transcripts were forgotten.
_FORGOTTEN_PATHS = """
    SELECT DISTINCT t.target FROM tombstones t CROSS JOIN documents o ON o.row = t.document
    WHERE t.target IN :paths AND o.kind = 'transcript' AND o.row <= :last_row
"""

_RECALL_THREAD = f"""
    UPDATE documents SET thread = :thread
    WHERE collection = {_COLLECTION} AND id = :id AND status = 'forgotten' AND thread IS NULL
"""


def recall_threads(db: Session, filer: Filer, documents: Sequence[Incoming]) -> None:
    """Note the thread of each document that was forgotten before threads were stored, and that has come again."""
    if _has_tombstones(db):
        in_a_thread = [document for document in documents if document.thread_id != document.id]
        collection = {"source": filer.source, "collection": filer.collection}
        db.run_many(_RECALL_THREAD, [{"id": doc.id, "thread": doc.thread_id, **collection} for doc in in_a_thread])


class Arrival(NamedTuple):
    """What decides whether a document that is new to the palace may come in."""

    thread_id: str
    kind: str
    uri: str | None


class ThreadTombstones:
    """What has been forgotten in the threads and folders of some documents of one collection.

    Only the tombstones of documents up to the row `last_row` count, so that an import does not obey its own.
    """

    def __init__(
        self,
        db: Session,
        source: str,
        collection: str,
        documents: Sequence[Incoming | Arrival],
        last_row: int = _ANY_ROW,
    ) -> None:
        self._with_tombstones: set[str] = set()
        self._with_forgotten_opening: set[str] = set()
        self._forgotten_threads: set[str] = set()
        self._forgotten_paths: set[str] = set()
        if not documents or not _has_tombstones(db):
            return

        scope = {"source": source, "collection": collection, "last_row": last_row}
        threads = list({document.thread_id for document in documents})
        for thread, is_on_opening, label in db.rows(_TOMBSTONES_IN_THREADS, threads=threads, **scope):
            self._with_tombstones.add(thread)
            if is_on_opening:
                self._with_forgotten_opening.add(thread)
            if not names_a_drawer(label, thread):
                self._forgotten_threads.add(thread)
        candidates = list(self._forgotten_threads)
        self._forgotten_threads -= set(db.column(_THREADS_WITH_TEXT, threads=candidates, **scope))

        paths = {path for document in documents for path in _paths_around(document)}
        self._forgotten_paths = set(db.column(_FORGOTTEN_PATHS, paths=list(paths), last_row=last_row))

    def covers(self, document: Incoming | Arrival) -> bool:
        """Return whether a new document continues a thread or a folder of transcripts that was forgotten whole."""
        if document.thread_id in self._forgotten_threads:
            return True
        return bool(self._forgotten_paths) and not self._forgotten_paths.isdisjoint(_paths_around(document))

    def without_quotations(self, document: Incoming) -> Incoming:
        """Return a document without the labels that may quote what was forgotten elsewhere in its thread."""
        if document.thread_id in self._with_forgotten_opening and document.thread_id != document.id:
            return without_labels(document)
        if document.thread and document.thread_id in self._with_tombstones:
            return replace(document, thread=document.thread._replace(title=None))
        return document


def _has_tombstones(db: Session) -> bool:
    return db.value("SELECT 1 FROM tombstones LIMIT 1") is not None


def _paths_around(document: Incoming | Arrival) -> list[str]:
    """Return the path of a transcript's file, and those of the folders above it."""
    if document.kind != "transcript" or not document.uri or not document.uri.startswith("/"):
        return []
    return [document.uri, *map(str, PurePosixPath(document.uri).parents)]
