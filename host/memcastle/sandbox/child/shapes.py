"""Reduce a function's type to a digest, so that a component can be checked before it is called."""

import hashlib
from typing import Any

from wasmtime import component


def shape_of(function: component.FuncType) -> str:
    spelt = [_spell(kind) for _, kind in function.params], _spell(function.result)
    return hashlib.sha256(repr(spelt).encode()).hexdigest()[:16]


def _spell(kind: Any) -> object:
    match kind:
        case component.RecordType():
            return "record", [(name, _spell(field)) for name, field in kind.fields]
        case component.VariantType():
            return "variant", [(name, _spell(payload)) for name, payload in kind.cases]
        case component.EnumType():
            return "enum", kind.names
        case component.TupleType():
            return "tuple", [_spell(element) for element in kind.elements]
        case component.ListType():
            return "list", _spell(kind.element)
        case component.OptionType():
            return "option", _spell(kind.payload)
        case component.ResultType():
            return "result", _spell(kind.ok), _spell(kind.err)
    return type(kind).__name__.lower()
