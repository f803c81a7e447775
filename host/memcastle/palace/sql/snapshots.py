"""Run many reads in one transaction."""

from collections.abc import Callable
from typing import TypeVar

from memcastle.palace.sql.dialect import Part, Session, reads, sharing

T = TypeVar("T")


class SqlSnapshots(Part):
    """The optional part `Snapshots`."""

    @reads
    def read(self, db: Session, work: Callable[[], T]) -> T:
        with sharing(db):
            return work()
