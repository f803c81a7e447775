"""Work out what must be written and deleted, so that a machine has just the wanted additions. Nothing is changed."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from memcastle.model import limits
from memcastle.model.errors import Conflict
from memcastle.model.serial import Result
from memcastle.model.text import mebibytes
from memcastle.private_files import coded_os_errors
from memcastle.services.integrations.additions import Additions, SettingsFile, WholeFile
from memcastle.services.integrations.documents import unusable
from memcastle.services.integrations.entries import ChangeKind, Edited, with_entries, without_entries
from memcastle.services.integrations.receipts import FileRecord, Ledger, SettingsRecord, digest


@dataclass(frozen=True, slots=True)
class IntegrationChange(Result):
    """Something that is done to a file: `add`, `replace`, `remove`, or `keep` for what the user has edited."""

    kind: ChangeKind
    target: str
    """The file."""
    what: str


class Write(NamedTuple):
    """A file to replace. A content of `None` means that there is no file."""

    path: Path
    before: bytes | None
    after: bytes | None
    is_program: bool = False


@dataclass
class Plan:
    """What to write, in order, what to tell the user of it, and the ledger once it is done."""

    writes: list[Write] = field(default_factory=list)
    changes: list[IntegrationChange] = field(default_factory=list)
    ledger: Ledger = field(default_factory=Ledger)

    def tell(self, kind: ChangeKind, path: Path, what: str) -> None:
        """Add a change to those that the user is told of."""
        self.changes.append(IntegrationChange(kind, str(path), what))


def make_plan(wanted: Additions, old: Ledger, others: Sequence[Ledger]) -> Plan:
    """Return the plan that leads from what the `old` ledger lists to the `wanted` additions.

    `others` are the ledgers of the other integrations, which may share files and folders. Files come before the
    settings that name them, and go after them, so that an agent never starts what is not there.
    """
    plan = Plan()
    for file in wanted.files:
        _plan_file(plan, file, [old, *others])
    for settings in wanted.settings:
        _plan_settings(plan, settings, old.settings.get(settings.path))
    for path, settings_record in old.settings.items():
        if path not in plan.ledger.settings:
            was_created = settings_record.created == real_path(path)
            before = _read(path)
            _plan_edit(plan, path, before, without_entries(path, before, settings_record, was_created=was_created))
    wanted_paths = {_in_real_folder(file.path) for file in wanted.files}
    for path, file_record in old.files.items():
        if path not in wanted_paths and not any(path in other.files for other in others):
            _plan_removal(plan, path, file_record)

    made_before = {folder for ledger in (old, *others) for folder in ledger.folders}
    plan.ledger.folders = _own_folders([*plan.ledger.files, *map(real_path, plan.ledger.settings)], made_before)
    return plan


def real_path(path: Path) -> Path:
    """Return where a file really is. Settings are often links into a repository of dotfiles."""
    return Path(os.path.realpath(path))


def _in_real_folder(path: Path) -> Path:
    """Return one name for a file that two agents reach, as when one's folder of skills is a link to the other's."""
    return real_path(path.parent) / path.name


def _plan_file(plan: Plan, file: WholeFile, ledgers: Sequence[Ledger]) -> None:
    path = _in_real_folder(file.path)
    before = _read(path)
    own_record = ledgers[0].files.get(path)
    known_digests = {known for ledger in ledgers if path in ledger.files for known in ledger.files[path].digests}
    record = FileRecord(what=file.what, digests=[digest(file.content)], is_private=file.role == "launcher")

    # The same plugin cannot be the user's own, since it names the launcher. So a lost receipt is no conflict.
    is_same_plugin = file.role == "plugin" and before == file.content
    if before is None or record.is_private or is_same_plugin or digest(before) in known_digests:
        plan.ledger.files[path] = record
        is_runnable = file.role != "launcher" or os.access(path, os.X_OK)
        if before != file.content or not is_runnable:
            plan.writes.append(Write(path, before, file.content, is_program=file.role == "launcher"))
            plan.tell("add" if before is None else "replace", path, file.what)
    elif own_record:
        plan.ledger.files[path] = own_record
        plan.tell("keep", path, file.what)
    elif file.role == "skill":
        plan.tell("keep", path, file.what)
    else:
        message = f"{path} is a file of your own"
        raise Conflict("integration::conflict", message, "Remove or rename that file, and run the command again.")


def _plan_removal(plan: Plan, path: Path, record: FileRecord) -> None:
    before = _read(path)
    if before is None:
        return
    if record.is_private or digest(before) in record.digests:
        plan.writes.append(Write(path, before, None))
        plan.tell("remove", path, record.what)
    else:
        plan.tell("keep", path, record.what)


def _plan_settings(plan: Plan, settings: SettingsFile, old: SettingsRecord | None) -> None:
    before = _read(settings.path)
    if old is None or before is None:
        old = SettingsRecord(syntax=settings.syntax, created=real_path(settings.path) if before is None else None)
    edited = with_entries(settings, before, old)
    plan.ledger.settings[settings.path] = edited.record
    _plan_edit(plan, settings.path, before, edited)


def _plan_edit(plan: Plan, path: Path, before: bytes | None, edited: Edited) -> None:
    if edited.content != before:
        plan.writes.append(Write(real_path(path), before, edited.content))
    for kind, what in edited.changes:
        plan.tell(kind, path, what)


def _own_folders(files: Iterable[Path], made_before: set[Path]) -> list[Path]:
    """Return the folders above these files that are still to be made, or that an integration has made."""
    above = {folder for file in files for folder in file.parents}
    return sorted(folder for folder in above if folder in made_before or not os.path.lexists(folder))


def _read(path: Path) -> bytes | None:
    """Return a file's content, or `None` if there is no such file."""
    with coded_os_errors(path):
        try:
            size = path.stat().st_size
        except FileNotFoundError:
            return None
        if not path.is_file():
            raise unusable(path, "it is not a file")
        if size > limits.AGENT_SETTINGS_BYTES:
            raise unusable(path, f"it is larger than {mebibytes(limits.AGENT_SETTINGS_BYTES)}")
        return path.read_bytes()
