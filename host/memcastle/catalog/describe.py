"""Gather all that users are shown of a source."""

from memcastle.catalog import wording
from memcastle.catalog.auth.accounts import Accounts
from memcastle.catalog.catalog import LAST_RUN_FILE, Catalog
from memcastle.catalog.entries import CatalogEntry, SourceInfo
from memcastle.catalog.json_files import read_json
from memcastle.catalog.withdrawals import is_withdrawn
from memcastle_registry.consent import consent_digest
from memcastle_registry.keys import key_id


def describe(catalog: Catalog, entry: CatalogEntry) -> SourceInfo:
    """Return a source's state, permissions, accounts and options, as they are on this machine."""
    manifest = entry.manifest
    provenance = entry.provenance
    allowed = wording.allowed(manifest, catalog.config.endpoint(entry.name), included=provenance.is_included)
    allowed += wording.agreed_later(catalog.record(entry.name))
    trusted_ids = [key_id(key) for key in catalog.config.settings.mining.trusted_keys]
    return SourceInfo(
        name=entry.name,
        description=manifest.source.description,
        version=manifest.source.version,
        origin=provenance.origin,
        state=entry.state,
        unavailable_reason=entry.unavailable_reason,
        registry=provenance.registry,
        installed_from=provenance.location,
        signed_by=provenance.signed_by,
        signer_trusted=provenance.signed_by in trusted_ids,
        capabilities=manifest.capabilities.as_dict(),
        permissions=wording.permissions_json(manifest),
        allowed=allowed,
        warnings=wording.risks(manifest),
        consent_digest=consent_digest(manifest),
        auth=Accounts(catalog, entry).statuses(),
        locator=manifest.locator.description,
        options=[{"name": name, **option.as_dict()} for name, option in manifest.options.items()],
        triggers={name: trigger.description for name, trigger in manifest.triggers.items()},
        last_run=read_json(catalog.home_of(entry.name) / LAST_RUN_FILE) or None,
        yanked=is_withdrawn(entry, catalog.config),
        plugin=entry.plugin,
    )
