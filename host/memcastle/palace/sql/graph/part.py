"""Assemble the optional part `graph`."""

from memcastle.palace.sql.dialect import Database
from memcastle.palace.sql.graph.claims import SqlClaims
from memcastle.palace.sql.graph.entities import SqlEntities
from memcastle.palace.sql.graph.extractions import SqlExtractions


class SqlGraph:
    """The optional part `KnowledgeGraph`."""

    def __init__(self, database: Database) -> None:
        self.extractions = SqlExtractions(database)
        self.entities = SqlEntities(database)
        self.claims = SqlClaims(database)
