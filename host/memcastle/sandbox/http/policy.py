"""Decide where a request may go and what it may carry. Nothing here does I/O."""

import base64
import ipaddress
import json
import re
from collections.abc import Iterable
from urllib.parse import quote, unquote

import httpx

from memcastle.model.contract import Refusal
from memcastle.sandbox.grants import Credential, HttpGrant
from memcastle_registry.urls import is_loopback

_HEADER_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")
_HEADER_VALUE = re.compile(r"[\t\x20-\x7e]*")
# With a range or an encoding of its choice, a source could make an echoed secret unrecognisable.
# With an override, it could use a method that was not granted.
_RESERVED_HEADERS = re.compile(
    r"authorization|host|range|accept-encoding|accept-charset|connection|content-length|te|expect"
    r"|transfer-encoding|upgrade|proxy-.*|x-forwarded-.*|x-original-url|x-(http-)?method(-override)?"
)
_NAT64 = ipaddress.ip_network("64:ff9b::/96")
_SHORTEST_SECRET = 4
_LONGEST_FILLER = 13


def parse_url(grant: HttpGrant, url: str) -> httpx.URL:
    if url.startswith("/") and grant.base_url:
        url = grant.base_url + url
    try:
        return httpx.URL(url)
    except (httpx.InvalidURL, ValueError):
        raise Refusal("denied", f"{url[:200]!r} is not a valid URL") from None


def origin(url: httpx.URL) -> str:
    return f"{url.scheme}://{url.netloc.decode()}"


def is_base_origin(grant: HttpGrant, url: httpx.URL) -> bool:
    return grant.base_url is not None and origin(url) == origin(httpx.URL(grant.base_url))


def check_request(grant: HttpGrant, method: str, url: httpx.URL) -> None:
    listed = url.scheme == "https" and any(_is_host(url, host) for host in grant.hosts)
    if url.userinfo or not (listed or is_base_origin(grant, url)):
        raise Refusal("denied", f"requests to {origin(url)} are not allowed")
    if url.scheme != "https" and not is_loopback(url.host):
        raise Refusal("denied", f"plain HTTP to {origin(url)} is not allowed")
    if method not in grant.methods:
        raise Refusal("denied", f"{method[:16]} requests are not allowed")


def _is_host(url: httpx.URL, pattern: str) -> bool:
    place, pattern = url.netloc.decode(), pattern.removesuffix(":443")
    return place.endswith(pattern[1:]) if pattern.startswith("*.") else place == pattern


def check_addresses(grant: HttpGrant, url: httpx.URL, addresses: Iterable[str]) -> None:
    """A name that the user agreed to must not be a way into their own network."""
    if grant.set_by_user and is_base_origin(grant, url):
        return
    for address in addresses:
        if not _is_public(address):
            raise Refusal(
                "denied",
                f"{origin(url)} is at the private address {address}, which only an endpoint that "
                "you set under [endpoints] may be",
            )


def _is_public(address: str) -> bool:
    ip = ipaddress.ip_address(address)
    if isinstance(ip, ipaddress.IPv6Address):
        inner = ipaddress.IPv4Address(int(ip) & 0xFFFF_FFFF) if ip in _NAT64 else None
        ip = inner or ip.ipv4_mapped or ip.sixtofour or ip
    return ip.is_global and not ip.is_multicast and not ip.is_reserved


def check_headers(headers: Iterable[tuple[str, str]]) -> dict[str, str]:
    checked = {}
    for name, value in headers:
        if not _HEADER_NAME.fullmatch(name) or not _HEADER_VALUE.fullmatch(value):
            raise Refusal("denied", f"the header {name[:100]!r} has characters that are not allowed")
        if _RESERVED_HEADERS.fullmatch(name.lower()):
            raise Refusal("denied", f"only the host may set the header {name}")
        checked[name.lower()] = value.strip()
    return checked


def credential_header(grant: HttpGrant, url: httpx.URL) -> dict[str, str]:
    """The credential goes under its base URL and nowhere else, not even elsewhere on that server."""
    if not (grant.credential and grant.base_url and is_base_origin(grant, url)):
        return {}
    base = httpx.URL(grant.base_url).path.rstrip("/")
    climbs = ".." in re.split(r"[/\\;]", unquote(url.path))
    if base and (climbs or not (url.path + "/").startswith(base + "/")):
        return {}
    scheme, secret = grant.credential.scheme, grant.credential.secret
    if scheme.startswith("header:"):
        return {scheme.removeprefix("header:").lower(): secret}
    return {"authorization": f"Bearer {secret}" if scheme == "bearer" else f"Basic {_base64(secret)}"}


def scrub(credential: Credential, text: str) -> str:
    """Remove the secret from a reply, in the spellings in which servers echo it."""
    secrets = [credential.secret]
    if credential.scheme == "basic":
        user, _, password = credential.secret.partition(":")
        # Some APIs take the key as the user, with a filler such as `X` or `api_token` for the password.
        secrets.append(
            password if len(password) > _LONGEST_FILLER or "@" in user or len(user) <= _LONGEST_FILLER else user
        )
    for secret in secrets:
        escaped = json.dumps(secret)[1:-1]
        forms = (_base64(secret), secret, escaped, escaped.replace("/", "\\/"), quote(secret, safe=""))
        for form in forms if len(secret) >= _SHORTEST_SECRET else ():
            text = text.replace(form, "[redacted:credential]")
    return text


def _base64(text: str) -> str:
    return base64.b64encode(text.encode()).decode()
