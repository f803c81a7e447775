"""Turn what a manifest asks for into what one run is handed."""

import os
from collections.abc import Sequence

from memcastle.catalog import places
from memcastle.catalog.entries import Entry
from memcastle.config.settings import Config
from memcastle.model.errors import Conflict, InvalidInput
from memcastle.model.redaction import redact
from memcastle.model.text import storable
from memcastle.sandbox.grants import Budget, Credential, FileGrants, Grants, HttpGrant
from memcastle_registry.manifest import Manifest


def make_grants(entry: Entry, located: Sequence[str], config: Config) -> Grants:
    asked = entry.manifest.permissions
    fixed = [places.canonical(path, config) for path in asked.filesystem.read if path != "locator"]
    roots = tuple(dict.fromkeys([*located, *filter(os.path.exists, fixed)]))
    # A harmless name can hold a secret too, such as a URL with a password.
    env = {
        name: value
        for name in asked.env
        if (value := config.environ.get(name)) and redact(storable(value)) == value
    }
    basics = {name: config.environ[name] for name in ("PATH", "HOME") if name in config.environ}
    return Grants(
        FileGrants(roots, places.protected(config)),
        env,
        _http(entry, config),
        tuple(asked.process),
        basics | env,
    )


def make_budget(manifest: Manifest, config: Config) -> Budget:
    """A manifest can lower the host's limits, never raise them."""
    host, own = config.settings.mining, manifest.limits
    return Budget(
        min(host.source_memory_mib, own.memory_mib or host.source_memory_mib),
        min(host.source_timeout_secs, own.timeout_secs or host.source_timeout_secs),
        host.max_file_bytes,
    )


def _http(entry: Entry, config: Config) -> HttpGrant | None:
    if (asked := entry.manifest.permissions.http) is None:
        return None
    moved = config.endpoint(entry.name)
    if not (moved or asked.base_url or asked.hosts):
        raise InvalidInput(
            "source::endpoint_required",
            f"{entry.name} needs the address of your server",
            f'Put {entry.name} = "https://…" under [endpoints] in {config.file}.',
        )
    credential = None
    if asked.auth and (variable := credential_variable(entry, config)):
        secret = config.environ[variable].strip()
        if not (secret.isascii() and secret.isprintable()):
            raise Conflict(
                "credential::invalid",
                f"{variable} has characters that no token has",
                "Set it again.",
            )
        credential = Credential(asked.auth, secret)
    return HttpGrant(
        moved or asked.base_url, tuple(asked.hosts), tuple(asked.methods), bool(moved), credential
    )


def credential_variable(entry: Entry, config: Config) -> str | None:
    """The first that is set of the variables that the manifest names."""
    named = (
        entry.manifest.permissions.http.credential_env if entry.manifest.permissions.http else []
    )
    return next((name for name in named if config.environ.get(name, "").strip()), None)
