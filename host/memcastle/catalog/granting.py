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
    """Return all that one run may touch. `located` holds the paths that its locator stands for."""
    asked = manifest.permissions
    fixed = [places.canonical(path, config) for path in asked.filesystem.read if path != "locator"]
    existing = [path for path in fixed if os.path.exists(path)]
    roots = tuple(dict.fromkeys([*located, *existing]))
    files = FileGrants(roots, places.protected(config))
    env = _visible_variables(asked.env, config)
    if located and manifest.locator.files_only:
        return Grants(files=files, env=env)
    basics = {name: config.environ[name] for name in ("PATH", "HOME") if name in config.environ}
    return Grants(files=files, env=env, http=http, programs=tuple(asked.process), program_env=basics | env)


def _visible_variables(names: Sequence[str], config: Config) -> dict[str, str]:
    """Return those of the variables that are set and hold no secret."""
    visible = {}
    for name in names:
        value = config.environ.get(name)
        # A harmless name can hold a secret too, such as a URL with a password.
        if value and redact(storable(value)) == value:
            visible[name] = value
    return visible


def make_budget(manifest: Manifest, config: Config) -> Budget:
    """Return the limits of one run. A manifest can lower the host's limits, never raise them."""
    host = config.settings.mining
    asked = manifest.limits
    return Budget(
        memory_mib=min(host.source_memory_mib, asked.memory_mib or host.source_memory_mib),
        timeout_secs=min(host.source_timeout_secs, asked.timeout_secs or host.source_timeout_secs),
        max_file_bytes=host.max_file_bytes,
        stall_secs=host.source_stall_secs,
    )
