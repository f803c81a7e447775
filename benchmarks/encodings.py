"""Compare detectors of encodings on the texts in `encoded_texts`. Those that are not installed are left out.

To have them all: `pip install charset-normalizer cchardet chardetng-py`.
"""

import time
from collections import Counter
from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from benchmarks.encoded_texts import samples
from benchmarks.harness import Bench
from memcastle.model.contract import Refusal
from memcastle.sandbox.files.decoding import decode

# By module: its one call that names an encoding, or `None` for binary data.
_LIBRARIES: dict[str, Callable[[Any, bytes], str | None]] = {
    "chardet": lambda module, data: module.detect(data)["encoding"],
    "charset_normalizer": lambda module, data: module.detect(data)["encoding"],
    "cchardet": lambda module, data: module.detect(data)["encoding"],
    "chardetng_py": lambda module, data: module.detect(data, allow_utf8=True),
}


def run(bench: Bench) -> None:
    corpus = list(samples())
    totals = Counter(sample.group for sample in corpus)
    for reader in ["memcastle", *filter(find_spec, _LIBRARIES)]:
        began = time.process_time()
        right = Counter(sample.group for sample in corpus if _read(reader, sample.data) == sample.text)
        print(f"  {reader}: {right.total()} of {totals.total()} right, in {time.process_time() - began:.1f} CPU s")
        for group, total in totals.items():
            print(f"    {group}: {right[group]} of {total}")


def _read(reader: str, data: bytes) -> str | None:
    """Return the text as memcastle or a library reads it, or `None` if that refuses it."""
    try:
        if reader == "memcastle":
            return decode(data)[0]
        encoding = _LIBRARIES[reader](import_module(reader), data)
        return data.decode(encoding, errors="replace").removeprefix("\ufeff") if encoding else None
    except (Refusal, LookupError):  # A library may name an encoding that Python lacks.
        return None
