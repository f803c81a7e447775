"""Make wasmtime's Python bindings convert values several times as fast.

For every value that crosses, they ask the C library again what its type looks like, and for every
string they create a new ctypes array class. Types never change, so the answers can be kept. This
changes the bindings for the whole process, which is why it happens only in the child.
"""

import ctypes
from collections.abc import Callable
from functools import cached_property
from typing import Any

from wasmtime import _ffi, component

_PROPERTIES = [
    (component.RecordType, "fields"),
    (component.ListType, "element"),
    (component.TupleType, "elements"),
    (component.OptionType, "payload"),
    (component.VariantType, "cases"),
    (component.ResultType, "ok"),
    (component.ResultType, "err"),
]
_METHODS = [
    (component.ListType, "_is_bytes"),
    (component.OptionType, "_tagged"),
    (component.VariantType, "_tagged"),
    (component.ResultType, "_tagged"),
]


def tune_bindings() -> None:
    for owner, name in _PROPERTIES:
        cached = cached_property(getattr(owner, name).fget)
        cached.__set_name__(owner, name)
        setattr(owner, name, cached)
    for owner, name in _METHODS:
        setattr(owner, name, _remembering(getattr(owner, name), name))
    _ffi.to_str = _to_str
    _ffi.bytes_to_capi = _to_vector


def _remembering(method: Callable[[Any], bool], name: str) -> Callable[[Any], bool]:
    def first_call(self: Any) -> bool:
        answer = method(self)
        setattr(self, name, lambda: answer)
        return answer

    return first_call


def _to_str(vec: Any) -> str:
    return ctypes.string_at(vec.data, vec.size).decode()


def _to_vector(s: bytes | bytearray) -> Any:
    vector = _ffi.wasm_byte_vec_t()
    _ffi.wasm_byte_vec_new_uninitialized(ctypes.byref(vector), len(s))
    ctypes.memmove(vector.data, bytes(s), len(s))
    return vector
