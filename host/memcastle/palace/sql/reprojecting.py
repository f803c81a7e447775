"""Move transcripts and notes to another project, by the folder in which they were made."""

import json
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from memcastle.model.moves import FiledWorkspace
from memcastle.model.names import name_problem
from memcastle.palace.sql.dialect import Session
from memcastle.palace.sql.hierarchy import open_room

_PAGE_ROWS = 5_000
_ROOM_WITHOUT_PROJECT = "sessions"

_TRANSCRIPTS = """
    SELECT o.row, o.metadata, o.project, r.row, w.name, r.name
    FROM documents o CROSS JOIN rooms r ON r.row = o.room CROSS JOIN wings w ON w.row = r.wing
    WHERE {which} AND o.kind = 'transcript' AND o.project IS NOT NULL
        AND o.owner IN (SELECT id FROM sources WHERE machine = :machine)
    ORDER BY o.row LIMIT :limit
"""
_NEXT_TRANSCRIPTS = _TRANSCRIPTS.format(which="o.row > :after")
_CHOSEN_TRANSCRIPTS = _TRANSCRIPTS.format(which="o.row IN :rows")

_NOTES = """
    SELECT row, uri, project FROM drawers WHERE chunk IS NULL AND kind = 'note' AND uri LIKE :paths
        AND project IS NOT NULL
"""

# Hide the rooms that a change of project has left with nothing in them, not even history.
_HIDE_EMPTY_ROOMS = """
    UPDATE rooms SET deleted = :deleted WHERE row IN :rows AND description IS NULL
        AND NOT EXISTS (SELECT 1 FROM drawers WHERE room = rooms.row)
"""


class Transcript(NamedTuple):
    """The row of an exchange, with its workspace and its room."""

    row: int
    workspace: FiledWorkspace
    room_row: int
    wing: str
    room: str


def transcripts(db: Session) -> Iterator[Transcript]:
    """Yield this machine's exchanges that have a project and a working directory."""
    machine = db.database.machine(db)
    after = 0
    while page := db.rows(_NEXT_TRANSCRIPTS, after=after, limit=_PAGE_ROWS, machine=machine):
        yield from _with_workspaces(page)
        after = page[-1][0]


def _with_workspaces(selected: list[Any]) -> Iterator[Transcript]:
    """Yield those rows of `_TRANSCRIPTS` whose metadata names a working directory."""
    for row, metadata, project, room_row, wing, room in selected:
        folder = json.loads(metadata).get("cwd")
        if isinstance(folder, str):
            yield Transcript(row, FiledWorkspace(folder, project), room_row, wing, room)


def notes(db: Session) -> dict[int, FiledWorkspace]:
    """Return where each note was written, by its row. In a shared palace nothing tells on which machine that was."""
    if db.database.is_shared:
        return {}
    return {row: FiledWorkspace(folder, project) for row, folder, project in db.rows(_NOTES, paths="/%")}


def change_projects_of_transcripts(db: Session, rows: list[int], projects: Mapping[FiledWorkspace, str | None]) -> None:
    """Give these exchanges the new projects of their workspaces. A room that is named for the project goes along."""
    selected = db.rows(_CHOSEN_TRANSCRIPTS, rows=rows, limit=len(rows), machine=db.database.machine(db))
    updates = []
    old_rooms = set()
    for row, workspace, room_row, wing, room in _with_workspaces(selected):
        if workspace not in projects:
            continue
        project = projects[workspace]
        if room == workspace.project:
            old_rooms.add(room_row)
            new_room = project if project and not name_problem(project, "room") else _ROOM_WITHOUT_PROJECT
            room_row = open_room(db, wing, new_room)
        updates.append({"row": row, "project": project, "room": room_row})
    db.run_many("UPDATE documents SET project = :project, room = :room WHERE row = :row", updates)
    db.run_many("UPDATE drawers SET room = :room WHERE document = :row", updates)
    hide_empty_rooms(db, list(old_rooms))
    db.announce("drawer", "updated")


def change_projects_of_notes(db: Session, projects: Mapping[FiledWorkspace, str | None]) -> None:
    """Give the notes that were written in each workspace its new project."""
    moved_notes = [{"row": row, "project": projects[place]} for row, place in notes(db).items() if place in projects]
    db.run_many("UPDATE drawers SET project = :project WHERE row = :row", moved_notes)
    db.announce("drawer", "updated")


def hide_empty_rooms(db: Session, rooms: list[int]) -> None:
    """Hide those of the rooms that have no drawer and no description. Filing into one brings it back."""
    if rooms:
        db.run(_HIDE_EMPTY_ROOMS, rows=rooms, deleted=True)
