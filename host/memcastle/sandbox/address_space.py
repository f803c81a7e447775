"""The limit that `ulimit -v` puts on a process, and the errors that it causes."""

import os
import resource

from memcastle.model.errors import SourceFailed
from memcastle.model.limits import GIB, MIB

# By default wasmtime reserves over 4 GiB for each memory, and a run can have four of them.
_AMPLE_BYTES = 32 * GIB
# What the sandbox's process needs apart from its instances.
_OWN_BYTES = 1 * GIB
# glibc reserves this much for each thread that allocates, and keeps it.
_THREAD_BYTES = 64 * MIB


def tight_limit() -> int | None:
    """Return the limit on this process's address space in bytes, or `None` if there is room for all that it may do."""
    limit, _ = resource.getrlimit(resource.RLIMIT_AS)
    if limit == resource.RLIM_INFINITY or limit >= _AMPLE_BYTES:
        return None
    return limit


def has_room_for_threads() -> bool:
    """Return whether a thread for each core would take only a small part of the address space."""
    limit = tight_limit()
    return limit is None or (os.cpu_count() or 1) * _THREAD_BYTES <= limit // 8


def is_too_tight_for(memory_mib: int) -> bool:
    """Return whether the limit may stop an instance before it has `memory_mib`.

    There are two instances, and a memory that grows is in two places while it moves.
    """
    limit = tight_limit()
    return limit is not None and limit < 3 * memory_mib * MIB + _OWN_BYTES


def is_refused_memory(error: Exception) -> bool:
    """Return whether wasmtime failed because the system gave it no memory. Its errors have no type for that."""
    return "(os error 12)" in str(error) or "mmap failed" in str(error)


def no_memory(what: str) -> SourceFailed:
    """Return the error for a sandbox that the system gave too little memory. `what` says what happened."""
    limit = tight_limit()
    if limit is None:
        message = f"{what}: the system has no memory to spare"
        help = "Close other programs, or raise the limits that `ulimit -a` shows."
    else:
        message = f"{what}: `ulimit -v` allows only {limit // MIB:,} MiB of address space"
        help = "Raise `ulimit -v`, or `LimitAS` for a systemd service. 2 GiB is enough with the default settings."
    return SourceFailed("source::no_memory", message, help)
