"""Put the parts together."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

from memcastle.model.status import Schema, StoreInfo
from memcastle.palace.sql.changes import SqlChanges
from memcastle.palace.sql.dialect import Database, Part, Session, reads
from memcastle.palace.sql.documents import SqlDocuments
from memcastle.palace.sql.drawers import SqlDrawers
from memcastle.palace.sql.erasure import SqlErasure
from memcastle.palace.sql.firings import SqlFirings
from memcastle.palace.sql.hierarchy import SqlHierarchy
from memcastle.palace.sql.jobs import SqlJobs
from memcastle.palace.sql.runs import SqlRuns
from memcastle.palace.sql.vectors import SqlVectors
from memcastle.palace.sql.words import SqlWords

if TYPE_CHECKING:
    from memcastle.palace.backend import Transfer, Upkeep

_COUNTS = """
    SELECT
        (SELECT count(*) FROM wings WHERE NOT deleted),
        (SELECT count(*) FROM rooms WHERE NOT deleted),
        (SELECT count(*) FROM drawers WHERE valid_to IS NULL),
        (SELECT count(*) FROM drawers WHERE valid_to IS NOT NULL),
        (SELECT count(*) FROM documents WHERE status = 'filed')
"""
_EMBEDDED = (
    "SELECT model, (SELECT count(*) FROM embedded WHERE space = s.row) FROM spaces s ORDER BY row"
)


class SqlPalace(Part, ABC):
    def __init__(self, database: Database) -> None:
        super().__init__(database)
        self.is_shared = database.is_shared
        self.jobs = SqlJobs(database)
        self.firings = SqlFirings(database)
        self.changes = SqlChanges(database)
        self.runs = SqlRuns(database, self.jobs)
        self.documents = SqlDocuments(database)
        self.drawers = SqlDrawers(database)
        self.words = SqlWords(database)
        self.vectors = SqlVectors(database)
        self.hierarchy = SqlHierarchy(database)
        self.erasure = SqlErasure(database)

    @property
    def transfer(self) -> "Transfer":
        from memcastle.palace.sql.transfer import SqlTransfer

        return SqlTransfer(self._database)

    @property
    def upkeep(self) -> "Upkeep":
        from memcastle.palace.sql.upkeep import SqlUpkeep

        return SqlUpkeep(self._database)

    @reads
    def machine(self, db: Session) -> str:
        return self._database.machine(db)

    @reads
    def info(self, db: Session) -> StoreInfo:
        about = self._database.backend, self._database.location, self.schema().latest_version
        return StoreInfo(*about, *db.rows(_COUNTS)[0], dict(db.rows(_EMBEDDED)))  # type: ignore[call-arg]

    @abstractmethod
    def schema(self) -> Schema: ...
