"""Turn what a manifest asks for into what one run is handed."""

import os
from collections.abc import Sequence

from memcastle.catalog import places
from memcastle.config.config import Config
from memcastle.model.redaction import redact
from memcastle.model.text import storable
from memcastle.sandbox.grants import Budget, FileGrants, Grants, HttpGrant
from memcastle_registry.manifest import Manifest


def make_grants(manifest: Manifest, located: Sequence[str], http: HttpGrant | None, config: Config) -> Grants:
    asked = manifest.permissions
    fixed = [places.canonical(path, config) for path in asked.filesystem.read if path != "locator"]
    roots = tuple(dict.fromkeys([*located, *filter(os.path.exists, fixed)]))
    # A harmless name can hold a secret too, such as a URL with a password.
    env = {
        name: value for name in asked.env if (value := config.environ.get(name)) and redact(storable(value)) == value
    }
    basics = {name: config.environ[name] for name in ("PATH", "HOME") if name in config.environ}
    if located and manifest.locator.files_only:
        return Grants(FileGrants(roots, places.protected(config)), env)
    return Grants(FileGrants(roots, places.protected(config)), env, http, tuple(asked.process), basics | env)


def make_budget(manifest: Manifest, config: Config) -> Budget:
    """A manifest can lower the host's limits, never raise them."""
    host, own = config.settings.mining, manifest.limits
    return Budget(
        min(host.source_memory_mib, own.memory_mib or host.source_memory_mib),
        min(host.source_timeout_secs, own.timeout_secs or host.source_timeout_secs),
        host.max_file_bytes,
    )
