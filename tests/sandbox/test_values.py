"""The host packs wasmtime's values itself, so its idea of their layout must be that of the bindings."""

import ctypes

import pytest
from wasmtime import _ffi

from memcastle.sandbox.child import values


def test_the_sizes_are_wasmtimes():
    assert values.VALUE.size == ctypes.sizeof(_ffi.wasmtime_component_val_t)
    assert values._FIELD.size == ctypes.sizeof(_ffi.wasmtime_component_valrecord_entry_t)


@pytest.mark.parametrize(
    "kind",
    ["BOOL", "U16", "S32", "U32", "U64", "STRING", "LIST", "RECORD", "TUPLE", "VARIANT", "ENUM", "OPTION", "RESULT"],
)
def test_the_kinds_are_wasmtimes(kind):
    assert getattr(values, f"_{kind}") == getattr(_ffi, f"WASMTIME_COMPONENT_{kind}").value
