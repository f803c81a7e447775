"""Find the history that is on this machine, by where the bundled sources say that it lies."""

import os
import shutil
from contextlib import suppress
from dataclasses import dataclass

from memcastle.catalog import places, wording
from memcastle.catalog.catalog import Catalog
from memcastle.model.serial import Result


@dataclass(frozen=True, slots=True)
class Discovery(Result):
    source: str
    description: str
    places: list[str]
    files: int
    bytes: int
    allowed: list[str]
    warnings: list[str]


def discover(catalog: Catalog) -> list[Discovery]:
    """A source that the user has disabled is not offered again."""
    config, found = catalog.config, []
    for entry in map(catalog.get, sorted(catalog.bundled)):
        manifest = entry.manifest
        paths = places.existing([*manifest.locator.default, *manifest.locator.signs], config)
        runnable = all(shutil.which(each, path=config.environ.get("PATH")) for each in manifest.permissions.process)
        if entry.state in ("installed", "enabled") and runnable and (sizes := _sizes(paths)):
            allowed = wording.allowed(manifest, config.endpoint(entry.name), included=True)
            # The places are shown as they are on this machine, so the patterns would only repeat them.
            beyond_reading = [line for line in allowed if not line.startswith("Read ")]
            reads = [f"Read {path}" for path in paths] if manifest.locator.default else []
            about = manifest.source.description
            found.append(
                Discovery(
                    entry.name, about, paths, len(sizes), sum(sizes), reads + beyond_reading, wording.risks(manifest)
                )
            )
    return found


def _sizes(folders: list[str]) -> list[int]:
    sizes = []
    for parent, _, names in (level for folder in folders for level in os.walk(folder)):
        for name in names:
            with suppress(OSError):
                sizes.append(os.lstat(os.path.join(parent, name)).st_size)
    return sizes
