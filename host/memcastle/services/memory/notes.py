"""Write a note into the project that the user is working in."""

import os
from pathlib import Path

from memcastle.config.project import find_project, plain_project
from memcastle.model.drawers import Written
from memcastle.model.errors import invalid
from memcastle.model.names import check_name, name_from
from memcastle.services.context import Context
from memcastle.services.memory.drawers import Drawers


def write_note(
    context: Context, text: str, wing: str | None, room: str | None, folder: str | os.PathLike[str] | None
) -> Written:
    """Write a note. A wing or a room that is not given comes from the environment, or else from the project."""
    config = context.config
    try:
        here = Path(os.path.realpath(folder or os.getcwd()))
    except FileNotFoundError:
        raise invalid("the working directory no longer exists", "Change to one that does.") from None
    if wing is None or room is None:
        scope = find_project(here, config.folders.home)
    else:  # No default is needed, so a broken project file must not stop the note.
        scope = plain_project(here, config.folders.home)
    if wing is None:
        wing = config.environ.get("MEMCASTLE_WING", "").strip() or scope.wing or scope.name
        wing = wing or name_from(here.name, "root")
    if room is None:
        room = config.environ.get("MEMCASTLE_ROOM", "").strip() or scope.room or "notes"
    return Drawers(context).note(check_name(wing, "wing"), room, text, uri=str(here), project=scope.name)
