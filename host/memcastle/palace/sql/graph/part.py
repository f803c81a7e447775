"""Assemble the optional part `graph`."""

from typing import TYPE_CHECKING

from memcastle.palace.sql.dialect import Database
from memcastle.palace.sql.graph.claims import SqlClaims
from memcastle.palace.sql.graph.entities import SqlEntities

if TYPE_CHECKING:
    from memcastle.palace.sql.graph.extractions import SqlExtractions


class SqlGraph:
    """The optional part `KnowledgeGraph`."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self.entities = SqlEntities(database)
        self.claims = SqlClaims(database)

    @property
    def extractions(self) -> "SqlExtractions":
        from memcastle.palace.sql.graph.extractions import SqlExtractions  # It brings the jobs, which a hook can spare.

        return SqlExtractions(self._database)
