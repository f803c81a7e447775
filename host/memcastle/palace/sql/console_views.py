"""The console's stable views. They are not stored, so a migration is free to change the tables beneath them.

Their names and columns are promised in `docs/console.md`: add to them, and never remove one or change its meaning.
"""

from typing import NamedTuple

from memcastle.model.console import ConsoleView, invalid_statement
from memcastle.model.errors import InvalidInput
from memcastle.model.text import did_you_mean


class ViewDialect(NamedTuple):
    """What the databases spell differently. Each is SQL in which `{}` stands for an expression."""

    time: str
    """Turns microseconds since 1970 into a text such as `2025-01-31T09:30:00Z`."""
    list_items: str
    """A table of the texts in a JSON list, in a column named `value`."""


class View(NamedTuple):
    """A view. A column whose name ends with `_at` is given in microseconds, and is shown as a time."""

    name: str
    description: str
    columns: dict[str, str]
    """The expression of each column, by its name."""
    tables: str
    """What follows `FROM`. In it, `{tags}` is the table of the tags of `d`."""

    def sql(self, dialect: ViewDialect) -> str:
        """Return the view's `SELECT`."""
        columns = []
        for name, expression in self.columns.items():
            shown = dialect.time.format(expression) if name.endswith("_at") else expression
            columns.append(f"{shown} AS {name}")
        tables = self.tables.format(tags=dialect.list_items.format("d.tags"))
        return f"SELECT {', '.join(columns)} FROM {tables}"


_THREAD = "coalesce(o.thread, o.id)"
_HAPPENED = "coalesce(o.occurred_at, o.valid_from)"
_DOCUMENTS = "documents o JOIN collections c ON c.row = o.collection"
_IS_CURRENT = "EXISTS (SELECT 1 FROM drawers d WHERE d.document = o.row AND d.valid_to IS NULL)"

VIEWS = (
    View(
        "palace_drawers",
        "Each current drawer, with its text.",
        {
            "id": "d.id",
            "wing": "d.wing",
            "room": "d.room",
            "name": "d.name",
            "project": "d.project",
            "kind": "d.kind",
            "source": "d.source",
            "collection": "d.collection",
            "thread": _THREAD,
            "document": "d.document",
            "chunk": "d.chunk",
            "title": "d.title",
            "uri": "d.uri",
            "happened_at": "coalesce(d.occurred_at, d.valid_from)",
            "filed_at": "d.created_at",
            "content": "(SELECT t.content FROM texts t WHERE t.drawer = d.text_holder)",
        },
        "drawer_details d LEFT JOIN documents o ON o.row = d.document_row WHERE d.valid_to IS NULL",
    ),
    View(
        "palace_documents",
        "Each mined file, exchange or comment that has a current drawer.",
        {
            "source": "c.source",
            "collection": "c.name",
            "document": "o.id",
            "thread": _THREAD,
            "project": "o.project",
            "kind": "o.kind",
            "title": "o.title",
            "uri": "o.uri",
            "happened_at": _HAPPENED,
            "metadata": "o.metadata",
        },
        f"{_DOCUMENTS} WHERE {_IS_CURRENT}",
    ),
    View(
        "palace_threads",
        "Each conversation, issue or file that has such a document.",
        {
            "source": "c.source",
            "collection": "c.name",
            "thread": _THREAD,
            "project": "min(o.project)",
            "title": "coalesce(min(o.thread_title), min(CASE WHEN o.thread IS NULL THEN o.title END), min(o.title))",
            "documents": "count(*)",
            "first_at": f"min({_HAPPENED})",
            "last_at": f"max({_HAPPENED})",
        },
        f"{_DOCUMENTS} WHERE {_IS_CURRENT} GROUP BY c.source, c.name, {_THREAD}",
    ),
    View(
        "palace_tags",
        "Each tag of each current drawer.",
        {"drawer": "d.id", "tag": "tag.value"},
        "drawer_details d, {tags} tag WHERE d.valid_to IS NULL",
    ),
    View(
        "palace_activity",
        "Each file, command, error and branch in an agent's work.",
        {
            "source": "c.source",
            "collection": "c.name",
            "document": "o.id",
            "thread": _THREAD,
            "project": "o.project",
            "happened_at": _HAPPENED,
            "kind": "a.kind",
            "value": "a.value",
        },
        f"{_DOCUMENTS} JOIN activities a ON a.document = o.row WHERE {_IS_CURRENT}",
    ),
    View(
        "palace_mentions",
        "Each spelling of an entity in a current drawer. Hidden entities are left out.",
        {"drawer": "d.id", "entity": "e.id", "name": "e.name", "kind": "e.kind", "spelling": "s.name"},
        """mentions m JOIN drawers d ON d.row = m.drawer JOIN spellings s ON s.row = m.spelling
        JOIN entities e ON e.row = s.entity WHERE d.valid_to IS NULL AND NOT e.hidden""",
    ),
    View(
        "palace_jobs",
        "Each job that is on record.",
        {
            "id": "j.id",
            "type": "j.type",
            "miner": "j.miner",
            "status": "j.status",
            "requested_by": "j.requested_by",
            "created_at": "j.created_at",
            "started_at": "j.started_at",
            "completed_at": "j.completed_at",
            "error": "j.error",
        },
        "jobs j",
    ),
)


def describe_views() -> list[ConsoleView]:
    """Return the views as users are told of them."""
    return [ConsoleView(view.name, view.description, list(view.columns)) for view in VIEWS]


def explain_mistake(message: str, missing_table: str = "", hint: str = "") -> InvalidInput:
    """Return the error for what a database says of a statement, and point to the view that may have been meant."""
    if "a newer memcastle has migrated" in message:  # That column is there only to stop a process of format 1.
        return invalid_statement("`drawer_details.requested_by` cannot be read", "Use `palace_drawers`. ")
    return invalid_statement(message, did_you_mean(missing_table, [view.name for view in VIEWS]) or hint)
