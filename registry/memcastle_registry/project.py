"""Read a package from the folder in which its author works."""

import os
from collections.abc import Iterator
from pathlib import Path

from memcastle_registry.errors import PackageError
from memcastle_registry.manifest import MANIFEST_FILE, Manifest, parse_manifest
from memcastle_registry.package import (
    COMPONENT_FILE,
    DOCUMENTS,
    MEMBERS,
    UNPACKED_BYTES,
    Package,
    invalid_package,
    is_python,
    is_vendored_licence,
)

_NOT_CODE = {"__pycache__", "build", "dist", "node_modules", "target", "tests", "venv"}


def read_manifest(folder: Path) -> Manifest:
    """Return the manifest of the project in `folder`."""
    if not (folder / MANIFEST_FILE).is_file():
        raise PackageError(
            "source::manifest_invalid",
            f"{folder} has no {MANIFEST_FILE}",
            "Name the folder of a source, or make one with `memcastle source init`.",
        )
    return parse_manifest(read_file(folder, MANIFEST_FILE), folder / MANIFEST_FILE)


def read_project(folder: Path, component: str | None = None) -> Package:
    """Return the project in `folder` as a package. This builds nothing.

    Its code is the component at the path `component`, or at the manifest's `build.output`, or in `source.wasm`.
    Without any of those, it is the project's Python files. The licences under `vendor` go with either.
    """
    manifest = read_manifest(folder)
    files = {name: read_file(folder, name) for name in (MANIFEST_FILE, *DOCUMENTS) if (folder / name).is_file()}
    if not component and manifest.build:
        component = manifest.build.output
    if component and not (folder / component).is_file():
        raise PackageError(
            "source::build_failed",
            f"{folder / component} has not been built",
            f"Run `memcastle source build {folder}`.",
        )
    paths = list(_code_paths(folder, manifest))
    files |= {path: read_file(folder, path) for path in paths if is_vendored_licence(path)}
    if component or (folder / COMPONENT_FILE).is_file():
        files[COMPONENT_FILE] = read_file(folder, component or COMPONENT_FILE)
    else:
        files |= {path: read_file(folder, path) for path in paths if is_python(path)}
    if len(files) > MEMBERS:
        raise invalid_package(f"{folder} has more than {MEMBERS:,} Python files")
    return Package.of(files, folder)


def _code_paths(folder: Path, manifest: Manifest) -> Iterator[str]:
    """Yield the relative paths of the files in the folders that may hold the source's code."""
    left_out = _NOT_CODE | {os.path.normpath(manifest.test.fixtures)}
    for parent, folders, names in os.walk(folder):
        here = Path(parent).relative_to(folder)
        # Pruning in place keeps the walk out of those folders.
        folders[:] = [name for name in folders if name[0] != "." and (here / name).as_posix() not in left_out]
        yield from ((here / name).as_posix() for name in names)


def read_file(folder: Path, name: str) -> bytes:
    """Return the bytes of a project's file, or raise if it is too large or lies outside the project."""
    path = folder / name
    try:
        # A stranger's project could link to the user's files, and so take them into the sandbox.
        if not path.resolve().is_relative_to(folder.resolve()) or not path.is_file():
            raise invalid_package(f"{path} is not a file of the project")
        if path.stat().st_size > UNPACKED_BYTES:
            raise invalid_package(f"{path} is larger than {UNPACKED_BYTES >> 20} MiB")
        return path.read_bytes()
    except OSError as error:
        raise invalid_package(f"cannot read {path}: {error.strerror}") from None
