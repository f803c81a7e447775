"""The sources that come with memcastle."""

from pathlib import Path

from memcastle_registry.manifest import MANIFEST_FILE

_PACKAGE = Path(__file__).parents[1]
# A checkout has them in `sources/`; a wheel has a copy inside the package.
SHIPPED = _PACKAGE / "_bundled" if (_PACKAGE / "_bundled").is_dir() else _PACKAGE.parents[1] / "sources"


def bundled_folders(extra: Path | None) -> dict[str, Path]:
    roots = [SHIPPED, *([extra] if extra else [])]
    return {path.parent.name: path.parent for root in roots for path in sorted(root.glob(f"*/{MANIFEST_FILE}"))}
