"""Build a source's project, unless nothing that goes into it has changed."""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

from memcastle.catalog.errors import coded_package_errors
from memcastle.model.errors import InvalidInput
from memcastle.private_files import coded_os_errors, replace_file
from memcastle_registry.manifest import Build, Manifest
from memcastle_registry.package import COMPONENT_FILE, Package
from memcastle_registry.project import read_manifest, read_project

_PYTHON_OUTPUT = "dist/source.wasm"
_STAMP = "dist/.inputs"  # The digest of what went into the last build that succeeded.
_NOT_INPUTS = {"__pycache__", "dist", "node_modules", "target", "venv"}


@coded_package_errors()
def build_package(folder: Path, *, build: bool = True, component: bool = False) -> Package:
    """Return the project as a package, building it first if it is stale and `build` is set.

    Python files stay as they are, unless `component` is asked for.
    """
    manifest = read_manifest(folder)
    output = output_of(manifest)
    if manifest.build is None and (not component or (folder / COMPONENT_FILE).is_file()):
        return read_project(folder)
    if build:
        with coded_os_errors(folder):
            _build_if_stale(folder, manifest, folder / output)
    return read_project(folder, output)


def output_of(manifest: Manifest) -> str:
    """Return the path, within the project, of the component that a build writes."""
    return manifest.build.output if manifest.build else _PYTHON_OUTPUT


def _build_if_stale(folder: Path, manifest: Manifest, output: Path) -> None:
    # It loads `importlib.metadata`, which is slow, and a project that needs no build does not use it.
    from memcastle_sdk._runtime import build as python_build

    inputs = _digest_of_project(folder, manifest, output)
    if not manifest.build:
        inputs += python_build.digest_of_inputs()
    stamp = folder / _STAMP
    if output.is_file() and stamp.is_file() and stamp.read_text() == inputs:
        return
    stamp.parent.mkdir(exist_ok=True)
    stamp.unlink(missing_ok=True)
    print(f"Building {manifest.source.name}…", file=sys.stderr)
    try:
        if manifest.build:
            _run_command(manifest.build, folder, output)
        else:
            component = python_build.build_source(read_project(folder).python())
            replace_file(output, component, 0o644)
    except subprocess.CalledProcessError as error:
        raise _failed(f"it ended with status {error.returncode}") from None
    stamp.write_text(inputs)


def _run_command(build: Build, folder: Path, output: Path) -> None:
    """Run the manifest's build command. It is the author's, and is not sandboxed."""
    try:
        # Its output goes to standard error (2), so that standard output holds only the result.
        subprocess.run(build.command, cwd=folder, stdin=subprocess.DEVNULL, stdout=2, check=True)
    except (FileNotFoundError, PermissionError, ValueError):
        raise _failed(f"there is no program {build.command[0]} to run") from None
    if not output.is_file():
        raise _failed(f"it did not write {build.output}")


def _digest_of_project(folder: Path, manifest: Manifest, output: Path) -> str:
    """Return a digest of the path and the contents of every file that may go into a build."""
    digest = hashlib.sha256()
    left_out = _NOT_INPUTS | {manifest.test.fixtures}
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if name[0] != "." and name not in left_out)
        for name in sorted(names):
            path = Path(parent, name)
            if path.is_file() and path != output:
                digest.update(os.fsencode(path.relative_to(folder)))
                digest.update(hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()


def _failed(cause: str) -> InvalidInput:
    return InvalidInput(
        "source::build_failed", f"the build failed: {cause}", "Mend what it reported, or `command` under [build]."
    )
