"""Call a component's exports and serve its imports, with the conversions of `values.py`.

This is all that uses the private parts of wasmtime's bindings.
"""

from collections.abc import Callable
from ctypes import CFUNCTYPE, POINTER, addressof, byref, c_void_p, cast
from typing import Any

from wasmtime import Store, _ffi
from wasmtime.component import Func, FuncType, LinkerInstance
from wasmtime.component._enter import catch_exceptions, enter_wasm

from memcastle.sandbox.child.shapes import IMPORT_SHAPES, shape_of
from memcastle.sandbox.child.values import Arena, Writer, read_values, write_each, writer_for

_VALUES = POINTER(_ffi.wasmtime_component_val_t)
_NO_FINALIZER = cast(None, CFUNCTYPE(None, c_void_p))  # type: ignore[arg-type]


class Export:
    """A function that returns one value."""

    def __init__(self, store: Store, function: Func) -> None:
        self.type = function.type(store)
        self._store, self._function = store, function
        self._writers: list[Writer] | None = None

    def __call__(self, *arguments: Any) -> Any:
        self._writers = self._writers or [writer_for(kind) for _, kind in self.type.params]
        arena, result = Arena(), _ffi.wasmtime_component_val_t()
        written = cast(arena.put(b"".join(write_each(arena, self._writers, arguments))), _VALUES)
        function, context = byref(self._function._func), self._store._context()
        enter_wasm(lambda: _ffi.wasmtime_component_func_call(function, context, written, len(arguments), result, 1))
        try:
            return read_values(addressof(result), 1)[0]
        finally:
            _ffi.wasmtime_component_val_delete(result)
            self._function.post_return(self._store)


class Import:
    """Keep it for as long as its component may run. What `serve` raises comes out of the export that was called."""

    def __init__(self, interface: LinkerInstance, name: str, serve: Callable[..., Any]) -> None:
        self._name, self._serve, self._is_checked = name, serve, False
        self._writer: Writer | None = None
        self._callback = _ffi.wasmtime_component_func_callback_t(self._called)
        add = _ffi.wasmtime_component_linker_instance_add_func
        enter_wasm(lambda: add(interface.ptr(), name.encode(), len(name), self._callback, None, _NO_FINALIZER))

    def _called(self, _: Any, context: Any, kind: Any, arguments: Any, count: int, result: Any, results: int) -> Any:
        def run(store: Any) -> None:
            if not self._is_checked:
                with FuncType._from_ptr(kind, owner=store) as declared:
                    self._check(declared)
            answer = self._serve(*read_values(cast(arguments, c_void_p).value or 0, count))
            if self._writer:
                written = self._writer(arena := Arena(), answer)
                _ffi.wasmtime_component_val_clone(cast(arena.put(written), _VALUES), result)  # wasmtime frees that.

        return catch_exceptions(context, run)

    def _check(self, declared: FuncType) -> None:
        """wasmtime links a function by its name alone, and values are converted by position."""
        if shape_of(declared) != IMPORT_SHAPES[self._name]:
            raise TypeError(self._name)
        self._writer = None if declared.result is None else writer_for(declared.result)
        self._is_checked = True
