"""Assemble the parts of this package into a backend."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import TYPE_CHECKING

from memcastle.model.deferred import Once
from memcastle.model.status import Schema, StoreInfo
from memcastle.palace.sql.dialect import Database, Part, Session, reads
from memcastle.palace.sql.drawers import SqlDrawers
from memcastle.palace.sql.words import SqlWords

if TYPE_CHECKING:
    from memcastle.palace.backend import Documents, Erasure, Firings, Runs, Transfer, Upkeep
    from memcastle.palace.graph_part import KnowledgeGraph
    from memcastle.palace.optional import (
        Diaries,
        Holdings,
        Memories,
        Moving,
        Paging,
        Pruning,
        Reading,
        RedactionHistory,
        Scrubbing,
        ShortIds,
        Snapshots,
        Summary,
        Terms,
        ThreadHistory,
        Threads,
    )
    from memcastle.palace.sql.changes import SqlChanges
    from memcastle.palace.sql.hierarchy import SqlHierarchy
    from memcastle.palace.sql.jobs import SqlJobs
    from memcastle.palace.sql.vectors import SqlOwners, SqlVectors

# The numbers of wings, rooms, current drawers, closed drawers and filed documents.
_COUNTS = """
    SELECT
        (SELECT count(*) FROM wings WHERE NOT deleted),
        (SELECT count(*) FROM rooms WHERE NOT deleted),
        (SELECT coalesce(sum(drawers), 0) FROM drawer_totals),
        (SELECT count(*) FROM drawers WHERE valid_to IS NOT NULL),
        (SELECT count(*) FROM documents WHERE status = 'filed' AND pruned IS NULL)
"""
_EMBEDDED_BY_MODEL = "SELECT model, (SELECT count(*) FROM embedded WHERE space = s.row) FROM spaces s ORDER BY row"


class SqlPalace(Part, ABC):
    """A backend whose parts run on any `Database`."""

    optional_parts = frozenset(
        {"owners", "paging", "scrubbing", "redaction_history", "threads", "short_ids", "reading", "moving", "terms"}
        | {"memories", "pruning", "summary", "graph", "diaries", "thread_history", "holdings", "snapshots"}
    )

    def __init__(self, database: Database) -> None:
        super().__init__(database)
        self.is_shared = database.is_shared
        self.drawers = SqlDrawers(database)
        self.words = SqlWords(database)
        self._jobs = Once(self._open_jobs)  # It holds the locks of running jobs, so there is only one.

    # These load on first use, so that a search does not pay for importing them.

    @property
    def jobs(self) -> "SqlJobs":
        return self._jobs()

    def _open_jobs(self) -> "SqlJobs":
        from memcastle.palace.sql.jobs import SqlJobs

        return SqlJobs(self._database)

    @cached_property
    def changes(self) -> "SqlChanges":
        from memcastle.palace.sql.changes import SqlChanges

        return SqlChanges(self._database)

    @cached_property
    def vectors(self) -> "SqlVectors":
        from memcastle.palace.sql.vectors import SqlVectors

        return SqlVectors(self._database)

    @cached_property
    def owners(self) -> "SqlOwners":
        from memcastle.palace.sql.vectors import SqlOwners

        return SqlOwners(self._database)

    @cached_property
    def hierarchy(self) -> "SqlHierarchy":
        from memcastle.palace.sql.hierarchy import SqlHierarchy

        return SqlHierarchy(self._database)

    @property
    def firings(self) -> "Firings":
        from memcastle.palace.sql.firings import SqlFirings

        return SqlFirings(self._database)

    @property
    def runs(self) -> "Runs":
        from memcastle.palace.sql.runs import SqlRuns

        return SqlRuns(self._database, self.jobs)

    @property
    def documents(self) -> "Documents":
        from memcastle.palace.sql.documents import SqlDocuments

        return SqlDocuments(self._database)

    @property
    def erasure(self) -> "Erasure":
        from memcastle.palace.sql.erasure import SqlErasure

        return SqlErasure(self._database)

    @property
    def transfer(self) -> "Transfer":
        from memcastle.palace.sql.transfer import SqlTransfer

        return SqlTransfer(self._database)

    @property
    def upkeep(self) -> "Upkeep":
        from memcastle.palace.sql.upkeep import SqlUpkeep

        return SqlUpkeep(self._database)

    @property
    def paging(self) -> "Paging":
        from memcastle.palace.sql.paging import SqlPaging

        return SqlPaging(self._database)

    @property
    def scrubbing(self) -> "Scrubbing":
        from memcastle.palace.sql.scrubbing import SqlScrubbing

        return SqlScrubbing(self._database)

    @property
    def redaction_history(self) -> "RedactionHistory":
        from memcastle.palace.sql.redaction_history import SqlRedactionHistory

        return SqlRedactionHistory(self._database)

    @property
    def threads(self) -> "Threads":
        from memcastle.palace.sql.threads import SqlThreads

        return SqlThreads(self._database)

    @property
    def short_ids(self) -> "ShortIds":
        from memcastle.palace.sql.short_ids import SqlShortIds

        return SqlShortIds(self._database)

    @property
    def reading(self) -> "Reading":
        from memcastle.palace.sql.reading import SqlReading

        return SqlReading(self._database)

    @property
    def thread_history(self) -> "ThreadHistory":
        from memcastle.palace.sql.history import SqlThreadHistory

        return SqlThreadHistory(self._database)

    @property
    def terms(self) -> "Terms":
        from memcastle.palace.sql.terms import SqlTerms

        return SqlTerms(self._database)

    @property
    def moving(self) -> "Moving":
        from memcastle.palace.sql.moving import SqlMoving

        return SqlMoving(self._database)

    @property
    def memories(self) -> "Memories":
        from memcastle.palace.sql.memories import SqlMemories

        return SqlMemories(self._database)

    @property
    def pruning(self) -> "Pruning":
        from memcastle.palace.sql.pruning import SqlPruning

        return SqlPruning(self._database)

    @property
    def diaries(self) -> "Diaries":
        from memcastle.palace.sql.diaries import SqlDiaries

        return SqlDiaries(self._database)

    @property
    def snapshots(self) -> "Snapshots":
        from memcastle.palace.sql.snapshots import SqlSnapshots

        return SqlSnapshots(self._database)

    @property
    def holdings(self) -> "Holdings":
        from memcastle.palace.sql.holdings import SqlHoldings

        return SqlHoldings(self._database)

    @property
    def summary(self) -> "Summary":
        from memcastle.palace.sql.summary import SqlSummary

        return SqlSummary(self._database)

    @property
    def graph(self) -> "KnowledgeGraph":
        from memcastle.palace.sql.graph.part import SqlGraph

        return SqlGraph(self._database)

    @reads
    def machine(self, db: Session) -> str:
        return self._database.machine(db)

    @reads
    def info(self, db: Session) -> StoreInfo:
        latest_version = self.schema().latest_version
        wings, rooms, drawers, historical_drawers, documents = db.rows(_COUNTS)[0]
        return StoreInfo(
            backend=self._database.backend,
            location=self._database.location,
            migration_version=latest_version,
            wings=wings,
            rooms=rooms,
            drawers=drawers,
            historical_drawers=historical_drawers,
            documents=documents,
            embedded_drawers=dict(db.rows(_EMBEDDED_BY_MODEL)),
        )

    @abstractmethod
    def schema(self) -> Schema:
        """Return the version of the schema and the migrations that are pending, and change nothing."""
