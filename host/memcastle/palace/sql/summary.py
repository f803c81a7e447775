"""Count the current drawers by time, project, source and tag."""

from collections.abc import Sequence
from itertools import pairwise

from memcastle.model.queries import Filter
from memcastle.model.summary import DrawerGroup
from memcastle.model.times import Micros
from memcastle.palace.sql.dialect import Part, Session, batches, reads
from memcastle.palace.sql.moments import moment_condition

_SPANS_PER_READ = 500

# Each span is counted in an index by itself, which is quicker than working out the span of each moment.
_COUNT_BY_SPAN = """
    WITH spans (since, until) AS (VALUES {spans})
    SELECT (SELECT count(*) FROM moments m WHERE {is_wanted} AND m.at >= since AND m.at < until)
    FROM spans ORDER BY since
"""

_PROJECTS = """
    SELECT name, drawers, (SELECT at FROM moments WHERE lower(project) = lower(name) ORDER BY at DESC LIMIT 1)
    FROM (
        SELECT min(project) AS name, sum(drawers) AS drawers FROM drawer_totals
        WHERE project != '' GROUP BY lower(project)
    ) projects
    ORDER BY 3 DESC, name LIMIT :limit
"""

_SOURCES = """
    SELECT source, sum(drawers), (SELECT at FROM moments WHERE source = t.source ORDER BY at DESC LIMIT 1)
    FROM drawer_totals t WHERE source != '' GROUP BY source ORDER BY 3 DESC, source
"""

_TAGS = """
    SELECT tag, drawers, (SELECT at FROM tag_moments WHERE tag = t.tag ORDER BY at DESC LIMIT 1)
    FROM (SELECT tag, drawers FROM tag_totals ORDER BY drawers DESC, tag LIMIT :limit) t ORDER BY drawers DESC, tag
"""


class SqlSummary(Part):
    """The optional part `Summary`."""

    @reads
    def activity(self, db: Session, boundaries: Sequence[Micros], project: str | None) -> list[int]:
        wanted = moment_condition(Filter(project=project))
        counts = []
        for batch in batches(pairwise(boundaries), _SPANS_PER_READ):
            spans = ", ".join(f"({since:d}, {until:d})" for since, until in batch)
            counts += db.column(_COUNT_BY_SPAN.format(spans=spans, is_wanted=wanted.sql), **wanted.values)
        return counts

    @reads
    def latest(self, db: Session) -> Micros | None:
        latest: Micros | None = db.value("SELECT max(at) FROM moments")
        return latest

    @reads
    def drawers(self, db: Session) -> int:
        return int(db.value("SELECT coalesce(sum(drawers), 0) FROM drawer_totals"))

    @reads
    def projects(self, db: Session, limit: int) -> list[DrawerGroup]:
        return [DrawerGroup(*row) for row in db.rows(_PROJECTS, limit=limit)]

    @reads
    def sources(self, db: Session) -> list[DrawerGroup]:
        return [DrawerGroup(*row) for row in db.rows(_SOURCES)]

    @reads
    def tags(self, db: Session, limit: int) -> list[DrawerGroup]:
        return [DrawerGroup(*row) for row in db.rows(_TAGS, limit=limit)]
