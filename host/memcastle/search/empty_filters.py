"""Explain an empty answer by the filters that nothing in the palace passes, such as a mistyped project."""

from collections.abc import Iterator
from difflib import get_close_matches

from memcastle.model.queries import Filter
from memcastle.model.text import did_you_mean, shorten
from memcastle.palace.backend import Backend

_NAME_CHARS = 80


def explain_empty_filters(palace: Backend, where: Filter) -> Iterator[str]:
    """Yield a sentence for each named thing in the filter that no drawer has, current or not."""

    def is_unknown(alone: Filter) -> bool:
        return not palace.drawers.newest(alone, 1)

    wing_names = [wing.name for wing in palace.hierarchy.wings()]
    room_names = [room.name for room in palace.hierarchy.rooms()]
    if where.wing and where.wing not in wing_names and is_unknown(Filter(wing=where.wing, historical=True)):
        suggestion = did_you_mean(where.wing, wing_names)
        yield f"there is no wing {_quoted(where.wing)}. {suggestion}See `memcastle wing list`."
    if where.room and where.room not in room_names and is_unknown(Filter(room=where.room, historical=True)):
        suggestion = did_you_mean(where.room, room_names)
        yield f"there is no room {_quoted(where.room)}. {suggestion}See `memcastle room list`."
    if where.project and is_unknown(Filter(project=where.project, historical=True)):
        # A backend does not list its projects, but most have a wing or a room of their name.
        close = get_close_matches(where.project.lower(), {name.lower() for name in [*wing_names, *room_names]})
        projects = [name for name in close if not is_unknown(Filter(project=name, historical=True))]
        suggestion = did_you_mean(where.project, projects)
        yield f"there is no project {_quoted(where.project)}. {suggestion}A project has the name of its folder."
    if where.source and is_unknown(Filter(source=where.source, historical=True)):
        suggestion = did_you_mean(where.source, {mined.source for mined in palace.runs.sources()})
        yield f"nothing was mined with the source {_quoted(where.source)}. {suggestion}See `memcastle sources`."
    for tag in where.tags:
        if is_unknown(Filter(tags=(tag,), historical=True)):
            yield f"no drawer has the tag {_quoted(tag)}."
    for key, value in where.metadata:
        if is_unknown(Filter(metadata=((key, value),), historical=True)):
            yield f"no drawer has the metadata {_quoted(f'{key}={value}')}."
    if where.file and is_unknown(Filter(file=where.file, historical=True)):
        yield f"no file or folder {_quoted(where.file.path)} was mined, and no conversation read or edited one."
    if where.command and is_unknown(Filter(command=where.command, historical=True)):
        yield f"no conversation ran a command with {_quoted(where.command)}."
    if where.branch and is_unknown(Filter(branch=where.branch, historical=True)):
        yield f"no conversation was on the branch {_quoted(where.branch)}."


def _quoted(name: str) -> str:
    return repr(shorten(name, _NAME_CHARS))
