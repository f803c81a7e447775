"""Work out who has published a package or a plugin, and refuse one that the user's trust does not allow."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from memcastle.catalog import download
from memcastle.catalog.entries import SourceProvenance
from memcastle.config.config import Config
from memcastle_registry import trust
from memcastle_registry.errors import PackageError
from memcastle_registry.index import Release
from memcastle_registry.models import Signature

UPLOAD = "an upload"

_CHECKSUM_FILE_BYTES = 4096


@dataclass(frozen=True, slots=True)
class VerifiedOrigin:
    """Where something to install has come from, and what the user should know of that."""

    provenance: SourceProvenance
    vouching: list[str] = field(default_factory=list)
    """The other publishers that count as its own."""
    warnings: list[str] = field(default_factory=list)

    def continues(self, publisher: str) -> bool:
        """Return whether it comes from that publisher, or from one for whom that publisher vouches."""
        return publisher in (self.provenance.publisher, *self.vouching)


def of_folder(folder: Path, config: Config) -> VerifiedOrigin:
    """Return the origin of a project's folder, or raise if `mining.trust` requires a signature."""
    _signer_of(b"", None, str(folder), config)
    return VerifiedOrigin(SourceProvenance(origin="package", publisher=f"folder {folder}", location=str(folder)))


def of_archive(data: bytes, location: str, signature: Signature | None, config: Config) -> VerifiedOrigin:
    """Return the origin of an archive that the user has given, or raise if its signature will not do."""
    signer = _signer_of(data, signature, location, config)
    publisher = f"key {signer}" if signer else f"archive {trust.sha256(data)}"
    provenance = SourceProvenance(origin="package", publisher=publisher, location=location, signed_by=signer)
    return VerifiedOrigin(provenance, warnings=_signature_warnings(signature, signer))


def of_release(location: str, index_signers: Sequence[str], release: Release, signer: str | None) -> VerifiedOrigin:
    """Return the origin of a verified release of the registry at `location`."""
    publisher = f"key {signer}" if signer else f"registry {location}"
    warnings = [f"Its publisher has withdrawn version {release.version}."] if release.yanked else []
    warnings += _signature_warnings(release.signature, signer)
    # A key that signs the index vouches for the key that signed the package: that is a rotation.
    vouching = [f"key {key}" for key in index_signers] if signer else []
    provenance = SourceProvenance(origin="registry", publisher=publisher, location=location, signed_by=signer)
    return VerifiedOrigin(provenance, vouching, warnings)


def check_against_checksum_file(data: bytes, archive: Path, checksum_file: Path) -> None:
    """Raise if there is such a file, and it does not have the archive's digest."""
    checksums = download.fetch(str(checksum_file), _CHECKSUM_FILE_BYTES)
    if checksums is not None and trust.sha256(data).encode() not in checksums.lower():
        message = f"{archive} does not match {checksum_file.name}"
        raise PackageError("source::integrity", message, "Download both again.")


def _signer_of(data: bytes, signature: Signature | None, where: str, config: Config) -> str | None:
    mining = config.settings.mining
    return trust.signer_of(data, signature, mining.trust, mining.trusted_keys, where)


def _signature_warnings(signature: Signature | None, signer: str | None) -> list[str]:
    if signer or not signature:
        return []
    claimed = re.sub(r"\W", "", signature.key)[:16]
    return [f"It claims a signature by the key {claimed}, which you do not trust."]
