"""Write a note into the project that the user is working in."""

import os
from pathlib import Path

from memcastle.config.project import find_project, plain_project
from memcastle.model.drawers import DrawerSource, NewDrawer, Written
from memcastle.model.errors import invalid
from memcastle.model.names import check_name, name_from
from memcastle.model.text import storable
from memcastle.services.context import Context
from memcastle.services.drawers import check_content


def write_note(
    context: Context,
    text: str,
    wing: str | None,
    room: str | None,
    folder: str | os.PathLike[str] | None,
) -> Written:
    palace, config = context.to_write(), context.config
    try:
        here = Path(os.path.realpath(folder or os.getcwd()))
    except FileNotFoundError:
        raise invalid(
            "the working directory no longer exists", "Change to one that does."
        ) from None
    scope = (find_project if wing is None or room is None else plain_project)(
        here, config.folders.home
    )
    if wing is None:
        wing = (
            config.environ.get("MEMCASTLE_WING", "").strip()
            or scope.wing
            or name_from(here.name, "root")
        )
    if room is None:
        room = config.environ.get("MEMCASTLE_ROOM", "").strip() or scope.room or "notes"
    source = DrawerSource("note", storable(str(here)))
    new = NewDrawer(
        check_name(wing, "wing"),
        check_name(room, "room"),
        check_content(text),
        source,
        context.requested_by,
        project=scope.name,
    )
    return palace.drawers.write(new)
