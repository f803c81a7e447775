"""Find the prebuilt component that runs Python sources."""

import json
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path

from memcastle.model.errors import StoreFailed
from memcastle.sandbox.grants import Code


def python_code(files: Mapping[str, str]) -> Code:
    """Return the code of a Python source: the shared runtime, with `files` to load into it."""
    sdk = find_spec("memcastle_sdk")  # The SDK is slow to import.
    assert sdk and sdk.origin
    folder = Path(sdk.origin).parent / "_runtime"
    try:
        stamp = json.loads((folder / "runtime.wasm.json").read_bytes())
    except (OSError, ValueError):
        raise StoreFailed(
            "source::runtime_missing",
            "this installation has no Python runtime component",
            "Install memcastle again. In a checkout, run `make install`.",
        ) from None
    return Code(folder / "runtime.wasm", stamp["sha256"], files)
