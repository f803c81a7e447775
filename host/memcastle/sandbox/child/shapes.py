"""Reduce a function's type to a digest, so that a component can be checked before it is called."""

import hashlib
from typing import Any

from wasmtime import component

# What `shape_of` gives for each function in `wit/`. Those of 1.0.0 are the same in 1.1.0.
EXPORT_SHAPES = {
    "identify": "228b30f8675e67b1",
    "acquire": "1468858fb93b0576",
    "normalize": "4bd6063716aff992",
    "chunk": "be29c3cd7bc46745",
}
IMPORT_SHAPES = {
    "list-folder": "14f849ee675c7e3c",
    "compare-folder": "1caf03c7153373b9",
    "read-texts": "9b76c5edd41883ff",
    "read-span": "ce5089f385613973",
    "read-trimmed": "7dd2fdf1ae7ae684",
    "read-line": "aaf26ab15de52c75",
    "read-bytes": "527d8e21b91b0796",
    "hash-span": "9bda58b03efc4362",
    "list-members": "6e4fb2657a846433",
    "open-database": "a1c4919ab68515af",
    "close-database": "7c596c69400fd79e",
    "start-query": "d04fb7c08dc16ed2",
    "next-rows": "17e7c32ed1d73282",
    "close-query": "7c596c69400fd79e",
    "lookup": "ea399b4916df7275",
    "scan": "0229d3071e27e259",
    "positions": "ea399b4916df7275",
    "send": "b8d72d4cf1d1020b",
    "send-bytes": "b8d72d4cf1d1020b",
    "get-endpoint": "747c0567a05e5fe0",
    "describe-repository": "74bbbec550754bde",
    "list-commits": "f341f1bce89e4f2f",
    "read-commits": "98d558f9032afa32",
    "list-tree": "f1092f00ea7aa5d3",
    "read-blobs": "db56ff48a55bd5c7",
    "run": "d506fc7972571217",
    "write": "08477d771f5384cf",
    "progress": "027d1717a15c8c6e",
}


def shape_of(function: component.FuncType) -> str:
    """Return a digest of a function's parameter types and result type."""
    parameters = [_spell(kind) for _, kind in function.params]
    signature = (parameters, _spell(function.result))
    return hashlib.sha256(repr(signature).encode()).hexdigest()[:16]


def _spell(kind: Any) -> object:
    """Return a type as plain tuples, lists and names. Their `repr` is hashed, so it must not change."""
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
