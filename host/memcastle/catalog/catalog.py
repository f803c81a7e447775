"""Look sources up, and turn them on and off."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from memcastle import __version__
from memcastle.catalog.bundled import bundled_folders
from memcastle.catalog.entries import DEFAULT_SOURCE, Entry
from memcastle.config.settings import Config
from memcastle.model.contract import CONTRACT
from memcastle.model.errors import Conflict, InvalidInput, NotFound, StoreFailed
from memcastle.model.text import did_you_mean
from memcastle.private_files import locked, replace_file, reporting
from memcastle.sandbox.grants import Code
from memcastle.sandbox.runtime import python_code
from memcastle_registry.errors import PackageError
from memcastle_registry.manifest import MANIFEST_FILE, incompatibility, parse_manifest
from memcastle_registry.versions import Version


class Catalog:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._bundled = bundled_folders(config.settings.mining.bundled_dir)

    def names(self) -> list[str]:
        return sorted(self._bundled)

    def get(self, name: str) -> Entry:
        if (folder := self._bundled.get(name)) is None:
            raise NotFound(
                "source::not_found",
                f"there is no source named {name!r}",
                f"{did_you_mean(name, self.names())}The sources are: {', '.join(self.names())}.",
            )
        path = folder / MANIFEST_FILE
        try:
            with reporting(path):
                manifest = parse_manifest(path.read_bytes(), path)
        except PackageError as error:
            raise InvalidInput(error.code, error.message, error.help) from None
        if name == DEFAULT_SOURCE:
            return Entry(manifest, "builtin", folder, "enabled")
        needs = manifest.compatibility
        if reason := incompatibility(
            needs.contract, needs.memcastle, CONTRACT, Version.parse(__version__).release
        ):
            return Entry(manifest, "bundled", folder, "unavailable", reason)
        return Entry(manifest, "bundled", folder, self.record(name).get("state", "installed"))

    def set_enabled(self, name: str, enabled: bool) -> Entry:
        entry = self.get(name)
        if entry.origin == "builtin":
            if enabled:
                return entry
            raise InvalidInput(
                "source::builtin", f"{name} is always enabled", "It runs only when you ask it to."
            )
        if enabled and entry.unavailable_reason:
            raise _unavailable(entry)
        with self.editing(name) as record:
            record["state"] = "enabled" if enabled else "disabled"
        return self.get(name)

    def code(self, entry: Entry) -> Code:
        """What to run for a source, if it may run."""
        if entry.unavailable_reason:
            raise _unavailable(entry)
        if entry.state != "enabled":
            raise Conflict(
                "source::not_enabled",
                f"the source {entry.name} is not enabled",
                f"Run `memcastle source enable {entry.name}`.",
            )
        with reporting(entry.folder):
            paths = [entry.folder / MANIFEST_FILE, *entry.folder.glob("*.py")]
            return python_code({path.name: path.read_text(encoding="utf-8-sig") for path in paths})

    def record(self, name: str) -> dict[str, Any]:
        """What the user has decided about a source."""
        path = self._config.sources_dir / name / "state.json"
        try:
            with reporting(path):
                return dict(json.loads(path.read_bytes())) if path.exists() else {}
        except (TypeError, ValueError):
            raise StoreFailed(
                "source::state_invalid",
                f"{path} is damaged",
                "Delete it, then enable the source again.",
            ) from None

    @contextmanager
    def editing(self, name: str) -> Iterator[dict[str, Any]]:
        with locked(self._config.sources_dir / ".lock"):
            yield (record := self.record(name))
            replace_file(
                self._config.sources_dir / name / "state.json",
                json.dumps(record, indent=2).encode(),
            )


def _unavailable(entry: Entry) -> InvalidInput:
    return InvalidInput(
        "source::incompatible",
        f"{entry.name} cannot run: {entry.unavailable_reason}",
        "Get a version of the source that fits this memcastle.",
    )
