"""Decide whether to believe an index and a package. Bytes and the time come in; nothing is fetched.

The digest in an index ties an archive to it. A package's signature shows who made it. The index's own
signature, in a file beside it, stops three attacks by whoever serves the files:

- rollback, serving an older index: serial numbers may not go down
- freeze, serving the same index for ever: it may carry an expiry
- stripping, removing the signatures: once seen signed, a registry must stay signed
"""

import hashlib
from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Literal, NamedTuple

from pydantic import AfterValidator, Field

from memcastle_registry.archive import truncated, unpack
from memcastle_registry.errors import PackageError
from memcastle_registry.index import Release, parse_json
from memcastle_registry.keys import verify
from memcastle_registry.models import Signature, Strict
from memcastle_registry.package import Package
from memcastle_registry.plugins.catalogue import PluginListing
from memcastle_registry.plugins.manifest import ModuleName
from memcastle_registry.plugins.plugin import Plugin, unpack_plugin
from memcastle_registry.releases import github_repository

SEAL_SUFFIX = ".sig"

Trust = Literal["optional", "required"]

_TAMPERED = "Someone may have tampered with the registry. Nothing was changed; tell its owner."


def _check_utc_time(text: str) -> str:
    if not text.endswith("Z") or not text.isprintable():
        raise ValueError("must be a time in UTC")
    datetime.fromisoformat(text)
    return text


class Seal(Strict):
    """The detached signature of an index."""

    format: int = Field(default=1, ge=1, le=1)
    serial: int = Field(ge=1)
    signed_at: Annotated[str, AfterValidator(_check_utc_time)]
    expires: Annotated[str, AfterValidator(_check_utc_time)] | None = None
    signatures: list[Signature] = Field(max_length=16)

    def message(self, index: bytes) -> bytes:
        """Return the bytes that are signed.

        No archive starts like this, so an index's signature and an archive's cannot pass for each other.
        """
        lines = ("memcastle-index-1", self.serial, self.signed_at, self.expires or "", sha256(index))
        return "".join(f"{line}\n" for line in lines).encode()


class Seen(NamedTuple):
    """The newest signed index that this machine has accepted from a registry."""

    serial: int
    sha256: str
    signers: list[str]


def sha256(data: bytes) -> str:
    """Return the SHA-256 of `data` in lower-case hexadecimal."""
    return hashlib.sha256(data).hexdigest()


def accept_index(
    index: bytes, seal_file: bytes | None, keys: Sequence[str], before: Seen | None, now: datetime, where: str
) -> Seen | None:
    """Verify an index against its seal and the index seen `before`, and return what to remember of it.

    Returns `None` if no trusted key signed it, which is allowed only if none has signed it before.
    """
    seal = parse_json(Seal, seal_file, where + SEAL_SUFFIX) if seal_file is not None else None
    signers = _trusted_signers(seal, index, keys, where) if seal else []
    if seal is None or not signers:
        if before is None:
            return None
        raise PackageError(
            "source::index_unsigned",
            f"{where} was signed by a key that you trust, and no longer is",
            "If its owner has announced a new key, trust that with `memcastle registry add --key`. "
            f"Otherwise: {_TAMPERED}",
        )
    seen = Seen(seal.serial, sha256(index), signers)
    if before and _is_rollback(seen, before):
        message = f"{where} has serial {seen.serial}, but you have already seen {before.serial}"
        raise PackageError("source::index_rollback", message, _TAMPERED)
    if seal.expires and now >= datetime.fromisoformat(seal.expires):
        raise PackageError(
            "source::index_expired",
            f"{where} expired at {seal.expires}",
            "Check your clock. If it is right, the registry's owner must renew it.",
        )
    return seen


def _trusted_signers(seal: Seal, index: bytes, keys: Sequence[str], where: str) -> list[str]:
    """Return the ids of the trusted keys that signed the index. Raises if one's signature does not match."""
    verdicts = {signature.key: verify(signature, seal.message(index), keys) for signature in seal.signatures}
    if False in verdicts.values():
        raise PackageError(
            "source::index_signature_invalid",
            f"{where} does not match its signature",
            f"If the registry was being updated, try again. Otherwise: {_TAMPERED}",
        )
    return [key for key, valid in verdicts.items() if valid]


def _is_rollback(seen: Seen, before: Seen) -> bool:
    """Return whether an index is older than the one accepted before, or is another under the same serial."""
    if seen.serial == before.serial:
        return seen.sha256 != before.sha256
    return seen.serial < before.serial


def accept_package(
    data: bytes, name: str, release: Release, trust: Trust, keys: Sequence[str]
) -> tuple[Package, str | None]:
    """Verify an archive against its release, and return its package and the id of any trusted signer.

    The archive is unpacked only after its digest and signature have been checked.
    """
    where = f"{name} {release.version}"
    signer = _verify_archive(data, release, trust, keys, where)
    package = unpack(data, where)
    _check_as_listed(f"{package.name} {package.version}", where, where)
    return package, signer


def accept_plugin(
    data: bytes, listing: PluginListing, release: Release, trust: Trust, keys: Sequence[str]
) -> tuple[Plugin, str | None]:
    """Do for a plugin what `accept_package` does. Its modules and its repository must be the listed ones too."""
    where = f"{listing.id} {release.version}"
    signer = _verify_archive(data, release, trust, keys, where)
    plugin = unpack_plugin(data, where)
    _check_as_listed(f"{plugin.id} {plugin.version}", where, where)
    listed_modules = listing.modules_of(release.version)
    if listed_modules:
        _check_as_listed(_in_words(plugin.manifest.modules), _in_words(listed_modules), where)
    if listing.repository:
        repository = github_repository(plugin.manifest.plugin.repository or "") or "no repository"
        _check_as_listed(f"a plugin from {repository.lower()}", f"a plugin from {listing.repository.lower()}", where)
    return plugin, signer


def _verify_archive(data: bytes, release: Release, trust: Trust, keys: Sequence[str], where: str) -> str | None:
    """Check an archive's digest and signature, and return the id of any trusted signer."""
    if sha256(data) != release.sha256:
        if release.size is not None and len(data) < release.size:
            raise truncated(f"the download of {where}")
        raise PackageError("source::integrity", f"{where} does not have the SHA-256 that the index gives", _TAMPERED)
    return signer_of(data, release.signature, trust, keys, where)


def _check_as_listed(found: str, listed: str, where: str) -> None:
    if found != listed:
        raise PackageError("source::mismatch", f"the archive listed as {where} holds {found}", _TAMPERED)


def _in_words(modules: Sequence[ModuleName]) -> str:
    return ", ".join(sorted(f"the {module.type} {module.id}" for module in modules))


def signer_of(data: bytes, signature: Signature | None, trust: Trust, keys: Sequence[str], where: str) -> str | None:
    """Return the id of the trusted key that signed `data`, or `None` if none did.

    Raises if a trusted key's signature is wrong, or if there is no trusted signature and `trust` requires one.
    """
    verdict = verify(signature, data, keys) if signature else None
    if verdict is False:
        raise PackageError("source::signature_invalid", f"the signature of {where} is not valid", _TAMPERED)
    if signature and verdict:
        return signature.key
    if trust == "required":
        cause = f"signed by the key {signature.key[:16]}, which you do not trust" if signature else "not signed"
        raise PackageError(
            "source::untrusted",
            f"{where} is {cause}, and `mining.trust` is `required`",
            "Trust its publisher with `memcastle registry add --key`, or set `mining.trust` to `optional`.",
        )
    return None
