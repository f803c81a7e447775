"""Components written in WebAssembly's text format."""

import hashlib

from wasmtime import wat2wasm

from memcastle.sandbox.grants import Code


def code_of(folder, wat, python=None):
    (folder / "source.wasm").write_bytes(data := wat2wasm(wat))
    return Code(folder / "source.wasm", hashlib.sha256(data).hexdigest(), python)
