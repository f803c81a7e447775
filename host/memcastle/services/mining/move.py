"""Tell the palace, the miners and the triggers that a folder has moved."""

import os
import shlex
from dataclasses import replace
from pathlib import Path
from typing import Any

from memcastle.catalog import places
from memcastle.config.automation import Kind, MinerEntry
from memcastle.config.config import Config
from memcastle.config.project import project_name
from memcastle.model.errors import Conflict, NotFound, invalid
from memcastle.model.events import Observer
from memcastle.model.moves import Move, Moved
from memcastle.model.names import name_from
from memcastle.model.text import count, printable
from memcastle.palace.backend import Backend
from memcastle.palace.optional import MOVING
from memcastle.sandbox.grants import is_within
from memcastle.services import entries
from memcastle.services.context import Context
from memcastle.services.memory.forget import Forgetting
from memcastle.services.mining.moved_folders import filed_folder, is_filed

_Entries = dict[Kind, list[dict[str, Any]]]
"""The miners and the triggers that change, each with all its new values."""

_PATH_KEYS: dict[Kind, str] = {"miners": "locator", "triggers": "path"}


def move(
    context: Context, old: str, new: str, from_machine: str | None, *, dry_run: bool, yes: bool, observer: Observer
) -> Moved:
    """Re-home all that lay at `old`. The palace changes in one transaction, and the config only if that succeeds.

    If it is cut short after that transaction, the same call again does the rest.
    """
    palace = context.readable_palace() if dry_run else context.writable_palace()
    moving = MOVING.require(palace, "move a folder")
    new_path = places.check_place(new, context.config)
    for old_path in _spellings(old, context.config):
        planned = _plan(palace, context.config, old_path, new_path, from_machine)
        changed = _moved_entries(context, planned)
        names = {kind: [values["name"] for values in changed[kind]] for kind in changed}
        preview = replace(moving.preview(planned), miners=names["miners"], triggers=names["triggers"], dry_run=True)
        if not preview.is_empty or _sources_with_consent(context, planned):
            break
    else:
        if not dry_run:  # An earlier move may have been cut short while it was erasing.
            Forgetting(context).finish(observer=observer)
        help = "`memcastle sources` lists the folders that were mined, by the paths that they had."
        raise NotFound("move::not_found", f"the palace and the miners have nothing at {old}", help)
    _check(planned)
    _check_destination(palace, planned)
    if dry_run:
        return preview
    if not yes:
        _confirm_merging(planned, preview, observer)

    with entries.editing(context) as editor:
        for kind, entries_of_kind in changed.items():
            for values in entries_of_kind:
                editor.put(kind, values)
        moved = moving.move(planned)
    _move_consents(context, planned)
    # Merging may have erased forgotten text which had been filed again. So may an earlier move that was cut short.
    if moved.merged or not moved.documents:
        Forgetting(context).finish(observer=observer)
    return replace(moved, miners=preview.miners, triggers=preview.triggers)


def _spellings(old: str, config: Config) -> list[str]:
    """Return the paths that the palace may have for `old`. A link that was left in its place is not followed."""
    if not old.strip():
        raise invalid("the old path is empty", "Name the folder as `memcastle sources` shows it.")
    places.canonical(old, config)  # Raises unless it is a valid path.
    as_typed = os.path.abspath(config.folders.expand(old))
    if as_typed == "/":
        raise invalid("the top of the file system cannot have moved", "Name the folder that has.")
    folder, name = os.path.split(as_typed)
    return [as_typed, os.path.join(os.path.realpath(folder), name)]


def _plan(palace: Backend, config: Config, old: str, new: str, from_machine: str | None) -> Move:
    return Move(
        old,
        new,
        machine=palace.machine(),
        from_machine=from_machine or _machine_of(palace, old, is_same_path=old == new),
        old_project=name_from(os.path.basename(old), "root"),
        new_project=project_name(Path(new), config.folders.home),
    )


def _machine_of(palace: Backend, old: str, *, is_same_path: bool) -> str:
    """Return the machine that a path was on: this one or, unless the palace is shared, one whose export it holds."""
    this_machine = palace.machine()
    if palace.is_shared:
        return this_machine
    machines = {
        mined.machine
        for mined in palace.runs.sources()
        if mined.machine and (is_within(mined.locator, old) or is_within(old, mined.locator))
    }
    others = sorted(machines - {this_machine})
    if not others or (this_machine in machines and not is_same_path):
        return this_machine
    if len(others) > 1:
        raise invalid(f"the palace has {old} from the machines {', '.join(others)}", "Name one with --from-machine.")
    return others[0]


def _check(move: Move) -> None:
    if move.old == move.new and move.from_machine == move.machine:
        raise invalid(f"{move.old} is both the old and the new path", "Give the path that it had, then today's.")
    if move.new == "/":
        raise invalid("nothing can have moved to the top of the file system", "Name the folder that it is now.")
    if move.covers(move.new) and move.old != move.new and move.from_machine == move.machine:
        help = "Move it to a folder outside, and from there to its place."
        raise invalid(f"{move.new} lies inside {move.old}, so the palace cannot tell what has moved", help)


def _check_destination(palace: Backend, move: Move) -> None:
    """Raise if `new` is the folder that it was moved into, as one writes it for `mv`, and not its own path."""
    inner = os.path.join(move.new, os.path.basename(move.old))
    if not os.path.lexists(inner):
        return
    for mined in palace.runs.sources():
        if mined.machine != move.from_machine:
            continue
        folder = filed_folder(palace, mined, move.old, move.from_machine)
        is_inner_folder = folder and folder.has_its_names_at(inner) and not folder.has_its_names_at(move.new)
        if is_inner_folder or is_filed(palace, mined, [move.old], move.from_machine):
            command = shlex.join(["memcastle", "move", move.old, inner])
            raise invalid(f"{move.old} is now {inner}, and not {move.new} itself", f"Run `{command}`.")


def _confirm_merging(move: Move, preview: Moved, observer: Observer) -> None:
    """Raise unless the user agrees to merge documents that may not be the same, or that would lose text."""
    is_still_there = os.path.exists(move.old) and not os.path.samefile(move.old, move.new)
    if preview.erased:
        risk = f"{count(preview.erased, 'document')} would lose text for good, since it was forgotten at {move.new}"
    elif preview.merged and is_still_there:
        risk = f"{move.old} is still there, and {count(preview.merged, 'document')} of it would merge with another"
    else:
        return
    if not observer.confirm(printable(f"{risk}. Go on?")):
        raise Conflict("move::merge_refused", f"{risk}, so nothing was moved", "If that is what you mean, add --yes.")


def _moved_entries(context: Context, move: Move) -> _Entries:
    """Return the miners and the triggers that name a path under the old one."""
    automation = context.live.refresh().automation
    changed: _Entries = {"miners": [], "triggers": []}
    for kind, key in _PATH_KEYS.items():
        for name, written in automation.written[kind].items():
            values = dict(written)
            new_path = _new_path(written.get(key, ""), move, context.config)
            if new_path:
                values[key] = new_path
            new_options = _moved_options(context, automation.miners[name], move) if kind == "miners" else {}
            if new_options:
                values["options"] = written["options"] | new_options
            if values != written:
                changed[kind].append(values)
    return changed


def _moved_options(context: Context, miner: MinerEntry, move: Move) -> dict[str, str]:
    """Return those of a miner's options that name a moved path, with their new values.

    A filter such as `exclude_dir` keeps the old path beside the new one, since older transcripts still name that.
    """
    if miner.source not in context.catalog.names():
        return {}
    changed = {}
    for key, option in context.catalog.get(miner.source).manifest.options.items():
        if option.type != "path" or key not in miner.options:
            continue
        paths = miner.options[key].split(",") if option.breadth else [miner.options[key]]
        new_paths = [_new_path(path.strip(), move, context.config) for path in paths]
        added = [path for path in new_paths if path and path not in paths]
        if added:
            changed[key] = ",".join(paths + added) if option.breadth else added[0]
    return changed


def _new_path(written: str, move: Move, config: Config) -> str | None:
    """Return where a path in the config is now, or `None` if it has not moved."""
    path = os.path.normpath(config.folders.expand(written))
    new_path: str = move.apply(path)
    return None if new_path == path else new_path


def _sources_with_consent(context: Context, move: Move) -> list[str]:
    """Return the sources that the user allowed to read a folder whose path changes."""
    catalog = context.catalog
    folders = {name: catalog.record(name).get("folders", []) for name in catalog.names()}
    return [name for name in folders if move.apply(folders[name]) != folders[name]]


def _move_consents(context: Context, move: Move) -> None:
    """Let each source that the user allowed to read the folder read it at its new path."""
    for name in _sources_with_consent(context, move):
        with context.catalog.editing(name) as record:
            record["folders"] = move.apply(record["folders"])
