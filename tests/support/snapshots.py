"""Keep a transaction open on a palace."""

from contextlib import closing, contextmanager

import apsw


@contextmanager
def snapshot(home):
    """Hold a snapshot of the palace, as a database shell would."""
    url = home.environ.get("MEMCASTLE_STORE_URL")
    if url:
        import psycopg

        with closing(psycopg.connect(url, autocommit=True)) as reader:
            reader.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM memcastle.texts")
            yield reader
    else:
        with closing(apsw.Connection(str(home.palace / "palace.db"))) as reader:
            reader.execute("BEGIN; SELECT count(*) FROM texts").fetchall()
            yield reader
