"""Say in plain words what a source may do."""

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

from memcastle_registry.manifest import Http, Manifest, OAuth

_SCHEMES = {"bearer": "as a bearer token", "basic": "as Basic authentication"}


def allowed(manifest: Manifest, endpoint: str | None, *, included: bool = False) -> list[str]:
    asked, lines = manifest.permissions, []
    for path in sorted(set(asked.filesystem.read)):
        if path == "locator":
            lines.append("Read the folder or file that you name")
            lines += map(_default_place, manifest.locator.default)
        else:
            lines.append(f"Read everything under {path}")
    if asked.http:
        lines += _network(asked.http, endpoint, included)
    if asked.oauth and asked.oauth.client_id:
        lines.append(_sign_in(asked.oauth))
    elif asked.oauth and not included:
        lines.append(f"{_sign_in(asked.oauth)}, through an app of your own")
    lines += (
        f"Run {program}, which is full access to your account: programs are not sandboxed"
        for program in sorted(set(asked.process))
    )
    lines += (f"See the environment variable {name}" for name in sorted(set(asked.env)))
    return lines


def risks(manifest: Manifest) -> list[str]:
    asked = manifest.permissions
    if asked.process:
        return ["A program that it runs can read, change and send anything that you can."]
    if asked.http and (asked.filesystem.read or asked.env):
        return ["It can both read private data and use the network, so it could send what it reads away."]
    if asked.http and asked.http.auth and asked.http.hosts:
        return ["It could send what your credential lets it read to the other servers."]
    return []


def permissions_json(manifest: Manifest) -> dict[str, Any]:
    return manifest.permissions.model_dump() | {"network": manifest.permissions.http is not None}


def _default_place(place: str) -> str:
    if moved := re.fullmatch(r"\$\{(\w+):-([^}]*)\}(.*)", place):
        variable, fallback, rest = moved.groups()
        place = f"${variable}{rest} or, if {variable} is not set, {fallback}{rest}"
    return f"Read {place}, when you name nothing"


def _network(asked: Http, endpoint: str | None, included: bool) -> Iterator[str]:
    base = endpoint or asked.base_url or "the server that you set"
    methods = ", ".join(sorted(set(asked.methods)))
    if endpoint or asked.base_url or asked.auth or not asked.hosts:
        yield f"Send {methods} requests to {base}"
    yield from (f"Send {methods} requests to https://{host}" for host in sorted(set(asked.hosts)))
    if asked.auth:
        variables = f" (or {' or '.join(asked.credential_env)})" if included and asked.credential_env else ""
        how = _SCHEMES.get(asked.auth) or f"in the header {asked.auth.removeprefix('header:')}"
        yield f"Have your credential{variables} sent to {base} only, {how}; the source never sees it"


def _sign_in(oauth: OAuth) -> str:
    urls = (oauth.device_authorization_url, oauth.authorize_url, oauth.token_url)
    servers = " and ".join(dict.fromkeys(urlsplit(url).netloc for url in urls if url))
    app = f" to the app {oauth.client_id}" if oauth.client_id else ""
    scopes = f", with the scopes {' '.join(sorted(set(oauth.scopes)))}" if oauth.scopes else ""
    moved = " (or at the server that you set)" if oauth.follows_endpoint else ""
    return f"Ask you to sign in at {servers}{moved}{app}{scopes}"
