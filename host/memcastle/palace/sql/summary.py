"""Count the current drawers by time, project, source and tag."""

import json
from bisect import bisect_left
from collections.abc import Sequence
from itertools import pairwise

from memcastle.model.summary import DrawerGroup
from memcastle.model.times import Micros
from memcastle.palace.sql.dialect import Part, Session, reads
from memcastle.palace.sql.filters import ascii_lower

_LAST_AT = "max(coalesce(d.occurred_at, d.valid_from))"
_CURRENT = "FROM drawer_details d WHERE d.valid_to IS NULL"

_TIMES = f"""
    SELECT {_LAST_AT} {_CURRENT} AND (:project = '' OR lower(d.project) = :project)
    GROUP BY coalesce(d.document_row, -d.row) ORDER BY 1
"""
_PROJECTS = f"""
    SELECT min(d.project), count(*), {_LAST_AT} {_CURRENT} AND d.project IS NOT NULL
    GROUP BY lower(d.project) ORDER BY 3 DESC, 1 LIMIT :limit
"""
_SOURCES = f"""
    SELECT d.source, count(*), {_LAST_AT} {_CURRENT} AND d.source IS NOT NULL GROUP BY d.source ORDER BY 3 DESC, 1
"""
_TAG_LISTS = f"SELECT d.tags, count(*), {_LAST_AT} {_CURRENT} AND d.tags != '[]' GROUP BY d.tags"


class SqlSummary(Part):
    """The optional part `Summary`."""

    @reads
    def activity(self, db: Session, boundaries: Sequence[Micros], project: str | None) -> list[int]:
        times = db.column(_TIMES, project=ascii_lower(project or ""))
        return [bisect_left(times, end) - bisect_left(times, start) for start, end in pairwise(boundaries)]

    @reads
    def latest(self, db: Session) -> Micros | None:
        latest: Micros | None = db.value(f"SELECT {_LAST_AT} {_CURRENT}")
        return latest

    @reads
    def drawers(self, db: Session) -> int:
        return int(db.value("SELECT count(*) FROM drawers WHERE valid_to IS NULL"))

    @reads
    def projects(self, db: Session, limit: int) -> list[DrawerGroup]:
        return [DrawerGroup(*row) for row in db.rows(_PROJECTS, limit=limit)]

    @reads
    def sources(self, db: Session) -> list[DrawerGroup]:
        return [DrawerGroup(*row) for row in db.rows(_SOURCES)]

    @reads
    def tags(self, db: Session, limit: int) -> list[DrawerGroup]:
        groups: dict[str, DrawerGroup] = {}
        for tags, drawers, last_at in db.rows(_TAG_LISTS):
            for tag in set(json.loads(tags)):
                so_far = groups.get(tag, DrawerGroup(tag, 0, last_at))
                groups[tag] = DrawerGroup(tag, so_far.drawers + drawers, max(so_far.last_at, last_at))
        return sorted(groups.values(), key=lambda group: (-group.drawers, group.name))[:limit]
