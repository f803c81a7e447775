"""Mine one session for a hook, as a part of the run that the user would make of all their sessions.

So its exchanges get that run's options, wing and owner, and that run later finds them filed. An event may name any
path, so it is read only if it lies where the user lets its source read.
"""

import glob
import os
from dataclasses import replace

from memcastle.automation.miners import place_of
from memcastle.catalog import places
from memcastle.config.automation import MinerEntry
from memcastle.mining.run_spec import Part
from memcastle.model.errors import Forbidden
from memcastle.sandbox.grants import is_within
from memcastle.services.automation.miners import Miners
from memcastle.services.context import Context
from memcastle.services.graph.catch_up import extract_mined
from memcastle.services.hooks.hook import Hook
from memcastle.services.hooks.opening import check_migrated, open_context
from memcastle.services.hooks.spool import Session
from memcastle.services.mining.mine import MineRequest, run_part
from memcastle_registry.manifest import Manifest

# The sources that can find a session by its id, each with how the paths of those default places end that may hold it.
_DATABASES = {"opencode": "", "cursor": "/globalStorage/state.vscdb"}
_WITHOUT_TRANSCRIPTS = ("opencode",)


def mine_session(hook: Hook, session: Session) -> None:
    """Mine a session and extract from what is new, if its source is enabled and it has a transcript."""
    assert hook.agent.source
    with open_context(hook, "full") as context:
        entry = context.catalog.get(hook.agent.source)
        if entry.state in ("installed", "disabled"):
            return
        if not entry.provenance.is_included:  # The user's own package has the name, and may read anything else.
            return
        part = _part_of(context, entry.manifest, session)
        if part is None:
            return
        for whole in _whole_runs(context, entry.manifest, part):
            check_migrated(context.palace)
            job = run_part(context, replace(whole, only=part))
            extract_mined(context, job)


def _part_of(context: Context, manifest: Manifest, session: Session) -> Part | None:
    """Return what to read of a session, or `None` if there is nothing, as for one that ended before its first turn."""
    if not manifest.locator.default:  # The source asks the agent itself for the session.
        return Part(session.id, places=()) if session.id else None
    if manifest.source.name in _WITHOUT_TRANSCRIPTS:
        return _part_in_database(context, manifest, session)
    named = session.transcript or _find_transcript(context, manifest, session.id)
    path = places.canonical(named, context.config) if named else ""
    if not os.path.isfile(path):
        return _part_in_database(context, manifest, session)
    return Part(path, places=(path, *_subagent_folders(path, session.id)))


def _part_in_database(context: Context, manifest: Manifest, session: Session) -> Part | None:
    """Return a session by its id, with the databases to look in, or `None` if the agent keeps it in none."""
    ending = _DATABASES.get(manifest.source.name)
    if ending is None or not session.id:
        return None
    existing = places.existing(manifest.locator.default, context.config, manifest)
    databases = tuple(place for place in existing if place.endswith(ending))
    return Part(session.id, databases) if databases else None


def _subagent_folders(transcript: str, session_id: str) -> list[str]:
    """Return the folders beside a transcript that hold those of its subagents."""
    parent, name = os.path.split(transcript)
    stem, _ = os.path.splitext(name)
    names = {stem, session_id}  # Claude Code names that folder for the transcript, and Gemini CLI for the session.
    if os.path.basename(parent) == stem:  # Cursor gives each session a folder of its own.
        names.add("subagents")
    with os.scandir(parent) as entries:
        return [entry.path for entry in entries if entry.name in names and entry.is_dir(follow_symlinks=False)]


def _find_transcript(context: Context, manifest: Manifest, session_id: str) -> str | None:
    """Return the transcript whose name ends with a session's id, if the source's default places have one."""
    if not session_id or "/" in session_id:
        return None
    for place in places.existing(manifest.locator.default, context.config):
        for name in glob.iglob(f"**/*{glob.escape(session_id)}.jsonl", root_dir=place, recursive=True):
            return os.path.join(place, name)
    return None


def _whole_runs(context: Context, manifest: Manifest, part: Part) -> list[MineRequest]:
    """Return the runs that would mine a part among all else. Raise if it lies where none may read.

    Saved miners decide alone, so there is no run if all those of its place are disabled.
    """
    source = manifest.source.name
    saved = [miner for miner in context.config.automation.miners.values() if miner.source == source]
    covering = [miner for miner in saved if _covers(context, manifest, miner, part)]
    if covering:
        return [Miners(context).request_for(miner.name, {}, full=False) for miner in covering if miner.enabled]
    if _is_in_default_place(context, manifest, part):
        return [MineRequest(source)]
    for root in map(os.path.realpath, context.config.settings.mining.allowed_roots):
        if is_within(part.locator, root):
            return [MineRequest(source, root)]
    raise Forbidden(
        "mining::not_allowed",
        f"{part.locator} lies outside the places that {source} may mine",
        "Save its folder as a miner with `memcastle miner set`, or add it to `mining.allowed_roots`.",
    )


def _covers(context: Context, manifest: Manifest, miner: MinerEntry, part: Part) -> bool:
    place = place_of(miner.source, miner.locator, context.catalog)
    if place is None:
        return _is_in_default_place(context, manifest, part)
    if _is_named_by_id(part):
        return bool(part.places) and all(is_within(database, place) for database in part.places)
    return is_within(part.locator, place)


def _is_in_default_place(context: Context, manifest: Manifest, part: Part) -> bool:
    """Return whether a run without a locator reads the part. It does if that has no path, but only an id."""
    if _is_named_by_id(part):
        return True
    return any(is_within(part.locator, place) for place in places.existing(manifest.locator.default, context.config))


def _is_named_by_id(part: Part) -> bool:
    return part.locator not in part.places
