"""Renew the planner's statistics of tables that have outgrown them.

The server does that by itself, but up to a minute later. Until then it plans for a palace that is nearly empty, and a
search straight after a first mine or an import would read whole tables.
"""

from memcastle.palace.postgres.server import Connection

_GROWTH = 2

# No plan is slow on a smaller table. Once analyzed, though, it would be scanned by plans that the server keeps for
# checking foreign keys, even as it grows.
_MIN_BYTES = 256 * 1024

# `relpages` is a table's size when it was last analyzed or indexed. Only its owner may analyze it.
_LARGER_TABLES = f"""
    SELECT string_agg(quote_ident(relname), ', ') FROM pg_class
    WHERE relnamespace = current_schema()::regnamespace AND pg_has_role(relowner, 'USAGE')
    AND relname IN ('drawers', 'documents', 'texts', 'words', 'word_counts', 'links', 'moments', 'tag_moments')
    AND pg_relation_size(oid) > {_MIN_BYTES} + %s::bigint * relpages * current_setting('block_size')::bigint
"""

# These stay small, and every filter joins them.
_SMALL_TABLES = "wings, rooms, collections"


def analyze_outgrown_tables(connection: Connection) -> None:
    """Analyze the tables that have doubled since the last time. It waits for no other process."""
    _analyze(connection, _GROWTH)


def analyze_large_tables(connection: Connection) -> None:
    """Analyze every table that is large enough to matter, as after a migration."""
    _analyze(connection, growth=0)


def _analyze(connection: Connection, growth: int) -> None:
    [(tables,)] = connection.execute(_LARGER_TABLES, [growth]).fetchall()
    if tables:
        connection.execute(f"ANALYZE (SKIP_LOCKED) {tables}, {_SMALL_TABLES}")
