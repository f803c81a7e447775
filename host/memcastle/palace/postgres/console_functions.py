"""Refuse the functions that a read-only transaction would let act, such as `pg_terminate_backend` or `set_config`.

PostgreSQL requires a function that has side effects to be declared volatile. So the server's own catalog says which
to refuse, among its extensions' functions too.
"""

from collections.abc import Iterator

from memcastle.model.console import invalid_statement, not_read_only
from memcastle.palace.postgres.server import Connection
from memcastle.palace.sql.statement import Token

# These are volatile only because their answers vary. The last two are the methods of `TABLESAMPLE`.
_HARMLESS = """clock_timestamp gen_random_uuid pg_database_size pg_indexes_size pg_is_in_recovery pg_relation_size
    pg_sleep pg_table_size pg_total_relation_size random random_normal timeofday bernoulli system""".split()

# The cast to `name` cuts a long name as the parser does.
_FIRST_VOLATILE = """
    SELECT min(CAST(proname AS text)) FROM pg_catalog.pg_proc
    WHERE provolatile = 'v' AND proname = ANY(CAST(%(called)s AS name[]))
    AND NOT (pronamespace = CAST('pg_catalog' AS regnamespace) AND proname = ANY(CAST(%(harmless)s AS name[])))
"""


def check_functions(connection: Connection, tokens: list[Token]) -> None:
    """Raise if a statement calls a function that may have side effects."""
    values = {"called": sorted(set(_called_names(tokens))), "harmless": _HARMLESS}
    ((name,),) = connection.execute(_FIRST_VOLATILE, values).fetchall()
    if name:
        raise not_read_only(f"the function `{name}`, which may have side effects")


def _called_names(tokens: list[Token]) -> Iterator[str]:
    """Yield each name that could be a function's. One can be called as `name(value)`, or as `(value).name`."""
    spellings = ["", *(token.spelling for token in tokens), ""]
    for before, token, after in zip(spellings, tokens, spellings[2:], strict=False):
        if token.kind == "name" and not token.spelling.startswith('"'):
            raise invalid_statement('the console takes no name in the form U&"…"', "Write its letters as they are. ")
        if before != "." and after != "(":
            continue
        if token.kind == "word":
            yield token.spelling
        elif token.kind == "name":
            yield token.spelling[1:-1].replace('""', '"')
