"""Find the history that is on this machine, by where the bundled sources say that it lies."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from memcastle.catalog import places, wording
from memcastle.catalog.catalog import Catalog
from memcastle.catalog.entries import CatalogEntry
from memcastle.config.config import Config
from memcastle.config.project import repository_top
from memcastle.model.frozen import frozen
from memcastle.model.serial import Result
from memcastle_registry.project import read_manifest

# A source whose agent has no central place, and the file that it keeps at the top of each repository.
_REPOSITORY_FILES = {"aider": ".aider.chat.history.md"}


@frozen
class Discovery(Result):
    """What a bundled source could mine on this machine, and what it would be allowed to do."""

    source: str
    description: str
    places: list[str]
    files: int
    bytes: int
    allowed: list[str]
    warnings: list[str]
    locator: str | None = None
    """The place that a mine must name, since it is not one of the source's default places."""


def discover(catalog: Catalog, working_folder: Path | None) -> list[Discovery]:
    """Return the bundled sources that have something to mine here. One that the user disabled is not offered again."""
    found = []
    for name in sorted(catalog.bundled):
        discovery = _discover_source(catalog.get(name), catalog.config, working_folder)
        if discovery:
            found.append(discovery)
    return found


def history_in_repository(source: str, config: Config, working_folder: Path | None) -> str | None:
    """Return the file that a source's agent keeps in the repository where the user is, if there is such a file."""
    if source not in _REPOSITORY_FILES or working_folder is None:
        return None
    top = repository_top(working_folder, config.folders.home) or working_folder
    path = top.resolve() / _REPOSITORY_FILES[source]
    # A stranger's repository could hold a link to any file under that name.
    return str(path) if os.path.isfile(path) and not os.path.islink(path) else None


def _discover_source(entry: CatalogEntry, config: Config, working_folder: Path | None) -> Discovery | None:
    """Return what one source would mine, or `None` if it finds no file or cannot run."""
    manifest = read_manifest(entry.folder)  # With all that enabling it would allow, though some may be withheld now.
    locator = history_in_repository(entry.name, config, working_folder)
    usual_places = [*manifest.locator.default, *manifest.locator.signs]
    paths = [locator] if locator else places.existing(usual_places, config, manifest)
    search_path = config.environ.get("PATH")
    has_programs = all(shutil.which(program, path=search_path) for program in manifest.permissions.process)
    if entry.state not in ("installed", "enabled") or not has_programs:
        return None
    sizes = _file_sizes(paths)
    if not sizes:
        return None
    allowed = wording.allowed(manifest, config.endpoint(entry.name), included=True)
    # The places are shown as they are on this machine, so the patterns would only repeat them.
    place_lines = wording.locator_lines(manifest)
    beyond_places = [line for line in allowed if line not in place_lines]
    reads = [f"Read {path}" for path in paths] if manifest.locator.default else []
    return Discovery(
        source=entry.name,
        description=manifest.source.description,
        places=paths,
        files=len(sizes),
        bytes=sum(sizes),
        allowed=reads + beyond_places,
        warnings=wording.risks(manifest),
        locator=locator,
    )


def _file_sizes(paths: list[str]) -> list[int]:
    """Return the size of each file that is one of `paths`, or lies under one."""
    files = [path for path in paths if os.path.isfile(path)]
    for path in paths:
        files += [os.path.join(parent, name) for parent, _, names in os.walk(path) for name in names]
    sizes = []
    for file in files:
        with suppress(OSError):
            sizes.append(os.lstat(file).st_size)
    return sizes
