"""Build the Python runtime component, and put the bundled sources into the wheel."""

import runpy
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class RuntimeHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        sources = Path(self.root, "sources")
        runpy.run_path(str(sources / "sdk/memcastle_sdk/_runtime/build.py"))["ensure_runtime"]()
        if version == "editable":
            return  # Copies would go stale, so an editable install reads the checkout.
        included = build_data["force_include"]
        included[str(Path(self.root, "wit/1.0.0"))] = "memcastle_sdk/_runtime/contract"
        for manifest in sources.glob("*/memcastle-source.toml"):
            for path in (manifest, *manifest.parent.glob("*.py")):
                included[str(path)] = f"memcastle/_bundled/{path.relative_to(sources)}"
        included[str(sources / "templates")] = "memcastle/_bundled/templates"
