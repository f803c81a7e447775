"""Carry out a plan, in an order that lets the next run finish it if this one is killed.

First the receipt is saved as incomplete, with both what was there and what is to be. Then each file is replaced
whole. Last, the receipt is saved as complete or, after a removal, deleted.
"""

import glob
import os
import stat
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from memcastle.model.errors import Conflict, StoreFailed
from memcastle.private_files import coded_os_errors, replace_file
from memcastle.services.integrations.plans import Plan, Write, real_path
from memcastle.services.integrations.receipts import RECEIPT_FILE, Ledger, Receipt

_SCRATCH_SUFFIX = ".memcastle-tmp"
_FILE_MODE = 0o600
_PROGRAM_MODE = 0o700


def check_writable(plan: Plan) -> None:
    """Raise unless every file of the plan may be replaced, so that nothing is half done for a reason known before."""
    for write in plan.writes:
        folder = next(parent for parent in write.path.parents if parent.exists())
        is_protected = write.before is not None and not (write.path.stat().st_mode & stat.S_IWUSR)
        if is_protected or not os.access(folder, os.W_OK):
            raise StoreFailed(
                "integration::registration_failed",
                f"{write.path if is_protected else folder} is read-only, so nothing was changed",
                "Make it writable, and run the command again.",
            )


def apply(plan: Plan, old: Ledger, receipt: Receipt, root: Path) -> None:
    """Carry out a plan, and leave `receipt`, with the plan's ledger, in its folder under `root`."""
    both = _merged(old, plan.ledger)
    save_receipt(receipt.model_copy(update={"ledger": both, "is_complete": False}), root)
    for write in plan.writes:
        _write(write)
    _delete_scratch_files([*both.files, *map(real_path, both.settings), root / receipt.id / RECEIPT_FILE])
    _delete_empty_folders(set(old.folders) - set(plan.ledger.folders))
    if plan.ledger.files or plan.ledger.settings:
        save_receipt(receipt.model_copy(update={"ledger": plan.ledger, "is_complete": True}), root)
    else:
        path = root / receipt.id / RECEIPT_FILE
        with coded_os_errors(path):
            path.unlink()
        _delete_empty_folders([root / receipt.id, root])


def hand_over(leaving: Ledger, others: Sequence[Receipt], root: Path) -> None:
    """Tell the other integrations what a leaving one has written to the files that they share with it."""
    for other in others:
        ledger = other.ledger.model_copy(deep=True)
        for path in ledger.files.keys() & leaving.files.keys():
            ledger.files[path].digests = sorted({*ledger.files[path].digests, *leaving.files[path].digests})
        if ledger != other.ledger:
            save_receipt(other.model_copy(update={"ledger": ledger}), root)


def save_receipt(receipt: Receipt, root: Path) -> None:
    """Save a receipt in its integration's folder under `root`."""
    content = receipt.model_dump_json(indent=2).encode()
    replace_file(root / receipt.id / RECEIPT_FILE, content, scratch_suffix=_SCRATCH_SUFFIX)


def _merged(old: Ledger, new: Ledger) -> Ledger:
    """Return a ledger that is true at every moment on the way from one to the other."""
    both = new.model_copy(deep=True)
    for path, file in old.files.items():
        merged_file = both.files.setdefault(path, file.model_copy())
        merged_file.digests = sorted({*merged_file.digests, *file.digests})
    for path, settings in old.settings.items():
        merged_settings = both.settings.setdefault(path, settings)
        merged_settings.entries += [entry for entry in settings.entries if entry not in merged_settings.entries]
    both.folders = sorted({*old.folders, *new.folders})
    return both


def _write(write: Write) -> None:
    path = write.path
    with coded_os_errors(path):
        current = path.read_bytes() if path.exists() else None
        if current != write.before:  # A running agent saves its settings now and then.
            message = f"another program changed {path} just now"
            raise Conflict("integration::conflict", message, "Run the command again.")
        if write.after is None:
            path.unlink()
            return
        if write.is_program:
            mode = _PROGRAM_MODE
        elif current is None:
            mode = _FILE_MODE
        else:
            mode = stat.S_IMODE(path.stat().st_mode)
    replace_file(real_path(path), write.after, mode, scratch_suffix=_SCRATCH_SUFFIX)


def _delete_scratch_files(paths: Iterable[Path]) -> None:
    """Delete what a killed run has left beside these files."""
    for path in paths:
        for scratch in path.parent.glob(f".{glob.escape(path.name)}.*{_SCRATCH_SUFFIX}"):
            with suppress(OSError):
                scratch.unlink()


def _delete_empty_folders(folders: Iterable[Path]) -> None:
    for folder in sorted(folders, reverse=True):  # Each comes before the one that holds it.
        with suppress(OSError):
            folder.rmdir()
