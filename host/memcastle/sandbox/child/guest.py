"""One instance of a component, made when it is first called."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import wasmtime
from wasmtime.component import Component, Instance, Linker

from memcastle.model import contract
from memcastle.model.errors import SourceFailed
from memcastle.model.limits import MIB
from memcastle.sandbox import address_space
from memcastle.sandbox.child import wire
from memcastle.sandbox.child.calls import Export
from memcastle.sandbox.child.imports import Imports
from memcastle.sandbox.child.shapes import EXPORT_SHAPES, shape_of
from memcastle.sandbox.child.wall_clock import stop_wall_clock
from memcastle.sandbox.grants import Budget, Code

_MINER = wire.PACKAGE.format("miner")
_LOADER = "memcastle:python/loader"
_MAX_MEMORIES = 2
_MAX_TABLE_ELEMENTS = 1_000_000
_MAX_TABLES = 16
_MAX_INSTANCES = 500


class Trapped(SourceFailed):
    """The guest crashed, and its instance cannot be called again."""

    def __reduce__(self) -> Any:
        # The parent gets a plain `SourceFailed`: unpickling this class would make it import wasmtime.
        return SourceFailed, (self.code, self.message, self.help)


class Guest:
    """One instance of a component, which sees only `imports`, the read-only `folders` and `env`.

    Its methods call the contract's exports, and take and return the host's own types. With `now`, its wall clock
    stands at that time.
    """

    def __init__(
        self,
        engine: wasmtime.Engine,
        component: Component,
        code: Code,
        budget: Budget,
        imports: Imports,
        folders: Sequence[str],
        env: Mapping[str, str],
        now: int | None = None,
    ) -> None:
        self._component = component
        self._is_of_1_0 = wire.MINER_1_0 in component.type.exports(engine)
        self._read_normalized = wire.read_normalized_1_0 if self._is_of_1_0 else wire.read_normalized
        self._code = code
        self._budget = budget
        wasi = wasmtime.WasiConfig()
        wasi.env = list(env.items())
        wasi.stdout_custom = imports.log.output
        wasi.stderr_custom = imports.log.output
        for folder in folders:
            try:
                wasi.preopen_dir(folder, folder, fs_mutable=False)
            except wasmtime.WasmtimeError:
                imports.log.write("debug", f"{folder} cannot be opened")
        self._store = wasmtime.Store(engine)
        self._store.set_wasi(wasi)
        self._store.set_limits(
            memory_size=budget.memory_mib * MIB,
            table_elements=_MAX_TABLE_ELEMENTS,
            instances=_MAX_INSTANCES,
            tables=_MAX_TABLES,
            memories=_MAX_MEMORIES,
        )
        self._linker = Linker(engine)
        self._linker.add_wasip2()
        if now is not None:
            stop_wall_clock(self._linker, component.type.imports(engine), now)
        self._imports = imports.link(self._linker)  # Never read, but their callbacks must stay alive.
        self._exports: dict[str, Export] = {}

    def close(self) -> None:
        self._store.close()

    def probe(self) -> None:
        """Raise unless the component can be instantiated and its exports have the contract's types."""
        self._check_exports(self._instance)

    def _check_exports(self, instance: Instance) -> None:
        for name, expected in EXPORT_SHAPES.items():
            if shape_of(self._function(instance, _MINER, name).type) != expected:
                raise _incompatible(f"its `{name}` has other types")

    def identify(self, request: contract.Request) -> contract.Identity:
        """Ask the source what `request` names."""
        *fields, _extra = self._export("identify", wire.write_request(request))
        return contract.Identity._make(fields)

    def acquire(self, request: contract.PageRequest) -> contract.Page:
        """Ask the source for a page of raw documents."""
        if self._is_of_1_0:
            fields = wire.write_page_request(request._replace(task_bytes=None))
            return wire.read_page_1_0(self._export("acquire", fields))
        page = wire.read_page(self._export("acquire", wire.write_page_request(request)))
        if page.tasks and request.task_bytes is None:
            raise contract.SourceError("failed", "it returned tasks, which this call did not allow")
        return page

    def normalize(self, batch: Sequence[contract.RawDocument]) -> list[contract.Document | contract.Skip]:
        """Turn each raw document into a document or a skip."""
        return [self._read_normalized(answer) for answer in self._export_batch("normalize", batch)]

    def chunk(self, batch: Sequence[contract.Uncut], max_chars: int) -> list[list[int] | None]:
        """Return the source's own cuts for each text, or `None` where it has none."""
        if not batch or not self._has_chunk:
            return [None] * len(batch)
        return self._export_batch("chunk", batch, max_chars)

    @cached_property
    def _has_chunk(self) -> bool:
        """Whether the source may have cuts of its own. Only the shared runtime can say that it has none."""
        return self._code.python is None or bool(self._call(self._instance, _LOADER, "has-chunk"))

    def _export_batch(self, export: str, batch: Sequence[Any], *arguments: Any) -> list[Any]:
        """Call an export that must give one answer for each document of `batch`."""
        answers: list[Any] = self._export(export, batch, *arguments) if batch else []
        if len(answers) != len(batch):
            raise contract.SourceError("failed", f"`{export}` gave {len(answers)} answers for {len(batch)} documents")
        return answers

    def _export(self, name: str, *arguments: Any) -> Any:
        """Call an export of the contract, and return its value or raise its `SourceError`."""
        try:
            return wire.read_result(self._call(self._instance, _MINER, name, *arguments))
        except contract.SourceError as error:
            if error.message == "out of memory" and address_space.is_too_tight_for(self._budget.memory_mib):
                raise address_space.no_memory(f"the source ran out of memory in `{name}`") from None
            raise

    @cached_property
    def _instance(self) -> Instance:
        """The instance, which is made at first use. The Python runtime is handed the source's files here."""
        try:
            instance = self._linker.instantiate(self._store, self._component)
        except wasmtime.WasmtimeError as error:
            if address_space.is_refused_memory(error):
                raise address_space.no_memory("the sandbox cannot start") from None
            if "memory minimum size" in str(error):
                raise contract.SourceError("failed", "out of memory") from None
            raise _incompatible(" ".join(str(error).split())) from None
        python_files = self._code.python
        if python_files is None:
            self._check_exports(instance)
        else:
            problem = self._call(instance, _LOADER, "load", list(python_files.items()))
            if problem:
                raise contract.SourceError("failed", problem)
        return instance

    def _function(self, instance: Instance, interface: str, name: str) -> Export:
        """Return the exported function `name`, which is looked up only once."""
        if name not in self._exports:
            parent = self._component.get_export_index(interface)
            index = self._component.get_export_index(name, instance=parent) if parent else None
            function = instance.get_func(self._store, index) if index else None
            if not function:
                raise _incompatible(f"it does not export `{name}` of {interface}")
            self._exports[name] = Export(self._store, function)
        return self._exports[name]

    def _call(self, instance: Instance, interface: str, name: str, *arguments: Any) -> Any:
        """Call an exported function, and raise `Trapped` if the guest crashes."""
        function = self._function(instance, interface, name)
        try:
            return function(*arguments)
        except (AttributeError, TypeError, ValueError):
            raise _incompatible("it calls an import with other types") from None
        except (wasmtime.WasmtimeError, MemoryError) as error:
            # wasmtime names the cause on the last line, after a backtrace.
            cause = str(error).strip().rpartition("\n")[2].strip()
            raise Trapped(
                "source::failed",
                f"the source crashed in `{name}`: {cause or 'out of memory'}",
                f"If it needs more than {self._budget.memory_mib} MiB, raise "
                "`mining.source_memory_mib`. Otherwise, tell its author.",
            ) from None


def _incompatible(cause: str) -> SourceFailed:
    return SourceFailed(
        "source::incompatible",
        f"the component does not fit the contract: {cause}",
        "The source's author must build it against memcastle:mining@1.1.0 or 1.0.0.",
    )
