"""What a source's publisher does: make a key, package a project, and keep an index."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, Generic, TypeVar
from urllib.parse import quote

from memcastle.authoring.build import build_package
from memcastle.catalog import download
from memcastle.catalog.errors import coded_package_errors
from memcastle.model.errors import InvalidInput, invalid
from memcastle.model.serial import Result
from memcastle.model.times import parse_duration
from memcastle.private_files import coded_os_errors, replace_file
from memcastle_registry import archive, publishing
from memcastle_registry.consent import consent_digest
from memcastle_registry.index import INDEX_BYTES, Index, dump_json, parse_json
from memcastle_registry.keys import SigningKey, key_id, new_private_key
from memcastle_registry.locations import INDEX_FILE
from memcastle_registry.plugins.catalogue import AnyIndex
from memcastle_registry.trust import SEAL_SUFFIX, Seal, sha256
from memcastle_registry.urls import check_base_url

_Contents = TypeVar("_Contents")


@dataclass(frozen=True, slots=True)
class KeyPair(Result):
    """A new signing key: the file that holds it, and its public half."""

    file: str
    public_key: str
    key_id: str


@dataclass(frozen=True, slots=True)
class Packaged(Result):
    """The archive that was made of a project."""

    archive: str
    sha256: str
    files: list[str]
    consent_digest: str


@dataclass(frozen=True, slots=True)
class Indexed(Result):
    """What an update changed in an index, and how the index is now signed."""

    index: str
    listed: list[str]
    yanked: list[str]
    signed_by: list[str]
    serial: int | None
    expires: str | None


def keygen(file: Path) -> KeyPair:
    """Write a new private key to `file`, for its owner alone, and the public key beside it as `.pub`."""
    private_key = new_private_key()
    key = SigningKey(private_key)
    with coded_os_errors(file):
        file.parent.mkdir(parents=True, exist_ok=True)
        try:
            handle = os.open(file, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        except FileExistsError:
            raise _cannot_sign(f"{file} exists, and a key is never overwritten", "Name another file.") from None
        with open(handle, "w", encoding="ascii") as stream:
            stream.write(private_key + "\n")
    write_public(Path(f"{file}.pub"), f"{key.public_key}\n".encode())
    return KeyPair(file=str(file), public_key=key.public_key, key_id=key_id(key.public_key))


@coded_package_errors()
def package(folder: Path, output: Path | None, *, build: bool = True, component: bool = False) -> Packaged:
    """Write the project's archive, and its `.sha256` file. `output` is the archive, or a folder for it."""
    project = build_package(folder, build=build, component=component)
    output = output or folder / "dist"
    path = output if output.name.endswith(archive.ENDINGS) else output / project.archive_name
    data = archive.pack(project)
    archive.unpack(data, path)  # What nobody could install is not written.
    write_archive(path, data, Path(f"{path}.sha256"))
    return Packaged(
        archive=str(path),
        sha256=sha256(data),
        files=sorted(project.files),
        consent_digest=consent_digest(project.manifest),
    )


def write_archive(path: Path, data: bytes, checksum_file: Path) -> None:
    """Write an archive, and its digest in the form that `sha256sum -c` reads."""
    write_public(path, data)
    write_public(checksum_file, f"{sha256(data)}  {path.name}\n".encode())


@dataclass(frozen=True, slots=True)
class IndexKind(Generic[AnyIndex, _Contents]):
    """What differs between an index of sources and a catalogue of plugins."""

    file: str
    model: type[AnyIndex]
    command: str
    """The command that makes its archives."""
    unpack: Callable[[bytes, object], _Contents]
    with_archive: Callable[[AnyIndex, _Contents, bytes, str, SigningKey | None], AnyIndex]


SOURCES = IndexKind(INDEX_FILE, Index, "memcastle source package", archive.unpack, publishing.with_archive)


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
    kind: IndexKind[Any, Any] = SOURCES,
) -> Indexed:
    """List archives in the index at `output`, yank versions from it, and sign it anew.

    Archives are copied beside the index. The first key signs them, and every key signs the index.
    Nothing is written until everything has been checked.
    """
    path = output if output.suffix == ".json" else output / kind.file
    keys = [read_key(file) for file in key_files]
    index, previous_seal = _read_index(kind.model, path, must_exist=not archives)
    if not keys and (previous_seal or expires):
        cause = f"{path} is signed" if previous_seal else "only a signed index can expire"
        raise _cannot_sign(cause, "Add --sign KEYFILE.")
    lifetime = _lifetime(expires, previous_seal)
    url_prefix = _url_prefix(base_url)
    archive_key = keys[0] if keys else None

    copies = {}
    listed = []
    for file in archives:
        data = read_archive(file, kind.command)
        unpacked = kind.unpack(data, file)
        url = url_prefix + quote(unpacked.archive_name)
        index = kind.with_archive(index, unpacked, data, url, archive_key)
        copies[path.parent / unpacked.archive_name] = data
        listed.append(f"{unpacked.name}@{unpacked.version}")
    for target in yank:
        source, _, version = target.partition("@")
        index = publishing.with_yanked(index, source, version)
    index_data = dump_json(index.model_copy(update={"name": name or index.name}))
    parse_json(kind.model, index_data, path)  # What nobody could read is not written.
    seal = publishing.seal(index_data, keys, previous_seal, lifetime, datetime.now(UTC)) if keys else None

    # The archives come first, so that the index never lists one that is not there yet.
    for copy, data in copies.items():
        write_public(copy, data)
    write_public(path, index_data)
    if seal is None:
        return Indexed(index=str(path), listed=listed, yanked=list(yank), signed_by=[], serial=None, expires=None)
    write_public(Path(f"{path}{SEAL_SUFFIX}"), dump_json(seal))
    return Indexed(
        index=str(path),
        listed=listed,
        yanked=list(yank),
        signed_by=[signature.key for signature in seal.signatures],
        serial=seal.serial,
        expires=seal.expires,
    )


def read_archive(file: Path, command: str) -> bytes:
    """Return the bytes of an archive, or raise an error that names the `command` which makes one."""
    data = download.fetch(os.path.abspath(file), archive.PACKED_BYTES)
    if data is None:
        raise invalid(f"{file} does not exist", f"Make it with `{command}`.")
    return data


def _lifetime(expires: str | None, previous_seal: Seal | None) -> timedelta | None:
    """Return for how long the new seal is valid: as `--expires` says, or else as long as the last one was."""
    if expires:
        return None if expires.lower() == "never" else parse_duration(expires, "--expires")
    return publishing.lifetime_of(previous_seal) if previous_seal else None


def _url_prefix(base_url: str | None) -> str:
    """Return what precedes an archive's name in its URL. Without a base URL, that URL is relative to the index."""
    if not base_url:
        return ""
    try:
        return f"{check_base_url(base_url)}/"
    except ValueError as error:
        raise invalid(f"--base-url {error}", "Give the URL of the folder that will hold the archives.") from None


def _read_index(model: type[AnyIndex], path: Path, *, must_exist: bool) -> tuple[AnyIndex, Seal | None]:
    """Return the index at `path`, or an empty one, and its seal if it has one."""
    location = os.path.abspath(path)
    data = download.fetch(location, INDEX_BYTES)
    seal_data = download.fetch(location + SEAL_SUFFIX, INDEX_BYTES)
    if data is None and must_exist:
        raise invalid(f"there is no index at {path}", "Name it with --output, or give archives to start one.")
    index = model() if data is None else parse_json(model, data, path)
    seal = None if seal_data is None else parse_json(Seal, seal_data, f"{path}{SEAL_SUFFIX}")
    return index, seal


def read_key(file: Path) -> SigningKey:
    """Return the private key in a file."""
    if file.suffix == ".pub":
        raise _cannot_sign(f"{file} is a public key", "Name the private key's file.")
    try:
        return SigningKey(file.read_text(encoding="utf-8", errors="replace"))
    except OSError as error:
        raise _cannot_sign(
            f"cannot read {file}: {error.strerror}", "Make a key with `memcastle source keygen`."
        ) from None


def write_public(path: Path, data: bytes) -> None:
    """Write a file that, unlike memcastle's own, is for others to read."""
    with coded_os_errors(path):
        path.parent.mkdir(parents=True, exist_ok=True)
    replace_file(path, data, 0o644)


def _cannot_sign(message: str, help: str) -> InvalidInput:
    return InvalidInput("source::signing_failed", message, help)
