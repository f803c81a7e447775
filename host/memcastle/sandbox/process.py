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

_CHUNK = 1 << 16


def run_program(grants: Grants, clock: Clock, program: str, args: list[str], stdin: str | None) -> tuple[int, str, str]:
    if program not in grants.programs:
        raise Refusal("denied", f"running {program} is not allowed")
    # A relative entry would find a program in whichever folder the user happens to be.
    folders = filter(os.path.isabs, grants.program_env.get("PATH", os.defpath).split(os.pathsep))
    if not (path := shutil.which(program, path=os.pathsep.join(folders))):
        raise Refusal("not-found", f"the program {program} is not on PATH")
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


def _exchange(child: subprocess.Popen[bytes], stdin: bytes, clock: Clock) -> list[bytearray]:
    """Like `communicate`, with a cap on the output."""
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
                if key.fd not in outputs:
                    if not (unsent := _feed(key.fd, unsent)):
                        selector.unregister(child.stdin)
                        child.stdin.close()
                elif data := os.read(key.fd, _CHUNK):
                    outputs[key.fd] += data
                else:
                    selector.unregister(key.fd)
            if sum(map(len, outputs.values())) > limits.PROCESS_OUTPUT_BYTES:
                raise Refusal(
                    "too-large", f"the program wrote more than {mebibytes(limits.PROCESS_OUTPUT_BYTES)} of output"
                )
    return list(outputs.values())


def _feed(handle: int, unsent: memoryview) -> memoryview:
    try:
        return unsent[os.write(handle, unsent[:_CHUNK]) :]
    except BrokenPipeError:
        return unsent[:0]
