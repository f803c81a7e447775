"""Make the text that a hook adds to an agent's context: the digest at a start, and strong hits at a prompt."""

import os
import re
from pathlib import Path

from memcastle.config.folders import Folders
from memcastle.config.project import project_name, project_root
from memcastle.model import limits
from memcastle.model.authors import author_of
from memcastle.model.drawers import Drawer, happened_at
from memcastle.model.frozen import replace
from memcastle.model.ids import short_id
from memcastle.model.queries import Filter
from memcastle.model.turns import metadata_text
from memcastle.palace.backend import Backend
from memcastle.palace.optional import obeyed_filters
from memcastle.services.context import Context
from memcastle.services.hooks.events import Event
from memcastle.services.hooks.hook import Hook
from memcastle.services.hooks.opening import check_migrated, open_context
from memcastle.services.hooks.quoting import MAX_QUOTED_CHARS, quoted
from memcastle.services.hooks.shown import Shown
from memcastle.services.short_ids import shown_id

_RECENT_THREADS = "\n## Recent threads\n"
_ITEM_ID = re.compile(r"^ *- (?:contradicts )?`([\w-]+)`", re.MULTILINE)


def inject_digest(hook: Hook, event: Event) -> str | None:
    """Return the digest of the event's project as a quoted block, or `None` if there is nothing to tell."""
    from memcastle.services.memory.digest import digest  # A prompt does not need it.

    shown = Shown(hook.agent.id, event.session)
    if not event.is_resumed:
        shown.reset()
    with open_context(hook, "read_only") as context:
        if not check_migrated(context.palace):
            return None
        found = digest(context, _project_of(event), _quotes_everyone(context))
    if found.is_empty:
        return None
    page = found.markdown(MAX_QUOTED_CHARS)
    memories, _, _ = page.partition(_RECENT_THREADS)  # Of a thread it has only the subject, so that may be recalled.
    shown.add(map(short_id, _ITEM_ID.findall(memories)))
    return quoted(page)


def inject_recalled(hook: Hook, event: Event) -> str | None:
    """Return the project's strong hits for the event's prompt as a quoted block, or `None` if there are no new ones."""
    from memcastle.search.prompt_recall import by_preference, recall  # A start does not need it.

    project = _project_of(event)
    if project is None:
        return None
    with open_context(hook, "read_only") as context:
        if not check_migrated(context.palace):
            return None
        everyone = _quotes_everyone(context)

        def is_wanted(drawer: Drawer) -> bool:
            return (everyone or author_of(drawer).is_own) and not _is_from(drawer, event.session)

        strong = recall(context.palace, event.prompt, _pools(context.palace, project), is_wanted)
        if len(strong) > 1:
            strong = by_preference(strong, context.config.preferences)
        # The best are chosen first, or asking again would bring up ever weaker ones.
        shown = Shown(hook.agent.id, event.session)
        shown_ids = shown.read()
        new = [hit for hit in strong[: limits.RECALLED_HITS] if hit.drawer.short_id not in shown_ids]
        lines = [_line(context, hit.drawer, hit.passage) for hit in new]
    if not new:
        return None
    if event.session:
        shown.add(hit.drawer.short_id for hit in new)
    return quoted("\n".join(["This project's memory may bear on the prompt:", *lines]))


def _quotes_everyone(context: Context) -> bool:
    return context.config.settings.hooks.authors == "everyone"


def _project_of(event: Event) -> str | None:
    home = Folders.of(os.environ).home
    root = project_root(Path(event.folder or os.getcwd()), home)
    return project_name(root, home) if root else None


def _pools(palace: Backend, project: str) -> list[Filter]:
    """Return the filters for candidates. Conversations and memories have their own, or files would crowd them out."""
    anything = Filter(project=project)
    pools = [anything, replace(anything, source_kind="transcript")]
    if "memories" in obeyed_filters(palace):
        pools.append(replace(anything, memories=True))
    return pools


def _is_from(drawer: Drawer, session: str) -> bool:
    """Return whether a drawer was mined from a session."""
    origin = drawer.source.origin
    return origin is not None and session in (origin.thread, metadata_text(drawer, "session_id"))


def _line(context: Context, drawer: Drawer, passage: str) -> str:
    """Return a hit in the form of a digest's entries."""
    id = shown_id(context.palace, drawer.id)
    return f"- `{id}` ({author_of(drawer).label}, {happened_at(drawer).date()}): {passage}"
