"""Check a locator and options against a manifest, and make the request that `identify` gets."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from memcastle.catalog import places
from memcastle.catalog.entries import DEFAULT_SOURCE
from memcastle.config.config import Config
from memcastle.config.project import find_project, plain_project
from memcastle.model import times
from memcastle.model.contract import Project, Request
from memcastle.model.errors import InvalidInput, invalid
from memcastle.model.events import Observer
from memcastle.model.job_kinds import MineJob
from memcastle.model.text import did_you_mean, storable
from memcastle_registry.manifest import Manifest

if TYPE_CHECKING:
    from memcastle.config.automation import MinerEntry

_BOOLEANS = dict.fromkeys(("true", "yes", "on", "1"), "true") | dict.fromkeys(("false", "no", "off", "0"), "false")


def make_request(
    manifest: Manifest,
    locator: str | None,
    options: Mapping[str, str],
    config: Config,
    machine: str,
    observer: Observer,
) -> Request:
    typed = {key: typed_option(manifest, key, value, config) for key, value in options.items()}
    if not manifest.reads_locator:
        return Request(locator and storable(locator), [], typed, machine, None)
    if locator is not None:
        path = places.given_place(locator, config)
        return Request(path, [path], typed, machine, _project(path, config, observer))
    found = places.existing(manifest.locator.default, config)
    if manifest.locator.default and not found:
        looked = " or ".join(dict.fromkeys(places.patterns(manifest.locator.default, config)))
        raise invalid(
            f"{manifest.source.name} found nothing at {looked}",
            f"Name the place: `memcastle mine {manifest.source.name} PATH`.",
        )
    return Request(None, found, typed, machine, None)


def mine_kind(source: str, locator: str | None, options: Mapping[str, str], wing: str | None, full: bool) -> MineJob:
    """Return a run as its job records it."""
    path = locator if source == DEFAULT_SOURCE else None
    return MineJob(source=source, locator=locator, wing=wing, full=full, options=dict(options), path=path)


def typed_option(manifest: Manifest, key: str, value: str, config: Config) -> str:
    if (option := manifest.options.get(key)) is None:
        takes = f"It takes: {', '.join(manifest.options)}." if manifest.options else "It takes none."
        raise invalid(f"{manifest.source.name} has no option `{key}`", did_you_mean(key, manifest.options) + takes)
    match option.type:
        case "date":
            return times.rfc3339(times.to_datetime(times.parse_instant(value, key)))
        case "path" if option.breadth:  # One that selects is a list.
            return ",".join(places.canonical(each.strip(), config) for each in value.split(",") if each.strip())
        case "path":
            return places.canonical(value, config)
        case "boolean" if (spelt := _BOOLEANS.get(value.strip().lower())) is not None:
            return spelt
        case "boolean":
            raise invalid(f"{key}: {value!r} is neither true nor false", f"Write {key}=true or {key}=false.")
    return storable(value)


def _project(path: str, config: Config, observer: Observer) -> Project:
    is_folder = os.path.isdir(path)
    folder = Path(path) if is_folder else Path(path).parent
    try:
        scope = find_project(folder, config.folders.home)
    except InvalidInput as error:
        observer.log("warning", f"ignoring the project file: {error.message}")
        scope = plain_project(folder, config.folders.home)
    return Project(storable(scope.name), scope.wing or (None if is_folder else storable(folder.name) or None))


def is_bound_to_machine(manifest: Manifest, miner: "MinerEntry | None") -> bool:
    """Whether a run needs files, programs or a secret that only this machine may have."""
    return manifest.is_local or bool(miner and miner.credential)
