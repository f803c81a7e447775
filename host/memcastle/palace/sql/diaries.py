"""List the diaries of agents."""

from memcastle.model import times
from memcastle.model.memories import DIARY_ROOM, DiarySummary
from memcastle.palace.sql.dialect import Part, Session, reads

# Each agent and wing that has current entries, with their number and the time of the last. The latest comes first.
_DIARIES = f"""
    SELECT d.agent, w.name, count(*), max(d.valid_from)
    FROM rooms r CROSS JOIN wings w ON w.row = r.wing CROSS JOIN drawers d ON d.room = r.row
    WHERE r.name = '{DIARY_ROOM}' AND d.valid_to IS NULL AND d.agent IS NOT NULL AND d.agent != ''
    GROUP BY d.agent, w.name ORDER BY 4 DESC, 1, 2
"""


class SqlDiaries(Part):
    """The optional part `Diaries`."""

    @reads
    def summaries(self, db: Session) -> list[DiarySummary]:
        return [
            DiarySummary(agent, wing, entries, times.to_datetime(last_at))
            for agent, wing, entries, last_at in db.rows(_DIARIES)
        ]
