"""Where a registry's files are: a URL, or an absolute path."""

import ipaddress
import os
import socket
from urllib.parse import unquote, urljoin, urlsplit

from memcastle_registry.errors import PackageError
from memcastle_registry.urls import check_url

INDEX_FILE = "memcastle-index.json"
CATALOGUE_FILE = "plugins.json"


def is_remote(location: str) -> bool:
    """Return whether a location is a URL, and not an absolute path."""
    return not location.startswith("/")


def check_location(text: str) -> str:
    """Return the one spelling of a registry's location: the path or URL of its index file.

    Raises `ValueError` if it is neither an acceptable URL nor an absolute path.
    """
    location = text.strip()
    if location.startswith("file://"):
        location = unquote(urlsplit(location).path)
    if "://" not in location and (not location.startswith("/") or "\0" in location):
        raise ValueError("must be a URL or an absolute path")
    if is_remote(location):
        check_url(location)
        if "?" in location or "#" in location:
            raise ValueError("must not have a query or a fragment")
    else:
        location = os.path.normpath(location)
    return location if location.endswith(".json") else f"{location.rstrip('/')}/{INDEX_FILE}"


def catalogue_location(index: str) -> str:
    """Return where a registry lists its plugins: beside its index, or in that very file if it has the name."""
    folder, _, _ = index.rpartition("/")
    return f"{folder}/{CATALOGUE_FILE}"


def archive_location(index: str, url: str) -> str:
    """Return where a release's `url` points, for the index at the location `index`.

    A relative one must stay in the registry's folder, and only a local index may name a local path.
    """
    decoded = unquote(url)
    is_relative = "://" not in url and not url.startswith("/")
    if is_relative:
        if ".." in decoded.replace("\\", "/").split("/") or not decoded.isprintable():
            raise _refused(url, "leaves the registry's folder")
        return urljoin(index, "./" + url) if is_remote(index) else f"{os.path.dirname(index)}/{decoded}"
    if url.startswith(("/", "file://")):
        if is_remote(index) or not decoded.isprintable():
            raise _refused(url, "is a path on this machine")
        return unquote(urlsplit(url).path) if url.startswith("file://") else url
    return next_hop(index, url)


def next_hop(origin: str, url: str) -> str:
    """Return `url` if `origin` may send us there. A server elsewhere may not send us to this machine."""
    try:
        host = urlsplit(check_url(url)).hostname or ""
    except ValueError as error:
        raise _refused(url, str(error)) from None
    if _is_this_machine(host) and is_remote(origin) and not _is_this_machine(urlsplit(origin).hostname or ""):
        raise _refused(url, "is an address of this machine")
    return url


def _is_this_machine(host: str) -> bool:
    """Return whether a host means this machine in any spelling, such as `127.1` or `0.0.0.0`. No name is resolved."""
    try:
        host = host.encode("idna").decode().removesuffix(".")
        address = ipaddress.ip_address(host if ":" in host else socket.inet_aton(host))
    except (OSError, ValueError):
        return host.rpartition(".")[2] == "localhost"
    if isinstance(address, ipaddress.IPv6Address):
        address = address.ipv4_mapped or address
    return address.is_loopback or address.is_unspecified


def _refused(url: str, cause: str) -> PackageError:
    return PackageError(
        "source::location_refused", f"the registry points to {url[:200]!r}, which {cause}", "Tell the registry's owner."
    )
