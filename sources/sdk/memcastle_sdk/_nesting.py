"""Choose a JSON decoder that survives deep nesting.

In WebAssembly, the fast decoder overflows the stack where it would otherwise raise `RecursionError`.
"""

import json
from itertools import accumulate
from json.scanner import py_make_scanner  # type: ignore[attr-defined]

_SAFE_DEPTH = 2_000
# As signed bytes, an opening bracket becomes 1 and a closing one -1, so their running sum is the depth.
_BRACKETS_TO_STEPS = bytes.maketrans(b"[{]}", b"\1\1\xff\xff")
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[{]}"))
_FAST = json.JSONDecoder(strict=False)
_CAREFUL = json.JSONDecoder(strict=False)
_CAREFUL.scan_once = py_make_scanner(_CAREFUL)  # type: ignore[attr-defined]


def decoder_for(text: str) -> json.JSONDecoder:
    """Return the fast decoder, or the pure Python one if the text may be nested too deep for that.

    Brackets inside strings count too, which does no harm: the careful decoder is only slower.
    """
    if len(text) < _SAFE_DEPTH or text.count("[") + text.count("{") < _SAFE_DEPTH:
        return _FAST
    steps = text.encode("ascii", "ignore").translate(_BRACKETS_TO_STEPS, _NOT_BRACKETS)
    # Most brackets close within a few levels. Dropping those pairs first leaves far fewer to add up.
    for _ in range(4):
        steps = steps.replace(b"\1\xff", b"")
    depth = max(accumulate(memoryview(steps).cast("b")), default=0)
    return _FAST if depth < _SAFE_DEPTH else _CAREFUL
