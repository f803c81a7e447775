"""The `process` import: runs a listed program, without a shell."""

import os
import selectors
import shutil
import signal
import subprocess
from contextlib import suppress

from memcastle.model import limits
from memcastle.model.contract import Refusal
from memcastle.model.text import mebibytes
from memcastle.sandbox.clock import Clock
from memcastle.sandbox.grants import Grants

_CHUNK_BYTES = 64 * 1024


def run_program(grants: Grants, clock: Clock, program: str, args: list[str], stdin: str | None) -> tuple[int, str, str]:
    """Run a granted program, and return its exit status, its output and its error output.

    Raises `TimeoutError` when `clock` runs out. A program that is given up on is killed with its whole process group.
    """
    if program not in grants.programs:
        raise Refusal("denied", f"running {program} is not allowed")
    path = _find_program(program, grants.program_env.get("PATH", os.defpath))
    pipe = subprocess.PIPE
    try:
        child = subprocess.Popen(
            [path, *args], stdin=pipe, stdout=pipe, stderr=pipe, env=grants.program_env, process_group=0
        )
    except (OSError, ValueError) as error:
        raise Refusal("failed", f"cannot run {program}: {error}") from None
    with child:
        try:
            stdout, stderr = _exchange(child, (stdin or "").encode(), clock)
            status = child.wait(clock.remaining())
        except subprocess.TimeoutExpired:
            raise TimeoutError from None
        finally:
            if child.returncode is None:
                with suppress(OSError):
                    os.killpg(child.pid, signal.SIGKILL)
    return status, stdout.decode(errors="replace"), stderr.decode(errors="replace")


def _find_program(program: str, search_path: str) -> str:
    # A relative entry would find a program in whichever folder the user happens to be.
    folders = [folder for folder in search_path.split(os.pathsep) if os.path.isabs(folder)]
    path = shutil.which(program, path=os.pathsep.join(folders))
    if not path:
        raise Refusal("not-found", f"the program {program} is not on PATH")
    return path


def _exchange(child: subprocess.Popen[bytes], stdin: bytes, clock: Clock) -> list[bytearray]:
    """Feed the program and return its two outputs, as `Popen.communicate` does, but with a cap on their size."""
    assert child.stdin and child.stdout and child.stderr
    outputs = {child.stdout.fileno(): bytearray(), child.stderr.fileno(): bytearray()}
    unsent = memoryview(stdin)
    os.set_blocking(child.stdin.fileno(), False)
    with selectors.DefaultSelector() as selector:
        selector.register(child.stdin, selectors.EVENT_WRITE)
        for handle in outputs:
            selector.register(handle, selectors.EVENT_READ)
        while selector.get_map():
            for key, _ in selector.select(clock.remaining()):
                if key.fd in outputs:
                    data = os.read(key.fd, _CHUNK_BYTES)
                    if data:
                        outputs[key.fd] += data
                    else:
                        selector.unregister(key.fd)
                else:
                    unsent = _feed(key.fd, unsent)
                    if not unsent:
                        selector.unregister(child.stdin)
                        child.stdin.close()
            if sum(map(len, outputs.values())) > limits.PROCESS_OUTPUT_BYTES:
                raise Refusal(
                    "too-large", f"the program wrote more than {mebibytes(limits.PROCESS_OUTPUT_BYTES)} of output"
                )
    return list(outputs.values())


def _feed(handle: int, unsent: memoryview) -> memoryview:
    """Write what the pipe takes, and return the rest. Nothing is left once the program has closed its input."""
    try:
        written = os.write(handle, unsent[:_CHUNK_BYTES])
    except BrokenPipeError:
        written = len(unsent)
    return unsent[written:]
