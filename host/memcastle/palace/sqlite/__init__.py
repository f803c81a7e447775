"""The embedded backend: one SQLite file in a folder that only its owner can read."""

from pathlib import Path

from memcastle.model.status import StoreInfo
from memcastle.palace.sqlite.changes import SqliteChanges
from memcastle.palace.sqlite.database import Database
from memcastle.palace.sqlite.documents import SqliteDocuments
from memcastle.palace.sqlite.drawers import SqliteDrawers
from memcastle.palace.sqlite.erasure import SqliteErasure
from memcastle.palace.sqlite.firings import SqliteFirings
from memcastle.palace.sqlite.hierarchy import SqliteHierarchy
from memcastle.palace.sqlite.jobs import SqliteJobs
from memcastle.palace.sqlite.runs import SqliteRuns

_COUNTS = """
    SELECT
        (SELECT user_version FROM pragma_user_version),
        (SELECT count(*) FROM wings WHERE NOT deleted),
        (SELECT count(*) FROM rooms WHERE NOT deleted),
        (SELECT count(*) FROM drawers WHERE valid_to IS NULL),
        (SELECT count(*) FROM drawers WHERE valid_to IS NOT NULL),
        (SELECT count(*) FROM documents WHERE status = 'filed')
"""


class SqlitePalace:
    """Nothing is created until something is written; until then the palace reads as empty."""

    def __init__(self, folder: Path, machine: str) -> None:
        self._database = Database(folder, machine)
        self.jobs = SqliteJobs(self._database)
        self.firings = SqliteFirings(self._database)
        self.changes = SqliteChanges(self._database)
        self.runs = SqliteRuns(self._database, self.jobs)
        self.documents = SqliteDocuments(self._database)
        self.drawers = SqliteDrawers(self._database)
        self.hierarchy = SqliteHierarchy(self._database)
        self.erasure = SqliteErasure(self._database)

    def machine(self) -> str:
        """The one that made the palace, so that it files no path twice after a move to another."""
        with self._database.reading() as db:
            return str(db.execute("SELECT value FROM facts WHERE key = 'machine'").get)

    def info(self) -> StoreInfo:
        with self._database.reading() as db:
            counts = db.execute(_COUNTS).get
        return StoreInfo("sqlite", str(self._database.folder), *counts)

    def close(self) -> None:
        self._database.close()
