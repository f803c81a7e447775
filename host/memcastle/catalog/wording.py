"""Say in plain words what a source may do."""

import re
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import urlsplit

from memcastle.catalog.auth.servers import token_variables
from memcastle_registry.manifest import Manifest
from memcastle_registry.permissions import Git, Http, OAuth, Sqlite

_FEW_PLACES = 3
_NAMED_PLACE = "Read the folder or file that you name"
_SCHEMES = {"bearer": "as a bearer token", "basic": "as Basic authentication"}
# By their keys in a source's record.
_AGREED_LATER = {
    "folders": "Read {}",
    "origins": "Send requests to {}",
    "allowed_origins": "In any run, send requests to {}",
    "private_origins": "Reach your own network at {}",
    "remotes": "Fetch repositories from {}",
    "credential_remotes": "Fetch repositories from {} with your credential",
}


def allowed(manifest: Manifest, endpoint: str | None, *, included: bool = False) -> list[str]:
    """Return a line for each thing that a source may do.

    `endpoint` is the server that the user set, if any. `included` says that the source comes with memcastle.
    """
    asked = manifest.permissions
    lines = []
    for path in sorted(set(asked.filesystem.read)):
        if path == "locator":
            lines.append(_NAMED_PLACE)
        else:
            lines.append(f"Read everything under {path}")
    if asked.git:
        lines.extend(_repositories(asked.git))
    lines.extend(_default_places(manifest.locator.default))
    if asked.sqlite:
        lines.extend(_tables(asked.sqlite))
    if asked.http:
        lines.extend(_network(asked.http, endpoint, included))
    if asked.oauth and asked.oauth.client_id:
        lines.append(_sign_in(asked.oauth))
    elif asked.oauth and not included:
        lines.append(f"{_sign_in(asked.oauth)}, through an app of your own")
    if asked.oauth:
        lines.extend(_sign_in_details(asked.oauth))
    for program in sorted(set(asked.process)):
        lines.append(f"Run {program}, which is full access to your account: programs are not sandboxed")
    for name in sorted(set(asked.env)):
        lines.append(f"See the environment variable {name}")
    return lines


def locator_lines(manifest: Manifest) -> list[str]:
    """Return those lines of `allowed` that are about the files that the user names, or that are read by default."""
    return [_NAMED_PLACE, *_default_places(manifest.locator.default)]


def agreed_later(record: Mapping[str, Any]) -> list[str]:
    """Return a line for each folder and origin that the user agreed to after enabling a source."""
    lines = []
    for key, action in _AGREED_LATER.items():
        lines += [f"{action.format(place)}, which you agreed to" for place in record.get(key, [])]
    return lines


def risks(manifest: Manifest) -> list[str]:
    """Return a warning of the gravest risk in a source's permissions, or an empty list."""
    asked = manifest.permissions
    if asked.process:
        return ["A program that it runs can read, change and send anything that you can."]
    if asked.uses_network and (asked.paths or asked.env):
        return ["It can both read private data and use the network, so it could send what it reads away."]
    if asked.http and asked.http.auth and (asked.http.hosts or asked.http.user_origins):
        return ["It could send what your credential lets it read to the other servers."]
    return []


def permissions_json(manifest: Manifest) -> dict[str, Any]:
    """Return the permissions as JSON, in which `network` says whether the source may use HTTP."""
    return manifest.permissions.as_dict() | {"network": manifest.permissions.http is not None}


def _default_places(places: list[str]) -> list[str]:
    """Return the lines for the places that are read by default. Of many, each variable is explained only once."""
    if len(places) <= _FEW_PLACES:
        return [_default_place(place) for place in places]
    lines = []
    moves = []
    for place in places:
        if match := re.fullmatch(r"\$\{(\w+):-([^}]*)\}(.*)", place):
            variable, fallback, rest = match.groups()
            lines.append(f"Read {fallback}{rest}, when you name nothing")
            moves.append(f"Read under ${variable} in place of {fallback}, if {variable} is set")
        else:
            lines.append(_default_place(place))
    return lines + list(dict.fromkeys(moves))


def _default_place(place: str) -> str:
    """Return the line for a place that is read by default, with any `${NAME:-fallback}` spelt out."""
    if match := re.fullmatch(r"\$\{(\w+):-([^}]*)\}(.*)", place):
        variable, fallback, rest = match.groups()
        place = f"${variable}{rest} or, if {variable} is not set, {fallback}{rest}"
    elif match := re.fullmatch(r"\$\{(\w+)\}(.*)", place):
        variable, rest = match.groups()
        place = f"${variable}{rest}, if {variable} is set"
    return f"Read {place}, when you name nothing"


def _tables(asked: Sqlite) -> Iterator[str]:
    """Yield the lines for what a source may see of databases. It sees nothing else of them."""
    if asked.tables:
        noun = "table" if len(asked.tables) == 1 else "tables"
        yield f"In SQLite databases there, see the {noun} {', '.join(sorted(asked.tables))}"
    for table, rows in sorted(asked.keys.items()):
        keys = " or ".join(sorted(set(rows.values)))
        yield f"In SQLite databases there, see the table {table} only where {rows.column} is {keys}"


def _repositories(asked: Git) -> Iterator[str]:
    """Yield the lines for the repositories that a source may read or fetch."""
    for path in sorted(set(asked.read)):
        which = (
            "the git repository that the folder you name is in"
            if path == "locator"
            else f"the git repositories under {path}"
        )
        yield f"Read all that was ever committed to {which}"
    if asked.remote == "locator":
        yield "Fetch the git repository whose URL you give, after asking about its server"
    elif asked.remote:
        moved = " (or from the server that you set)" if asked.follows_endpoint else ""
        when = f" with {asked.option}=true" if asked.option else ""
        credential = ", and have your credential sent there too" if asked.credential_user else ""
        yield f"Ask you{when} whether it may fetch git repositories from {asked.remote}{moved}{credential}"


def _network(asked: Http, endpoint: str | None, included: bool) -> Iterator[str]:
    """Yield the lines for the servers that a source may call, and for its credential."""
    base = endpoint or asked.base_url or "the server that you set"
    methods = ", ".join(sorted(set(asked.methods)))
    if endpoint or asked.base_url or asked.auth or not (asked.hosts or asked.user_origins):
        yield f"Send {methods} requests to {base}"
    for host in sorted(set(asked.hosts)):
        yield f"Send {methods} requests to https://{host}"
    if asked.user_origins:
        yield f"Send {methods} requests to the servers whose URLs you give, after asking about each"
    if asked.auth:
        names = [name for group in token_variables(asked, endpoint) for name in group]
        variables = f" (or {' or '.join(names)})" if included and names else ""
        how = _SCHEMES.get(asked.auth) or f"in the header {asked.auth.removeprefix('header:')}"
        yield f"Have your credential{variables} sent to {base} only, {how}; the source never sees it"


def _sign_in_details(oauth: OAuth) -> Iterator[str]:
    """Yield the lines for what a sign-in needs besides the app and its scopes."""
    if oauth.authorize_parameters:
        parameters = ", ".join(f"{key}={value}" for key, value in sorted(oauth.authorize_parameters.items()))
        yield f"Ask for that sign-in with {parameters}"
    if oauth.callback_port:
        yield f"Have your browser come back to port {oauth.callback_port} of this machine"
    if oauth.client_auth:
        moved = " (or to the server that you set)" if oauth.follows_endpoint else ""
        server = urlsplit(oauth.token_url).netloc
        yield f"Have the app's client secret sent to {server}{moved} only; the source never sees it"
    if oauth.tokens_field:
        yield f"Use the token that the server issues as {oauth.tokens_field}"


def _sign_in(oauth: OAuth) -> str:
    """Return the line for a source's OAuth sign-in."""
    urls = (oauth.device_authorization_url, oauth.authorize_url, oauth.token_url)
    servers = " and ".join(dict.fromkeys(urlsplit(url).netloc for url in urls if url))
    app = f" to the app {oauth.client_id}" if oauth.client_id else ""
    scopes = f", with the scopes {' '.join(sorted(set(oauth.scopes)))}" if oauth.scopes else ""
    moved = " (or at the server that you set)" if oauth.follows_endpoint else ""
    return f"Ask you to sign in at {servers}{moved}{app}{scopes}"
