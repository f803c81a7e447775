"""Import a source from files that the host hands over as text, and describe its exceptions."""

import importlib
import inspect
import linecache
import sys
import tomllib
import traceback
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.machinery import ModuleSpec
from types import ModuleType

from memcastle_sdk.source import Source

_MANIFEST = "memcastle-source.toml"
_IMPORT_ROOTS = ("", "vendor/")
_FRAMES_SHOWN = 6


@dataclass(frozen=True)
class Loaded:
    """A source that is ready to run, with the name and the options that its manifest declares."""

    source: Source
    name: str
    options: frozenset[str]


class _Importer:
    """An import hook, both finder and loader, for modules that are held as text by path."""

    def __init__(self, files: Mapping[str, str]) -> None:
        self._files = files

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        for root in _IMPORT_ROOTS:
            stem = root + name.replace(".", "/")
            for origin, is_package in ((f"{stem}/__init__.py", True), (f"{stem}.py", False)):
                if origin in self._files:
                    return ModuleSpec(name, self, origin=origin, is_package=is_package)  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__ and module.__spec__.origin
        path = module.__spec__.origin
        module.__file__ = path
        text = self._files[path]
        # There is no such file on disk, so a traceback can show its lines only from this cache.
        linecache.cache[path] = (len(text), None, text.splitlines(keepends=True), path)
        exec(compile(text, path, "exec"), module.__dict__)


def load(files: Mapping[str, str]) -> Loaded:
    """Import `source.py` from these files, and instantiate its one subclass of `Source`."""
    manifest = tomllib.loads(files[_MANIFEST])
    sys.meta_path.insert(0, _Importer(files))
    module = importlib.import_module("source")
    classes = [
        value
        for value in vars(module).values()
        if inspect.isclass(value) and issubclass(value, Source) and value.__module__ == "source"
    ]
    if len(classes) != 1:
        raise TypeError(f"source.py must define one subclass of Source, not {len(classes)}")
    return Loaded(source=classes[0](), name=manifest["source"]["name"], options=frozenset(manifest.get("options", ())))


def describe(error: BaseException) -> str:
    """Describe an exception, followed by the author's own lines that led to it, innermost first."""
    if isinstance(error, MemoryError):
        return "out of memory"
    summary = f"{type(error).__name__}: {error}"
    # The author's files have relative paths; the SDK's and the library's do not.
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename[0] not in "/<"]
    lines = [f"  at {frame.filename}:{frame.lineno} in {frame.name}: {frame.line}" for frame in reversed(frames)]
    return "\n".join([summary, *lines[:_FRAMES_SHOWN]])
