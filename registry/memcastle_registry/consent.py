"""The digest that stands for a set of permissions. Agreeing to it is agreeing to exactly those."""

import hashlib
import json
from typing import Any

from memcastle_registry.manifest import Manifest


def consent_digest(manifest: Manifest) -> str:
    """The keys keep this order, and optional ones are left out when unset, so that a later version
    can add a permission without changing the digests that users have agreed to."""
    asked = manifest.permissions
    filesystem = {"read": _listed(asked.filesystem.read)} | _set(default=_listed(manifest.locator.default))
    permissions: dict[str, Any] = {
        "filesystem": filesystem,
        "network": asked.http is not None,
        "process": _listed(asked.process),
        "env": _listed(asked.env),
    }
    if oauth := asked.oauth:
        always = {"client_id": oauth.client_id, "scopes": _listed(oauth.scopes), "token_url": oauth.token_url}
        permissions["oauth"] = always | _set(
            authorize_url=oauth.authorize_url,
            device_authorization_url=oauth.device_authorization_url,
            callback_path=oauth.callback_path,
            on_demand=oauth.on_demand,
            follows_endpoint=oauth.follows_endpoint,
        )
    if http := asked.http:
        permissions["http"] = _set(
            base_url=http.base_url,
            hosts=_listed(http.hosts),
            methods=_listed(http.methods),
            auth=http.auth,
            credential_env=_listed(http.credential_env),
        )
    whole = {"name": manifest.source.name, "permissions": permissions}
    return hashlib.sha256(json.dumps(whole, separators=(",", ":"), ensure_ascii=False).encode()).hexdigest()


def asks_for_anything(manifest: Manifest) -> bool:
    asked = manifest.permissions
    return bool(asked.filesystem.read or asked.http or asked.process or asked.env)


def _listed(values: list[Any]) -> list[Any]:
    return sorted(set(values))


def _set(**values: object) -> dict[str, object]:
    return {key: value for key, value in values.items() if value}
