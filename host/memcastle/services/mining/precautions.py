"""Tell the user before a run files a moved folder twice, or undoes what an option of another run has added."""

import os
import shlex
from collections.abc import Iterator
from typing import TYPE_CHECKING

from memcastle.mining.run_spec import RunSpec
from memcastle.model.contract import Identity
from memcastle.model.errors import MemcastleError
from memcastle.model.identities import SourceKey
from memcastle.model.text import count
from memcastle.palace.optional import MOVING
from memcastle.sandbox.grants import is_within
from memcastle.services.context import Context
from memcastle.services.mining.moved_folders import FiledFolder, is_filed, vanished_folders
from memcastle.services.mining.run_setup import RunSetup
from memcastle_registry.manifest import Manifest

if TYPE_CHECKING:
    from memcastle.mining.run import Run


def are_due(context: Context, setup: RunSetup, key: SourceKey, locator: str) -> bool:
    """Return whether there is anything to say before a run of this identity."""
    if any(_moved_folders(context, key)):
        return True
    return not setup.miner and any(_unsaved_switches(context, setup.spec, setup.entry.manifest, locator))


def offer_move(context: Context, run: "Run", identity: Identity) -> None:
    """If the run is about to file a folder that has moved, offer to tell the palace so, or else warn."""
    for folder, new in _moved_folders(context, run.spec.key(identity)):
        run.report.trace.give_up()  # The next run may have nothing to say.
        situation = f"{new} seems to be {folder.path}, of which the palace has {count(folder.mined.documents, 'file')}"
        may_ask = not run.spec.dry_run and not context.is_client
        if may_ask and run.user.confirm(run.report.sanitize(f"{situation}. Move them here, and file nothing twice?")):
            from memcastle.services.mining.move import move  # Spares other runs its start-up time.

            move(context, folder.path, new, folder.mined.machine, dry_run=False, yes=False, observer=run.user)
        else:
            command = folder.move_command(new)
            run.report.log("warning", f"{situation}. If it has moved, run `{command}`, or they are filed twice")


def _moved_folders(context: Context, key: SourceKey) -> Iterator[tuple[FiledFolder, str]]:
    """Yield each vanished folder that a run of this identity would file again, with the path where it is now."""
    if not key.machine or not key.locator.startswith("/"):
        return
    for folder in list(vanished_folders(context.palace)):
        new = _place_of(context, folder, key) if folder.mined.source == key.source else None
        if new is not None and MOVING.find(context.palace):  # Last, since that part is slow to import.
            yield folder, new


def _place_of(context: Context, folder: FiledFolder, key: SourceKey) -> str | None:
    """Return where a vanished folder is, if the run mines it or its parent, and it is not yet filed there."""
    assert key.machine
    for path in (key.locator, os.path.join(key.locator, os.path.basename(folder.path))):
        if folder.is_now_at(path):
            files = [os.path.join(path, name) for name in folder.states]
            return None if is_filed(context.palace, folder.mined, files, key.machine) else path
    return None


def warn_of_unsaved_switches(context: Context, run: "Run", manifest: Manifest, identity: Identity) -> None:
    """Warn if a run by hand turns on what a saved miner of the same place lacks, and so will undo."""
    for warning in _unsaved_switches(context, run.spec, manifest, identity.locator):
        run.report.trace.give_up()  # The next run may have nothing to say.
        run.report.log("warning", warning)


def _unsaved_switches(context: Context, spec: RunSpec, manifest: Manifest, locator: str) -> Iterator[str]:
    """Yield a warning for each switch of the run that a saved miner of the same place lacks."""
    switched_on = [name for name in _switches(manifest) if spec.request.options.get(name) == "true"]
    if not switched_on:
        return
    try:
        miners = context.config.automation.miners.values()
    except MemcastleError:
        return  # A mistake in a miner stops no run by hand.
    for miner in miners:
        is_same_place = miner.locator is None or _overlap(miner.locator, locator)
        if miner.source == spec.source and miner.enabled and is_same_place:
            for name in switched_on:
                if miner.options.get(name) != "true":
                    loss = f"the miner {miner.name} lacks {name}=true, so its next full run retires what that adds"
                    yield f"{loss}. To keep it, run `{_save_command(miner.name, name)}`"


def warn_of_lost_switches(
    context: Context, run: "Run", manifest: Manifest, identity: Identity, miner: str | None
) -> None:
    """Warn if a run from the start has replaced text, and lacks an option that the same place was mined with."""
    tally = run.report.tally
    if not run.report.started_afresh or not (tally["superseded"] or tally["retired"]):
        return
    lacking = [name for name in _switches(manifest) if run.spec.request.options.get(name) != "true"]
    if not lacking:
        return
    for mined in context.palace.runs.sources():
        if mined.source == run.spec.source and _overlap(mined.locator, identity.locator):
            for name in lacking:
                if f"{name}=true" in (mined.account or "").split():
                    loss = f"what an earlier run added with {name}=true is now history, since this run lacks it"
                    way_out = f"run `{_save_command(miner, name)}`, and then" if miner else f"add {name}=true, and"
                    run.report.log("warning", f"{loss}. To bring it back, {way_out} mine with --full")


def _switches(manifest: Manifest) -> list[str]:
    """Return the boolean options that change what a document says, and not which documents there are."""
    return [name for name, option in manifest.options.items() if option.type == "boolean" and not option.breadth]


def _overlap(first: str, second: str) -> bool:
    return is_within(first, second) or is_within(second, first)


def _save_command(miner: str, switch: str) -> str:
    return shlex.join(["memcastle", "miner", "set", miner, "--option", f"{switch}=true", "--allow-broaden"])
