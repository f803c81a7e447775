"""Tell what has happened in a thread: the versions of its drawers, and the work that it records."""

import json

from memcastle.model.revisions import DrawerVersion
from memcastle.model.threads import Activity
from memcastle.palace.sql.dialect import Part, Session, reads
from memcastle.palace.sql.reading import MEMBERS, anchor_of

_CHANGED_DOCUMENTS = f"""
    SELECT m.row FROM {MEMBERS} m CROSS JOIN drawers d ON d.document = m.row
    GROUP BY m.row HAVING count(d.valid_to) > 0 OR min(d.valid_from) < max(d.valid_from)
"""

_VERSIONS = """
    SELECT d.id, o.id, d.chunk, d.valid_from, d.valid_to, coalesce(octet_length(t.content), 0)
    FROM drawers d JOIN documents o ON o.row = d.document LEFT JOIN texts t ON t.drawer = coalesce(d.text_holder, d.row)
    WHERE d.document IN :rows ORDER BY d.row
"""

_ACTIVITY = f"""
    SELECT o.activity FROM {MEMBERS} m CROSS JOIN documents o ON o.row = m.row
    WHERE EXISTS (SELECT 1 FROM drawers d WHERE d.document = m.row AND d.valid_to IS NULL)
    ORDER BY m.place, m.name
"""


class SqlThreadHistory(Part):
    """The optional part `ThreadHistory`."""

    @reads
    def versions(self, db: Session, drawer_id: str) -> list[DrawerVersion]:
        anchor = anchor_of(db, drawer_id)
        if anchor is None:
            return []
        documents = db.column(_CHANGED_DOCUMENTS, **anchor)
        return [DrawerVersion(*row) for row in db.rows(_VERSIONS, rows=documents)]

    @reads
    def activity(self, db: Session, drawer_id: str) -> Activity:
        anchor = anchor_of(db, drawer_id)
        if anchor is None:
            return []
        pairs = [(kind, value) for stored in db.column(_ACTIVITY, **anchor) for kind, value in json.loads(stored)]
        return list(dict.fromkeys(pairs))
