"""Start a source's project from a template, which is itself a source that passes its cases."""

import re
import shutil
from collections.abc import Collection, Iterator
from pathlib import Path

from memcastle.catalog.bundled import SHIPPED
from memcastle.model.errors import Conflict, InvalidInput, invalid
from memcastle.model.text import did_you_mean
from memcastle.private_files import coded_os_errors
from memcastle_registry.fields import SOURCE_NAME
from memcastle_sdk._runtime.build import CONTRACT

_TEMPLATES = SHIPPED / "templates"
_PLACEHOLDER = "my-source"
_IGNORED = ("__pycache__", "dist", "node_modules")


def scaffold(folder: Path, template: str, taken: Collection[str]) -> list[str]:
    """The source is named for the folder. Returns the files that were written."""
    name, templates = folder.resolve().name, sorted(each.name for each in _TEMPLATES.iterdir())
    if template not in templates:
        raise invalid(
            f"there is no template {template!r}",
            f"{did_you_mean(template, templates)}There are: {', '.join(templates)}.",
        )
    if not re.fullmatch(SOURCE_NAME, name):
        raise invalid(f"{name!r} cannot name a source", "Use up to 48 of a-z, 0-9 and `-`, as in my-notes.")
    if name in taken:
        raise InvalidInput(
            "source::bundled", f"{name} is the name of a source that comes with memcastle", "Choose another."
        )
    with coded_os_errors(folder):
        if folder.exists() and (not folder.is_dir() or any(each.name != ".git" for each in folder.iterdir())):
            raise Conflict(
                "source::folder_exists", f"{folder} is not empty, so it was left alone", "Choose another name."
            )
        written = [*_copy(_TEMPLATES / template, folder, name)]
        (folder / ".gitignore").write_text("".join(f"{each}/\n" for each in _IGNORED))
        if "source.py" not in written:
            shutil.copytree(CONTRACT, folder / "wit")
    return written


def _copy(template: Path, folder: Path, name: str) -> Iterator[str]:
    for path in sorted(template.rglob("*")):
        relative = path.relative_to(template)
        if path.is_file() and {*relative.parts}.isdisjoint(_IGNORED):
            (copy := folder / relative).parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(path.read_bytes().replace(_PLACEHOLDER.encode(), name.encode()))
            if relative.parent.name == "bin":  # A wheel does not always keep that.
                copy.chmod(0o755)
            yield str(relative)
