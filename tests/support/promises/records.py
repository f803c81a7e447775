"""Read and write the records in `tests/released/VERSION/promises/`."""

import json
from pathlib import Path

import pytest

RELEASED = Path(__file__).parents[2] / "released"
RELEASES = sorted(RELEASED.glob("[0-9]*"))

every_release = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)


def read(release, kind):
    """Return a release's promises of one kind, by name."""
    return json.loads((release / "promises" / f"{kind}.json").read_text())


def write(release, kind, promises):
    """Save a record as JSON, with one promise to a line so that it can be searched."""
    lines = [f"{json.dumps(name)}: {json.dumps(promise)}" for name, promise in sorted(promises.items())]
    path = release / "promises" / f"{kind}.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def assert_kept(broken):
    """Fail with a line for each broken promise."""
    lines = list(broken)
    assert not lines, "\n  ".join(["Promises of a release are broken:", *lines])
