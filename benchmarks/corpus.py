"""Real text to mine, from what every machine with Python has: its standard library's source."""

import itertools
import sysconfig
from collections.abc import Iterator
from pathlib import Path


def library_texts() -> Iterator[str]:
    root = Path(sysconfig.get_path("stdlib"))
    paths = sorted(path for path in root.rglob("*.py") if "site-packages" not in path.parts)
    return (path.read_text(encoding="utf-8", errors="replace") for path in itertools.cycle(paths))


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
