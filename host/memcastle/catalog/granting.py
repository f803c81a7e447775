"""Turn what a manifest asks for into what one run is handed."""

import os
from collections.abc import Sequence

from memcastle.catalog import origins, places
from memcastle.config.config import Config
from memcastle.model import limits
from memcastle.model.contract import Request
from memcastle.model.frozen import replace
from memcastle.model.redaction import redact
from memcastle.model.text import storable
from memcastle.sandbox.grants import Budget, FileGrants, Grants, HttpGrant, KeyGrant, SqliteGrant
from memcastle_registry.manifest import Manifest
from memcastle_registry.permissions import Sqlite


def make_grants(manifest: Manifest, request: Request, http: HttpGrant | None, config: Config) -> Grants:
    """Return all that one run may touch. The user must have agreed to the places and origins of `request`."""
    asked = manifest.permissions
    protected = places.protected(config, manifest)
    roots = _roots(asked.filesystem.read, request.places, config)
    local = Grants(
        files=FileGrants(roots, protected, hides_databases=asked.sqlite is not None, wasi_roots=_wasi_roots(manifest)),
        env=_visible_variables(asked.env, config),
        sqlite=_sqlite_grant(asked.sqlite) if asked.sqlite else None,
        git=FileGrants(_roots(asked.git.read, request.places, config), protected) if asked.git else None,
    )
    if request.places and manifest.locator.files_only:
        return local
    git_remote = origins.git_grant(manifest, request, http)
    if http:
        http = replace(http, origins=(*http.origins, *origins.given_for_http(manifest, request)))
    basics = {name: config.environ[name] for name in ("PATH", "HOME") if name in config.environ}
    program_env = {**basics, **local.env}
    return replace(local, http=http, git_remote=git_remote, programs=tuple(asked.process), program_env=program_env)


def _roots(asked: Sequence[str], located: Sequence[str], config: Config) -> tuple[str, ...]:
    """Return the paths that a manifest's `read` stands for. `located` holds those of the locator."""
    named = located if "locator" in asked else []
    fixed = [places.canonical(path, config) for path in asked if path != "locator"]
    existing = [path for path in fixed if os.path.exists(path)]
    return tuple(dict.fromkeys([*named, *existing]))


def _wasi_roots(manifest: Manifest) -> int:
    """Return how many granted folders WASI may open. Contract 1.0 promises all, but each takes a file descriptor."""
    if manifest.capabilities.deterministic:
        return 0  # The host must see every read, to know what the run rests on.
    if not manifest.compatibility.is_1_0:
        return limits.WASI_ROOTS
    return max(limits.WASI_ROOTS, os.sysconf("SC_OPEN_MAX") - limits.SPARE_DESCRIPTORS)


def _sqlite_grant(asked: Sqlite) -> SqliteGrant:
    keys = {table: KeyGrant(rows.column, tuple(rows.values)) for table, rows in asked.keys.items()}
    return SqliteGrant(tuple(asked.tables), keys)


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
