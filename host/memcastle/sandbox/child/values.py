"""Convert between Python's values and those of wasmtime's C API, `wasmtime_component_val_t`.

wasmtime's own bindings do this with dozens of ctypes calls for each value, which cost more than all the work of most
sources. Here whole arrays are packed and unpacked at once.

A record is a tuple of its fields, without the last, which is always `extra`. An option is its value or `None`, an enum
is its name, and a variant or a result is a `Case`.
"""

from collections.abc import Callable, Iterable
from ctypes import c_void_p, cast, string_at
from itertools import starmap
from struct import Struct
from typing import Any, NamedTuple

from wasmtime import component

# A value is its kind and a union of up to three words. A record's field has its name's length and address before that.
VALUE, _FIELD, _NAME = Struct("=B7x3Q"), Struct("=16xB7x3Q"), Struct("=2Q")
_BOOL, _U16, _S32, _U32, _U64 = 0, 4, 5, 6, 8
_STRING, _LIST, _RECORD, _TUPLE, _VARIANT, _ENUM, _OPTION, _RESULT = range(12, 20)
_MASKS = {_U16: (1 << 16) - 1, _U32: (1 << 32) - 1, _U64: (1 << 64) - 1}
_NUMBERS = {component.Bool: _BOOL, component.U16: _U16, component.S32: _S32, component.U32: _U32, component.U64: _U64}


class Case(NamedTuple):
    name: str
    value: Any


class Arena(list[bytes]):
    """Keeps alive what written values point to. wasmtime copies from it, and frees none of it."""

    def put(self, data: bytes) -> int:
        self.append(data)
        return cast(data, c_void_p).value or 0  # type: ignore[arg-type]


Writer = Callable[[Arena, Any], bytes]


def read_values(address: int, count: int) -> list[Any]:
    return [*starmap(_read, VALUE.iter_unpack(string_at(address, count * VALUE.size)))] if count else []


def _read(kind: int, first: int, second: int, third: int) -> Any:
    """The bytes of the union that its member does not use are arbitrary."""
    if kind in (_STRING, _ENUM):
        return string_at(second, first).decode() if first else ""
    if kind == _OPTION:
        return _boxed(first)
    if kind in (_LIST, _TUPLE):
        return read_values(second, first)
    if kind == _RECORD:
        return (*starmap(_read, _FIELD.iter_unpack(string_at(second, max(first - 1, 0) * _FIELD.size))),)
    if kind in _MASKS:
        return first & _MASKS[kind]
    if kind == _BOOL:
        return bool(first & 0xFF)
    if kind == _VARIANT:
        return Case(string_at(second, first).decode(), _boxed(third))
    if kind == _RESULT:
        return Case("ok" if first & 0xFF else "err", _boxed(second))
    raise TypeError("the contract gives the host no such value")


def _boxed(address: int) -> Any:
    return _read(*VALUE.unpack(string_at(address, VALUE.size))) if address else None


def writer_for(kind: Any) -> Writer:
    """For one of the bindings' types, which must have been checked against the contract."""
    match kind:
        case component.String() | component.EnumType():
            tag = _STRING if isinstance(kind, component.String) else _ENUM
            return lambda arena, text: VALUE.pack(tag, len(data := text.encode()), arena.put(data), 0)
        case component.OptionType():
            some = writer_for(kind.payload)
            return lambda arena, value: VALUE.pack(_OPTION, 0 if value is None else arena.put(some(arena, value)), 0, 0)
        case component.ResultType():
            arms = {"ok": writer_for(kind.ok), "err": writer_for(kind.err)}
            return lambda arena, case: VALUE.pack(
                _RESULT, case.name == "ok", arena.put(arms[case.name](arena, case.value)), 0
            )
        case component.ListType():
            element = writer_for(kind.element)
            return lambda arena, items: _array(arena, _LIST, [element(arena, item) for item in items])
        case component.TupleType():
            elements = [*map(writer_for, kind.elements)]
            return lambda arena, items: _array(arena, _TUPLE, write_each(arena, elements, items))
        case component.RecordType():
            return _record_writer(kind)
    if (tag := _NUMBERS.get(type(kind), -1)) < 0:
        raise TypeError("the contract takes no such value from the host")
    return lambda arena, number: VALUE.pack(tag, number & _MASKS[_U64], 0, 0)


def write_each(arena: Arena, writers: Iterable[Writer], values: Iterable[Any]) -> list[bytes]:
    return [write(arena, value) for write, value in zip(writers, values, strict=True)]


def _record_writer(kind: component.RecordType) -> Writer:
    fields, spellings = kind.fields, Arena()
    names = [_NAME.pack(len(name), spellings.put(name.encode())) for name, _ in fields]
    writers = [writer_for(field) for _, field in fields]

    def write(arena: Arena, values: Iterable[Any], _alive: Arena = spellings) -> bytes:
        return _array(arena, _RECORD, [*map(bytes.__add__, names, write_each(arena, writers, (*values, "")))])

    return write


def _array(arena: Arena, kind: int, items: list[bytes]) -> bytes:
    return VALUE.pack(kind, len(items), arena.put(b"".join(items)), 0)
