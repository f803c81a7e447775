"""In WebAssembly, the fast JSON decoder overflows the stack where it would raise `RecursionError`."""

import json
from itertools import accumulate
from json.scanner import py_make_scanner  # type: ignore[attr-defined]

_SAFE_DEPTH = 2_000
_STEPS = bytes.maketrans(b"[{]}", b"\1\1\xff\xff")
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[{]}"))
_FAST, _CAREFUL = json.JSONDecoder(strict=False), json.JSONDecoder(strict=False)
_CAREFUL.scan_once = py_make_scanner(_CAREFUL)  # type: ignore[attr-defined]


def decoder_for(text: str) -> json.JSONDecoder:
    """Brackets inside strings count too: the careful decoder is only slower."""
    if len(text) < _SAFE_DEPTH or text.count("[") + text.count("{") < _SAFE_DEPTH:
        return _FAST
    steps = text.encode("ascii", "ignore").translate(_STEPS, _NOT_BRACKETS)
    for _ in range(4):
        steps = steps.replace(b"\1\xff", b"")
    return _FAST if max(accumulate(memoryview(steps).cast("b")), default=0) < _SAFE_DEPTH else _CAREFUL
