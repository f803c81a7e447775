"""Real text to mine, from what every machine with Python has: its standard library's source."""

import itertools
import sysconfig
from collections.abc import Iterator
from pathlib import Path

SAMPLES = Path(__file__).parents[2] / "shared" / "samples"
"""Recorded transcripts and exports, which are not part of this repository."""

_LIBRARY = Path(sysconfig.get_path("stdlib"))


def library_texts() -> Iterator[str]:
    return map(_read, itertools.cycle(_library_paths()))


def copy_library(folder: Path) -> Path:
    """Copy the library's files as they are, with their names, folders and uneven sizes. They come to about 30 MB."""
    if folder.exists():
        return folder
    for path in _library_paths():
        copy = folder / path.relative_to(_LIBRARY)
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_text(_read(path), encoding="utf-8")
    return folder


def _library_paths() -> list[Path]:
    return sorted(path for path in _LIBRARY.rglob("*.py") if "site-packages" not in path.parts)


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace")


def write_corpus(folder: Path, files: int, megabytes: float) -> Path:
    """Files of equal size, cut from the library at line ends."""
    if folder.exists():
        return folder
    size, texts, pending = int(megabytes * 1e6 / files), library_texts(), ""
    for number in range(files):
        while (end := pending.find("\n", size) + 1) == 0:
            pending += next(texts)
        path = folder / f"part{number // 100}" / f"file{number}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(pending[:end], encoding="utf-8")
        pending = pending[end:]
    return folder
