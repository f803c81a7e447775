"""Find the drawer that a reference to a memory means."""

from memcastle.model.drawers import Drawer
from memcastle.model.errors import Conflict, InvalidInput, NotFound
from memcastle.model.ids import is_short_id
from memcastle.model.memories import Memory, nearest_in_scope
from memcastle.model.names import is_uuid
from memcastle.model.text import shorten, storable
from memcastle.palace.optional import MEMORIES
from memcastle.services.context import Context
from memcastle.services.memory.drawers import Drawers
from memcastle.services.short_ids import ambiguous

_QUOTED_CHARS = 80


def find_memory(context: Context, reference: str) -> Drawer:
    """Return the drawer with an id, a short id, a path `wing/room/name` or a name, which may stand in `[[ ]]`."""
    memories = MEMORIES.require(context.readable_palace(), "keep memories")
    name = storable(reference).strip().removeprefix("[[").removesuffix("]]")
    if is_uuid(name) or is_short_id(name) or name.count("/") >= 2:
        try:
            return Drawers(context).get(name)
        except (NotFound, InvalidInput):
            pass  # A name may look like any of these.
    meant = nearest_in_scope(memories.named(name), context.project)
    if len(meant) > 1:
        candidates = [f"{drawer.short_id}  {drawer.wing_name}/{drawer.room_name}/{drawer.name}" for drawer in meant]
        raise ambiguous(name, "memories", candidates)
    if not meant:
        message = f"there is no memory {shorten(name, _QUOTED_CHARS)!r}"
        raise NotFound("memory::not_found", message, "Give the id or the name that a search or `memory list` shows.")
    return meant[0]


def find_current_memory(context: Context, reference: str) -> Drawer:
    """Return what `find_memory` does, or raise if that has been closed. The error names any current version."""
    drawer = find_memory(context, reference)
    if drawer.valid_to is None:
        return drawer
    latest = context.palace.drawers.versions(drawer.id)[-1]
    if latest.valid_to is None:
        help = f"Its current version is {latest.short_id}: use that id."
    else:
        help = f"If it holds after all, remember it anew, or run `memcastle memory restore {latest.short_id}`."
    raise Conflict("memory::not_current", f"the memory {drawer.short_id} was {Memory.of(drawer).state}", help)
