"""Describe the public Python API, by the paths that a user types.

It looks at live objects, so it does not matter where a name is defined or how a default is spelt.
A description is `{"kind": "attribute"}`, a function with its `signature`, or a class with its `bases`.
"""

import dataclasses
import dis
import inspect
import pkgutil
import re
import tempfile
from importlib import import_module

import memcastle
import memcastle_sdk

_MODULES = [
    "memcastle",
    "memcastle.backends",
    "memcastle.palace.backend",
    "memcastle_conformance",
    "memcastle_conformance.backends",
    "memcastle_sdk",
]
# These have no underscore, but they serve memcastle's own front ends.
_PRIVATE = {f"memcastle.Castle.{name}" for name in ("config", "for_client", "miners.errand", "unattended")}
# Users subclass the suite, and do not call its tests.
_OPAQUE_CLASSES = {"memcastle_conformance.backends.BackendSuite"}
_PROPERTIES_THAT_ARE_NO_GROUP = {"config", "config_error", "mode"}
_PUBLIC_SPECIAL_METHODS = {"__call__", "__enter__", "__exit__", "__iter__"}


def describe(also=()):
    """Describe every public name, and any path in `also` that a public module merely imports."""
    exported = {}
    for module in _public_modules():
        names = set(_own_names(module))
        names.update(name for name in dir(module) if f"{module.__name__}.{name}" in also)
        for name in sorted(names):
            exported[f"{module.__name__}.{name}"] = getattr(module, name)

    public_classes = {value: path for path, value in reversed(exported.items()) if inspect.isclass(value)}
    api = {}
    for path, value in exported.items():
        api.update(describe_object(path, value, public_classes))
    for name, group in _groups():
        api.update(_members(f"memcastle.Castle.{name}", group, public_classes))
    return api


def describe_object(path, value, public_classes=None):
    """Describe a value and, if it is a class, its members. `public_classes` maps classes to their paths."""
    public_classes = public_classes or {}
    if inspect.isfunction(value) or inspect.ismethod(value):
        return {path: {"kind": "function", "signature": _signature(value)}}
    if not inspect.isclass(value):
        return {path: {"kind": "attribute"}}

    description = {"kind": "class", "bases": _public_bases(value, public_classes)}
    if inspect.isabstract(value):
        description["abstract"] = sorted(value.__abstractmethods__)
    if path in _OPAQUE_CLASSES:
        return {path: description}
    if _has_constructor(value):
        description["signature"] = _signature(value)
    return {path: description, **_members(path, value, public_classes)}


def _public_modules():
    in_sdk = [module.name for module in pkgutil.iter_modules(memcastle_sdk.__path__)]
    names = _MODULES + [f"memcastle_sdk.{name}" for name in in_sdk if not name.startswith("_")]
    return [import_module(name) for name in names]


def _own_names(module):
    """Return the names that a module exports or, without an `__all__`, defines."""
    if hasattr(module, "__all__"):
        return module.__all__
    assigned = re.findall(r"(?m)^(\w+)(?::.*)? = ", inspect.getsource(module))
    defined = [name for name, value in vars(module).items() if getattr(value, "__module__", "") == module.__name__]
    return [name for name in assigned + defined if hasattr(module, name) and not name.startswith("_")]


def _groups():
    """Yield the name and the class of each group of methods, such as `castle.drawers`."""
    with tempfile.TemporaryDirectory() as home, memcastle.Castle(environ={"HOME": home}) as castle:
        for name, member in inspect.getmembers(memcastle.Castle):
            is_public_property = inspect.isdatadescriptor(member) and not name.startswith("_")
            if is_public_property and name not in _PROPERTIES_THAT_ARE_NO_GROUP:
                yield name, type(getattr(castle, name))


def _our_ancestry(cls):
    """Return the class and its bases, without those that come with Python."""
    return [base for base in cls.__mro__ if base.__module__ not in ("builtins", "abc", "typing")]


def _public_bases(cls, public_classes):
    bases = []
    for base in cls.__mro__[1:-1]:
        if base in public_classes:
            bases.append(public_classes[base].rpartition(".")[2])
        elif base.__module__ == "builtins":
            bases.append(base.__name__)
    return bases


def _has_constructor(cls):
    if getattr(cls, "_is_protocol", False):
        return False
    return any("__init__" in vars(base) or "__new__" in vars(base) for base in _our_ancestry(cls))


def _members(path, cls, public_classes):
    members = {}
    for name in _member_names(cls):
        is_public = not name.startswith("_") or name in _PUBLIC_SPECIAL_METHODS
        if is_public and f"{path}.{name}" not in _PRIVATE:
            members.update(describe_object(f"{path}.{name}", getattr(cls, name, None), public_classes))
    return members


def _member_names(cls):
    """Return the names of a class's methods and fields, and of the attributes that `__init__` sets."""
    names = set()
    for base in _our_ancestry(cls):
        names.update(vars(base), inspect.get_annotations(base))
        if inspect.isfunction(vars(base).get("__init__")):
            instructions = dis.get_instructions(base.__init__)
            names.update(instruction.argval for instruction in instructions if instruction.opname == "STORE_ATTR")
    return sorted(names)


def _signature(function):
    """Spell a signature without `self` and annotations, and with the values of its defaults."""
    factories = {}
    if dataclasses.is_dataclass(function):
        fields = dataclasses.fields(function)
        factories = {field.name: field.default_factory for field in fields if callable(field.default_factory)}

    parameters = []
    for parameter in inspect.signature(function).parameters.values():
        if parameter.name == "self" or parameter.name.startswith("_"):
            continue
        default = factories[parameter.name]() if parameter.name in factories else parameter.default
        if default is not parameter.empty:
            default = _Source(_spell(default))
        parameters.append(parameter.replace(default=default, annotation=parameter.empty))
    return str(inspect.Signature(parameters))


class _Source(str):
    """Source code, which a signature prints without quotes."""

    def __repr__(self):
        return str(self)


def _spell(value):
    """Spell a default as Python, without the name of any class or function, since that may be private."""
    if dataclasses.is_dataclass(value) or hasattr(value, "_fields"):
        return _spell_record(value)
    if callable(value) or " at 0x" in repr(value):
        return "..."
    if isinstance(value, set | frozenset):
        return f"set({sorted(value)})"
    return repr(value)


def _spell_record(record):
    """Spell the fields that differ from their own defaults, so that a new field changes nothing."""
    changed = []
    for name, parameter in inspect.signature(type(record)).parameters.items():
        if getattr(record, name) != parameter.default:
            changed.append(f"{name}={_spell(getattr(record, name))}")
    return f"record({', '.join(changed)})"
