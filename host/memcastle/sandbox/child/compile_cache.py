"""Compile a component once per machine.

Compiled code is native code, and loading it is as good as running it. So it is only ever made here,
from bytes whose digest was checked, and only ever read from a folder that nobody else can write.
"""

import hashlib
import os
import platform
import stat
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

import wasmtime
from wasmtime.component import Component

from memcastle.model.errors import SourceFailed, StoreFailed
from memcastle.model.limits import KIB, MIB
from memcastle.private_files import coded_os_errors, locked, make_folder, replace_file
from memcastle.sandbox import address_space
from memcastle.sandbox.grants import Code

# The parent kills a guest that overruns, so the code needs no checks of its own for that.
_SETTINGS = {
    "cranelift_opt_level": "speed",
    "wasm_threads": False,
    "wasm_memory64": False,
    # Enough for Python code to reach its own limit first, and raise an error that it can catch.
    "max_wasm_stack": 2 << 20,
}
# wasmtime reserves all 4 GiB that a guest can address, which spares the code a check at each access. Under
# `ulimit -v` there is no room for that, so the code makes those checks, and a memory moves when it outgrows its place.
_TIGHT_SETTINGS = {
    "memory_reservation": 64 * MIB,
    "memory_reservation_for_growth": 64 * MIB,
    "memory_guard_size": 64 * KIB,
    "memory_may_move": True,
}
_KEPT_ENTRIES = 16


def load_component(code: Code, cache: Path, notice: Callable[[str], None]) -> tuple[wasmtime.Engine, Component]:
    """Return an engine and the compiled component, which comes from `cache` if it is there.

    If the cache cannot be used, `notice` is told and the component is compiled all the same.
    """
    settings = _SETTINGS | _TIGHT_SETTINGS if address_space.tight_limit() else _SETTINGS
    config = wasmtime.Config()
    for name, value in settings.items():
        setattr(config, name, value)
    config.parallel_compilation = address_space.has_room_for_threads()  # The code is the same either way.
    engine = wasmtime.Engine(config)
    entry = cache / f"{_key(code, settings)}.cwasm"
    component = None
    try:
        _check_folder(cache)
        component = _cached(engine, entry)
        if component is None:
            with locked(cache / "lock"):
                # Another process may have compiled it while this one waited for the lock.
                component = _cached(engine, entry)
                if component is None:
                    component = _compile(engine, code, notice)
                    replace_file(entry, component.serialize())
                    _prune(cache)
    except StoreFailed as error:
        notice(f"Compiled code cannot be kept, so every run will compile again: {error.message}")
    if component is None:
        component = _compile(engine, code, notice)
    return engine, component


def _check_folder(cache: Path) -> None:
    """Make the cache's folder if it is missing, and raise unless only this user can write to it."""
    with coded_os_errors(cache):
        make_folder(cache)
        status = cache.stat()
        if status.st_uid != os.getuid() or status.st_mode & (stat.S_IWGRP | stat.S_IWOTH):
            raise PermissionError(0, "others can write to it")


def _key(code: Code, settings: Mapping[str, object]) -> str:
    """Return a digest of all that the compiled code depends on: the component, wasmtime, its settings and the CPU."""
    site = Path(wasmtime.__file__).parent.parent
    versions = [folder.name for folder in site.glob("wasmtime-*.dist-info")]
    inputs = (code.sha256, versions, settings, _cpu())
    return hashlib.sha256(repr(inputs).encode()).hexdigest()[:32]


def _cpu() -> str:
    """Return the processor's features or, where the system does not list them, its architecture."""
    with suppress(OSError), open("/proc/cpuinfo", encoding="ascii", errors="replace") as lines:
        return next((line for line in lines if line.startswith(("flags", "Features"))), "")
    return platform.machine()


def _cached(engine: wasmtime.Engine, entry: Path) -> Component | None:
    """Return the component that is kept at `entry`, or `None` if there is no usable one.

    wasmtime refuses a file that is cut short, or made by another version or for another CPU.
    """
    with suppress(OSError, wasmtime.WasmtimeError):
        os.utime(entry)  # `_prune` goes by this time.
        return Component.deserialize_file(engine, str(entry))
    return None


def _compile(engine: wasmtime.Engine, code: Code, notice: Callable[[str], None]) -> Component:
    """Compile the component, after checking its bytes against their digest."""
    try:
        data = code.component.read_bytes()
    except OSError:
        data = b""
    if hashlib.sha256(data).hexdigest() != code.sha256:
        message = f"{code.component} is missing, or has changed since it was installed"
        raise SourceFailed("source::integrity", message, "Install it again.")
    what = "the sandbox's Python" if code.python is not None else "the source"
    notice(f"Compiling {what}, once for this machine (about 10 s)…")
    try:
        return Component(engine, data)
    except wasmtime.WasmtimeError as error:
        if address_space.is_refused_memory(error):
            raise address_space.no_memory(f"{what} cannot be compiled") from None
        cause = " ".join(str(error).split())
        raise SourceFailed(
            "source::not_a_component",
            f"the code is not a valid component: {cause}",
            "The source's author must build it as a WASI 0.2 component.",
        ) from None


def _prune(cache: Path) -> None:
    """Delete what interrupted writes left behind, and all but the most recently used entries."""
    with suppress(OSError):
        for scratch in cache.glob(".*"):
            scratch.unlink()
        oldest_first = sorted(cache.glob("*.cwasm"), key=os.path.getmtime)
        for entry in oldest_first[:-_KEPT_ENTRIES]:
            entry.unlink()
