"""One instance of a component, made when it is first called."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import wasmtime
from wasmtime.component import Component, Instance, Linker

from memcastle.model import contract
from memcastle.model.errors import SourceFailed
from memcastle.model.limits import MIB
from memcastle.sandbox.child import wire
from memcastle.sandbox.child.calls import Export
from memcastle.sandbox.child.imports import Imports
from memcastle.sandbox.child.shapes import EXPORT_SHAPES, shape_of
from memcastle.sandbox.grants import Budget, Code

_MINER = wire.PACKAGE.format("miner")
_LOADER = "memcastle:python/loader"
_MEMORIES = 2
_TABLE_ELEMENTS = 1_000_000
_TABLES = 16
_INSTANCES = 500


class Trapped(SourceFailed):
    """The instance cannot be called again."""

    def __reduce__(self) -> Any:
        return SourceFailed, (self.code, self.message, self.help)


class Guest:
    def __init__(
        self,
        engine: wasmtime.Engine,
        component: Component,
        code: Code,
        budget: Budget,
        imports: Imports,
        folders: Sequence[str],
        env: Mapping[str, str],
    ) -> None:
        self._component, self._code, self._budget = component, code, budget
        wasi = wasmtime.WasiConfig()
        wasi.env = list(env.items())
        wasi.stdout_custom = wasi.stderr_custom = imports.log.output
        for folder in folders:
            try:
                wasi.preopen_dir(folder, folder, fs_mutable=False)
            except wasmtime.WasmtimeError:
                imports.log.write("debug", f"{folder} cannot be opened")
        self._store = wasmtime.Store(engine)
        self._store.set_wasi(wasi)
        self._store.set_limits(budget.memory_mib * MIB, _TABLE_ELEMENTS, _INSTANCES, _TABLES, _MEMORIES)
        self._linker = Linker(engine)
        self._linker.add_wasip2()
        self._imports = imports.link(self._linker)
        self._exports: dict[str, Export] = {}

    def close(self) -> None:
        self._store.close()

    def probe(self) -> None:
        self._check_exports(self._instance)

    def _check_exports(self, instance: Instance) -> None:
        for name, expected in EXPORT_SHAPES.items():
            if shape_of(self._function(instance, _MINER, name).type) != expected:
                raise _misfit(f"its `{name}` has other types")

    def identify(self, request: contract.Request) -> contract.Identity:
        return contract.Identity._make(self._export("identify", wire.write_request(request)))

    def acquire(self, request: contract.PageRequest) -> contract.Page:
        return wire.read_page(self._export("acquire", wire.write_page_request(request)))

    def normalize(self, batch: Sequence[contract.RawDocument]) -> list[contract.Document | contract.Skip]:
        return [*map(wire.read_normalized, self._one_each("normalize", batch))]

    def chunk(self, batch: Sequence[contract.Uncut], max_chars: int) -> list[list[int] | None]:
        return self._one_each("chunk", batch, max_chars)

    def _one_each(self, export: str, batch: Sequence[Any], *arguments: Any) -> list[Any]:
        answers: list[Any] = self._export(export, batch, *arguments) if batch else []
        if len(answers) != len(batch):
            raise contract.SourceError("failed", f"`{export}` gave {len(answers)} answers for {len(batch)} documents")
        return answers

    def _export(self, name: str, *arguments: Any) -> Any:
        return wire.read_result(self._call(self._instance, _MINER, name, *arguments))

    @cached_property
    def _instance(self) -> Instance:
        try:
            instance = self._linker.instantiate(self._store, self._component)
        except wasmtime.WasmtimeError as error:
            if "memory minimum size" in str(error):
                raise contract.SourceError("failed", "out of memory") from None
            raise _misfit(" ".join(str(error).split())) from None
        if (files := self._code.python) is None:
            self._check_exports(instance)
        elif fault := self._call(instance, _LOADER, "load", list(files.items())):
            raise contract.SourceError("failed", fault)
        return instance

    def _function(self, instance: Instance, interface: str, name: str) -> Export:
        if name not in self._exports:
            parent = self._component.get_export_index(interface)
            index = parent and self._component.get_export_index(name, instance=parent)
            if not (function := index and instance.get_func(self._store, index)):
                raise _misfit(f"it does not export `{name}` of {interface}")
            self._exports[name] = Export(self._store, function)
        return self._exports[name]

    def _call(self, instance: Instance, interface: str, name: str, *arguments: Any) -> Any:
        function = self._function(instance, interface, name)
        try:
            return function(*arguments)
        except (AttributeError, TypeError, ValueError):
            raise _misfit("it calls an import with other types") from None
        except (wasmtime.WasmtimeError, MemoryError) as error:
            cause = str(error).strip().rpartition("\n")[2].strip()
            raise Trapped(
                "source::failed",
                f"the source crashed in `{name}`: {cause or 'out of memory'}",
                f"If it needs more than {self._budget.memory_mib} MiB, raise "
                "`mining.source_memory_mib`. Otherwise, tell its author.",
            ) from None


def _misfit(cause: str) -> SourceFailed:
    return SourceFailed(
        "source::incompatible",
        f"the component does not fit the contract: {cause}",
        "The source's author must build it against memcastle:mining@1.0.0.",
    )
