"""Where a registry's files are: a URL, or an absolute path."""

import os
from urllib.parse import unquote, urljoin, urlsplit

from memcastle_registry.errors import PackageError
from memcastle_registry.index import INDEX_FILE
from memcastle_registry.urls import check_url, is_loopback


def is_remote(location: str) -> bool:
    return not location.startswith("/")


def check_location(text: str) -> str:
    """One spelling for each registry: the path or URL of its index file."""
    if (text := text.strip()).startswith("file://"):
        text = unquote(urlsplit(text).path)
    if "://" not in text and (not text.startswith("/") or "\0" in text):
        raise ValueError("must be a URL or an absolute path")
    if is_remote(text) and ("?" in check_url(text) or "#" in text):
        raise ValueError("must not have a query or a fragment")
    location = text if is_remote(text) else os.path.normpath(text)
    return location if location.endswith(".json") else f"{location.rstrip('/')}/{INDEX_FILE}"


def archive_location(index: str, url: str) -> str:
    """Where an entry's `url` points."""
    if "://" not in url and not url.startswith("/"):
        if ".." not in unquote(url).replace("\\", "/").split("/") and unquote(url).isprintable():
            return urljoin(index, "./" + url) if is_remote(index) else f"{os.path.dirname(index)}/{unquote(url)}"
        raise _refused(url, "leaves the registry's folder")
    if url.startswith(("/", "file://")):
        if is_remote(index) or not unquote(url).isprintable():
            raise _refused(url, "is a path on this machine")
        return unquote(urlsplit(url).path) if url.startswith("file://") else url
    return next_hop(index, url)


def next_hop(origin: str, url: str) -> str:
    """A URL that `origin` sends us to. A server elsewhere may not send us to this machine."""
    try:
        host = urlsplit(check_url(url)).hostname or ""
    except ValueError as error:
        raise _refused(url, str(error)) from None
    if is_loopback(host) and is_remote(origin) and not is_loopback(urlsplit(origin).hostname or ""):
        raise _refused(url, "is an address of this machine")
    return url


def _refused(url: str, cause: str) -> PackageError:
    return PackageError(
        "source::location_refused", f"the registry points to {url[:200]!r}, which {cause}", "Tell the registry's owner."
    )
