"""Read a source's versions from the list of its GitHub releases. These are never signed."""

import json
import re

from memcastle_registry.errors import PackageError
from memcastle_registry.index import Release


def releases_from(name: str, reply: bytes) -> tuple[list[Release], list[str]]:
    """The releases, and a warning for each asset that had to be passed over."""
    found: dict[str, Release] = {}
    warnings = []
    try:
        published = [each for each in json.loads(reply) if not (each.get("draft") or each.get("prerelease"))]
        published.sort(key=lambda each: each.get("published_at") or "", reverse=True)
        for asset in (asset for each in published for asset in each.get("assets") or ()):
            if not (named := re.fullmatch(rf"{re.escape(name)}-(\d.*)\.tar\.gz", asset["name"])):
                continue
            digest = (asset.get("digest") or "").removeprefix("sha256:")
            try:
                release = Release(
                    version=named[1], url=asset["browser_download_url"], sha256=digest, size=asset.get("size")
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
