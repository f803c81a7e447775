"""Find threads by what people call them."""

from memcastle.model.threads import ThreadKey, issue_paths
from memcastle.palace.sql.dialect import Part, Session, reads

_FROM_DOCUMENTS = "FROM collections c CROSS JOIN documents o ON o.collection = c.row"

_BY_ID = f"SELECT DISTINCT c.source, c.name, o.thread {_FROM_DOCUMENTS} WHERE o.thread IN :ids"

# A conversation that is one document, and so has no other that names it as its thread.
_LONE_CONVERSATIONS = f"""
    SELECT c.source, c.name, o.id {_FROM_DOCUMENTS} WHERE o.id IN :ids AND o.thread IS NULL AND o.kind = 'transcript'
"""

# The addresses that may end in `/issues/N` or `/pull/N`, or have that before a comment's `#`.
_BY_NUMBER = f"SELECT c.source, c.name, coalesce(o.thread, o.id), o.uri {_FROM_DOCUMENTS} WHERE o.uri LIKE :pattern"


class SqlThreads(Part):
    """The optional part `Threads`."""

    @reads
    def find(self, db: Session, reference: str) -> list[ThreadKey]:
        ids = [reference, reference.lower()]
        found = {*db.rows(_BY_ID, ids=ids), *db.rows(_LONE_CONVERSATIONS, ids=ids)}
        endings = tuple(issue_paths(reference))
        if endings:
            number = endings[0].rpartition("/")[2]
            for source, collection, thread, uri in db.rows(_BY_NUMBER, pattern=f"http%/{number}%"):
                if uri.lower().partition("#")[0].endswith(endings):
                    found.add((source, collection, thread))
        return [ThreadKey(*key) for key in sorted(found)]
