"""What a source's publisher does: make a key, package a project, and keep an index."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import quote

from memcastle.authoring.build import built
from memcastle.catalog import download
from memcastle.catalog.errors import coded_package_errors
from memcastle.model.errors import InvalidInput, invalid
from memcastle.model.serial import Result
from memcastle.model.times import parse_duration
from memcastle.private_files import coded_os_errors, replace_file
from memcastle_registry import archive, publishing
from memcastle_registry.consent import consent_digest
from memcastle_registry.index import INDEX_BYTES, INDEX_FILE, Index, dump_json, parse_index, parse_json
from memcastle_registry.keys import SigningKey, key_id, new_private_key
from memcastle_registry.trust import SEAL_SUFFIX, Seal, sha256
from memcastle_registry.urls import check_base_url


@dataclass(frozen=True, slots=True)
class KeyPair(Result):
    file: str
    public_key: str
    key_id: str


@dataclass(frozen=True, slots=True)
class Packaged(Result):
    archive: str
    sha256: str
    files: list[str]
    consent_digest: str


@dataclass(frozen=True, slots=True)
class Indexed(Result):
    index: str
    listed: list[str]
    yanked: list[str]
    signed_by: list[str]
    serial: int | None
    expires: str | None


def keygen(file: Path) -> KeyPair:
    key = SigningKey(private := new_private_key())
    with coded_os_errors(file):
        file.parent.mkdir(parents=True, exist_ok=True)
        try:
            handle = os.open(file, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        except FileExistsError:
            raise _cannot_sign(f"{file} exists, and a key is never overwritten", "Name another file.") from None
        with open(handle, "w", encoding="ascii") as written:
            written.write(private + "\n")
    _publish(Path(f"{file}.pub"), f"{key.public_key}\n".encode())
    return KeyPair(str(file), key.public_key, key_id(key.public_key))


@coded_package_errors()
def package(folder: Path, output: Path | None, *, build: bool = True, component: bool = False) -> Packaged:
    """`output` is the archive, or a folder for it."""
    made = built(folder, build=build, component=component)
    output = output or folder / "dist"
    path = output if output.name.endswith(archive.ENDINGS) else output / made.archive_name
    archive.unpack(data := archive.pack(made), path)  # What nobody could install is not written.
    _publish(path, data)
    _publish(Path(f"{path}.sha256"), f"{sha256(data)}  {path.name}\n".encode())
    return Packaged(str(path), sha256(data), sorted(made.files), consent_digest(made.manifest))


@coded_package_errors()
def update_index(
    output: Path,
    archives: Sequence[Path],
    *,
    key_files: Sequence[Path] = (),
    yank: Sequence[str] = (),
    base_url: str | None = None,
    name: str | None = None,
    expires: str | None = None,
) -> Indexed:
    """Archives are copied beside the index. The first key signs them, and every key signs the index."""
    path = output if output.suffix == ".json" else output / INDEX_FILE
    keys = [_read_key(file) for file in key_files]
    (index, before) = _read_index(path, must_exist=not archives)
    if not keys and (before or expires):
        raise _cannot_sign(f"{path} is signed" if before else "only a signed index can expire", "Add --sign KEYFILE.")
    lifetime = publishing.lifetime_of(before) if before else None
    if expires:
        lifetime = None if expires.lower() == "never" else parse_duration(expires, "--expires")
    try:
        prefix = f"{check_base_url(base_url)}/" if base_url else ""
    except ValueError as error:
        raise invalid(f"--base-url {error}", "Give the URL of the folder that will hold the archives.") from None

    copies, listed = {}, []
    for file in archives:
        if (data := download.fetch(os.path.abspath(file), archive.PACKED_BYTES)) is None:
            raise invalid(f"{file} does not exist", "Make it with `memcastle source package`.")
        made = archive.unpack(data, file)
        index = publishing.with_archive(index, made, data, prefix + quote(made.archive_name), keys[0] if keys else None)
        copies[path.parent / made.archive_name] = data
        listed.append(f"{made.name}@{made.version}")
    for each in yank:
        index = publishing.with_yanked(index, *each.partition("@")[::2])
    parse_index(text := dump_json(index.model_copy(update={"name": name or index.name})), path)
    seal = publishing.seal(text, keys, before, lifetime, datetime.now(UTC)) if keys else None

    for target, data in {**copies, path: text}.items():
        _publish(target, data)
    if seal is None:
        return Indexed(str(path), listed, list(yank), [], None, None)
    _publish(Path(f"{path}{SEAL_SUFFIX}"), dump_json(seal))
    return Indexed(str(path), listed, list(yank), [each.key for each in seal.signatures], seal.serial, seal.expires)


def _read_index(path: Path, *, must_exist: bool) -> tuple[Index, Seal | None]:
    data, seal = (download.fetch(os.path.abspath(path) + end, INDEX_BYTES) for end in ("", SEAL_SUFFIX))
    if data is None and must_exist:
        raise invalid(f"there is no index at {path}", "Name it with --output, or give archives to start one.")
    index = Index() if data is None else parse_index(data, path)
    return index, None if seal is None else parse_json(Seal, seal, f"{path}{SEAL_SUFFIX}")


def _read_key(file: Path) -> SigningKey:
    if file.suffix == ".pub":
        raise _cannot_sign(f"{file} is a public key", "Name the private key's file.")
    try:
        return SigningKey(file.read_text(encoding="utf-8", errors="replace"))
    except OSError as error:
        raise _cannot_sign(
            f"cannot read {file}: {error.strerror}", "Make a key with `memcastle source keygen`."
        ) from None


def _publish(path: Path, data: bytes) -> None:
    """Unlike memcastle's own files, these are for others to read."""
    with coded_os_errors(path):
        path.parent.mkdir(parents=True, exist_ok=True)
    replace_file(path, data, 0o644)


def _cannot_sign(message: str, help: str) -> InvalidInput:
    return InvalidInput("source::signing_failed", message, help)
