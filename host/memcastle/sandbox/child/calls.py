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
    """A function of a component that returns one value. Call it with Python values."""

    def __init__(self, store: Store, function: Func) -> None:
        self.type = function.type(store)
        self._store = store
        self._function = function
        # Made at the first call, since `type` must be checked against the contract before that.
        self._writers: list[Writer] | None = None

    def __call__(self, *arguments: Any) -> Any:
        if not self._writers:
            self._writers = [writer_for(kind) for _, kind in self.type.params]
        arena = Arena()
        packed = b"".join(write_each(arena, self._writers, arguments))
        written = cast(arena.put(packed), _VALUES)
        result = _ffi.wasmtime_component_val_t()
        function = byref(self._function._func)
        context = self._store._context()
        enter_wasm(lambda: _ffi.wasmtime_component_func_call(function, context, written, len(arguments), result, 1))
        try:
            return read_values(addressof(result), 1)[0]
        finally:
            _ffi.wasmtime_component_val_delete(result)
            self._function.post_return(self._store)


class Import:
    """A host function that is linked into `interface` under `name`.

    Keep it for as long as its component may run, since wasmtime holds only a pointer to its callback. What `serve`
    raises comes out of the export that was called.
    """

    def __init__(self, interface: LinkerInstance, name: str, serve: Callable[..., Any]) -> None:
        self._name = name
        self._serve = serve
        self._is_checked = False
        self._writer: Writer | None = None
        self._callback = _ffi.wasmtime_component_func_callback_t(self._called)
        add = _ffi.wasmtime_component_linker_instance_add_func
        enter_wasm(lambda: add(interface.ptr(), name.encode(), len(name), self._callback, None, _NO_FINALIZER))

    def _called(self, _: Any, context: Any, kind: Any, arguments: Any, count: int, result: Any, results: int) -> Any:
        """Serve one call from the guest. The parameters are those of `wasmtime_component_func_callback_t`."""

        def run(store: Any) -> None:
            if not self._is_checked:
                with FuncType._from_ptr(kind, owner=store) as declared:
                    self._check(declared)
            address = cast(arguments, c_void_p).value or 0
            answer = self._serve(*read_values(address, count))
            if self._writer:
                arena = Arena()
                packed = self._writer(arena, answer)
                written = cast(arena.put(packed), _VALUES)
                # wasmtime frees the result, so it gets a copy in memory of its own.
                _ffi.wasmtime_component_val_clone(written, result)

        return catch_exceptions(context, run)

    def _check(self, declared: FuncType) -> None:
        """Raise `TypeError` unless the component declared this import with the contract's types.

        wasmtime links a function by its name alone, and values are converted by position.
        """
        if shape_of(declared) != IMPORT_SHAPES[self._name]:
            raise TypeError(self._name)
        self._writer = None if declared.result is None else writer_for(declared.result)
        self._is_checked = True
