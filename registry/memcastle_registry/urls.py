"""The rule that every configured URL follows: HTTPS, or plain HTTP to this machine only."""

import ipaddress
from urllib.parse import urlsplit


def is_loopback(host: str) -> bool:
    """Return whether `host` is `localhost` or a loopback address. No name is resolved."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def check_url(url: str) -> str:
    """Return `url` unchanged, or raise `ValueError` if it breaks the rule or holds a user name."""
    try:
        parts = urlsplit(url)
        host = parts.hostname
        _ = parts.port  # Reading it raises if it is not a valid port.
    except ValueError:
        raise ValueError("is not a valid URL") from None
    if parts.scheme not in ("http", "https") or not host or not url.isprintable() or " " in url:
        raise ValueError("must be a URL that starts with https://")
    if parts.username is not None:
        raise ValueError("must not hold a user name or a password")
    if parts.scheme == "http" and not is_loopback(host):
        raise ValueError("must use https, since plain http is allowed to this machine only")
    return url


def check_base_url(url: str) -> str:
    """Check a URL that paths will be appended to, and return it without a trailing slash."""
    url = check_url(url.strip())
    if "?" in url or "#" in url:
        raise ValueError("must not have a query or a fragment")
    return url.rstrip("/")
