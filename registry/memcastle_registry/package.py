"""A package: a manifest with either `source.wasm` or Python files, and perhaps a few documents."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.util import decode_source
from typing import Self

from memcastle_registry.errors import PackageError
from memcastle_registry.manifest import MANIFEST_FILE, Manifest, parse_manifest
from memcastle_registry.tomltext import TomlText

COMPONENT_FILE = "source.wasm"
PYTHON_ENTRY = "source.py"
DOCUMENTS = ("README.md", "LICENSE", "LICENSE.md")
PYTHON_BYTES = 16 << 20
UNPACKED_BYTES = 256 << 20
MEMBERS = 4_096

_PYTHON_PATH = re.compile(r"(\w{1,100}/){0,16}\w{1,100}\.py", re.ASCII)
# A vendored library's licence: a file with such a name, or all that pip puts under `licenses`. `METADATA` is kept too,
# since some libraries state their licence nowhere else.
_LICENCE_PATH = re.compile(
    r"vendor/(\w[\w.+-]{0,99}/){0,16}"
    r"((?i:licen[cs]e|copying|copyright|notice|authors)([._-][\w.+-]{1,50})?|licenses/\w[\w.+-]{0,99}|METADATA)",
    re.ASCII,
)
_WASM_MAGIC = b"\0asm"
_CORE_MODULE_HEADER = b"\0asm\x01\0\0\0"


def belongs_in_package(path: str) -> bool:
    """Return whether a package may hold a file at this relative path."""
    return path in (MANIFEST_FILE, COMPONENT_FILE, *DOCUMENTS) or is_python(path) or is_vendored_licence(path)


def is_python(path: str) -> bool:
    """Return whether a relative path is that of a module which a source can import."""
    return _PYTHON_PATH.fullmatch(path) is not None


def is_vendored_licence(path: str) -> bool:
    """Return whether a relative path is that of the licence of a library under `vendor`."""
    return _LICENCE_PATH.fullmatch(path) is not None and not path.endswith((".py", ".pyc", ".pyi"))


@dataclass(frozen=True, slots=True)
class Package:
    """A source's files, by relative path, with its parsed manifest."""

    manifest: Manifest
    files: Mapping[str, bytes]

    @classmethod
    def of(cls, files: Mapping[str, bytes], where: object) -> Self:
        """Return the package that these files make, or raise if they make none. `where` names it in errors."""
        if MANIFEST_FILE not in files:
            raise invalid_package(f"{where} has no {MANIFEST_FILE} at its top")
        manifest = parse_manifest(files[MANIFEST_FILE], f"{where}/{MANIFEST_FILE}")
        package = cls(manifest, files)
        if (COMPONENT_FILE in files) == (PYTHON_ENTRY in files):
            raise invalid_package(f"{where} must have one of {COMPONENT_FILE} and {PYTHON_ENTRY}")
        if len({path.lower() for path in files}) < len(files):
            raise invalid_package(f"{where} has files whose names differ only in case")
        if COMPONENT_FILE in files:
            check_component(files[COMPONENT_FILE])
        elif sum(map(len, package.python().values())) > PYTHON_BYTES:
            raise invalid_package(f"{where} has more than {PYTHON_BYTES >> 20} MiB of Python")
        return package

    @property
    def name(self) -> str:
        return self.manifest.source.name

    @property
    def version(self) -> str:
        return self.manifest.source.version

    @property
    def archive_name(self) -> str:
        return f"{self.name}-{self.version}.tar.gz"

    def digests(self) -> dict[str, str]:
        """Return the SHA-256 of each file, in the order of their paths."""
        return {path: hashlib.sha256(data).hexdigest() for path, data in sorted(self.files.items())}

    def python(self) -> dict[str, str]:
        """Return the text of each file that the Python runtime loads, the manifest included."""
        texts = {MANIFEST_FILE: TomlText.parse(self.files[MANIFEST_FILE]).text}
        for path, data in self.files.items():
            if not path.endswith(".py"):
                continue
            try:
                texts[path] = decode_source(data)
            except (SyntaxError, UnicodeError, LookupError):
                raise invalid_package(f"{path} is not saved as UTF-8") from None
        return texts


def check_component(data: bytes) -> None:
    """Raise unless `data` starts as a WebAssembly component does."""
    is_wasm = data.startswith(_WASM_MAGIC)
    if not is_wasm or data.startswith(_CORE_MODULE_HEADER):
        what = "a core module, not a component" if is_wasm else "not WebAssembly"
        raise PackageError(
            "source::not_a_component",
            f"{COMPONENT_FILE} is {what}",
            "The source's author must build it as a WASI 0.2 component.",
        )


def invalid_package(message: str) -> PackageError:
    """Return the error for a package whose files are wrong."""
    return PackageError("source::package_invalid", message, "Get it again, or ask its author to mend it.")
