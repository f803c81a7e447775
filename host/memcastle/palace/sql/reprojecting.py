"""Move filed transcripts to another project, by the working directory in their metadata."""

import json
from collections.abc import Iterator, Mapping

from memcastle.model.filing import Filer
from memcastle.model.moves import FiledWorkspace
from memcastle.model.names import name_problem
from memcastle.palace.sql.dialect import Session
from memcastle.palace.sql.hierarchy import open_room

_PAGE_ROWS = 5_000

_TRANSCRIPTS = """
    SELECT o.id, o.row, o.metadata, o.project, r.row, w.name, r.name
    FROM documents o CROSS JOIN rooms r ON r.row = o.room CROSS JOIN wings w ON w.row = r.wing
    WHERE o.collection = (SELECT row FROM collections WHERE source = :source AND name = :collection)
        AND o.id > :after AND o.kind = 'transcript' AND o.project IS NOT NULL AND o.recipe != :recipe
    ORDER BY o.id LIMIT :limit
"""

# Hide the rooms that a change of project has left with nothing in them, not even history.
_HIDE_EMPTY_ROOMS = """
    UPDATE rooms SET deleted = :deleted WHERE row IN :rows AND description IS NULL
        AND NOT EXISTS (SELECT 1 FROM drawers WHERE room = rooms.row)
"""


def workspaces(db: Session, filer: Filer) -> list[FiledWorkspace]:
    """Return the workspaces of the collection's transcripts that another recipe has filed."""
    return sorted({workspace for workspace, *_ in _transcripts(db, filer)})


def change_projects(
    db: Session, filer: Filer, projects: Mapping[FiledWorkspace, str | None], default_room: str
) -> None:
    """Give the transcripts of each workspace their new project. A room that is named for the old one goes with it."""
    updates = []
    old_rooms = set()
    for workspace, row, room_row, wing, room in _transcripts(db, filer):
        if workspace not in projects:
            continue
        project = projects[workspace]
        if room == workspace.project:
            old_rooms.add(room_row)
            new_room = project if project and not name_problem(project, "room") else default_room
            room_row = open_room(db, wing, new_room)
        updates.append({"row": row, "project": project, "room": room_row})
    db.run_many("UPDATE documents SET project = :project, room = :room WHERE row = :row", updates)
    db.run_many("UPDATE drawers SET room = :room WHERE document = :row", updates)
    hide_empty_rooms(db, list(old_rooms))
    db.announce("drawer", "updated")


def hide_empty_rooms(db: Session, rooms: list[int]) -> None:
    """Hide those of the rooms that have no drawer and no description. Filing into one brings it back."""
    if rooms:
        db.run(_HIDE_EMPTY_ROOMS, rows=rooms, deleted=True)


def _transcripts(db: Session, filer: Filer) -> Iterator[tuple[FiledWorkspace, int, int, str, str]]:
    """Yield each transcript's workspace, its row, and the row, the wing and the name of its room."""
    collection = {"source": filer.source, "collection": filer.collection, "recipe": filer.recipe}
    after = ""
    while page := db.rows(_TRANSCRIPTS, after=after, limit=_PAGE_ROWS, **collection):
        for _, row, metadata, project, room_row, wing, room in page:
            folder = json.loads(metadata).get("cwd")
            if isinstance(folder, str):
                yield FiledWorkspace(folder, project), row, room_row, wing, room
        after = page[-1][0]
