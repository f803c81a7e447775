"""Read a source's versions from the list of its GitHub releases. These are never signed."""

import json
import re
from collections.abc import Iterator
from typing import Any

from memcastle_registry.errors import PackageError
from memcastle_registry.index import Release


def releases_from(name: str, reply: bytes) -> tuple[list[Release], list[str]]:
    """Return the source's releases in GitHub's reply, and a warning for each asset that had to be passed over.

    Where several assets have one version, the last to be published wins.
    """
    found: dict[str, Release] = {}
    warnings = []
    try:
        for asset in _published_assets(reply):
            match = re.fullmatch(rf"{re.escape(name)}-(\d.*)\.tar\.gz", asset["name"])
            if not match:
                continue
            digest = (asset.get("digest") or "").removeprefix("sha256:")
            try:
                release = Release(
                    version=match[1], url=asset["browser_download_url"], sha256=digest, size=asset.get("size")
                )
            except ValueError:
                warnings.append(f"{asset['name']} was passed over: it has no SHA-256 digest, or no valid version")
            else:
                found.setdefault(release.version, release)
    except (AttributeError, KeyError, TypeError, ValueError, RecursionError):
        raise PackageError(
            "source::registry_unavailable", f"the releases of {name} cannot be read", "Check `mining.github_api_url`."
        ) from None
    return list(found.values()), warnings


def _published_assets(reply: bytes) -> Iterator[Any]:
    """Yield the assets of the releases that are neither drafts nor pre-releases, newest first."""
    published = [entry for entry in json.loads(reply) if not (entry.get("draft") or entry.get("prerelease"))]
    published.sort(key=lambda entry: entry.get("published_at") or "", reverse=True)
    for entry in published:
        yield from entry.get("assets") or ()
