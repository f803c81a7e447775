"""Embeddings from a model on this machine.

It runs in a child process, so that its memory goes when it is idle, and a damaged file can crash nothing else.
`inference` is that process.
"""

import json
import select
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress

from memcastle.config.config import Config
from memcastle.config.profiles import Profile
from memcastle.embedding.embedder import add_prefix, failed
from memcastle.embedding.model_files import ModelFiles
from memcastle.embedding.spaces import space_of
from memcastle.model.text import printable, shorten
from memcastle.model.vectors import Vector
from memcastle.sandbox.diagnosis import check_child_imports
from memcastle.sandbox.spawn import python_variables, usable_cores

_CHILD_MODULE = "memcastle.embedding.inference"
_IDLE_SECS = 120
_LOADING_SECS = 60
_MAX_THREADS = 8
_BACKGROUND_NICENESS = 10
_ERROR_CHARS = 300
# No telemetry, and no threads but the child's own.
_CHILD_VARIABLES = {"ORT_DISABLE_TELEMETRY": "1", "TOKENIZERS_PARALLELISM": "false", "OPENBLAS_NUM_THREADS": "1"}


class LocalModel:
    """An `Embedder` that starts its child process when it is needed, and ends it when it has been idle."""

    def __init__(self, config: Config, profile: Profile, is_background: bool) -> None:
        self._config = config
        self._profile = profile
        self._files = ModelFiles(config, profile)
        self._niceness = _BACKGROUND_NICENESS if is_background else 0
        self._child: subprocess.Popen[bytes] | None = None
        self._idle_timer: threading.Timer | None = None
        # The child takes one request at a time, and the timer's thread must not end it during one.
        # The lock is reentrant because `embed` calls `close`.
        self._lock = threading.RLock()

    @property
    def space(self) -> str:
        return space_of(self._config, self._profile)

    def prepare(self, notice: Callable[[str], None]) -> None:
        self._files.fetch(notice)

    def embed(self, texts: Sequence[str], *, is_query: bool = False) -> list[Vector]:
        with self._lock:
            try:
                answer = self._ask_child(add_prefix(self._profile, texts, is_query))
                if isinstance(answer, str):
                    raise self._files.damaged_error(shorten(printable(answer), _ERROR_CHARS))
            except BaseException:
                # Even after Ctrl-C: an answer that is left unread would be taken for that of the next request.
                self.close()
                raise
            self._restart_idle_timer()
        return [bytes.fromhex(vector) for vector in answer]

    def _restart_idle_timer(self) -> None:
        if self._idle_timer:
            self._idle_timer.cancel()
        self._idle_timer = threading.Timer(_IDLE_SECS, self.close)
        self._idle_timer.daemon = True
        self._idle_timer.start()

    def _ask_child(self, texts: list[str]) -> list[str] | str:
        """Send texts to the child, starting it if need be, and return their vectors in hex or its error message."""
        if self._child is None or self._child.poll() is not None:
            self.close()
            self._child = self._start_child()
        child = self._child
        assert child.stdin and child.stdout
        with suppress(BrokenPipeError):  # A child that has ended may still have said why.
            child.stdin.write(json.dumps(texts).encode() + b"\n")
            child.stdin.flush()

        timeout_secs = self._profile.timeout_secs + _LOADING_SECS
        poller = select.poll()
        poller.register(child.stdout, select.POLLIN)
        if not poller.poll(timeout_secs * 1000):
            raise failed(f"did not answer within {timeout_secs} s")
        line = child.stdout.readline()
        if not line.endswith(b"\n"):
            check_child_imports(_CHILD_MODULE, child.wait(), python_variables() | _CHILD_VARIABLES)
            raise failed(f"ended with status {child.wait()}", "Check its files, and the free memory.")
        answer: list[str] | str = json.loads(line)
        return answer

    def _start_child(self) -> subprocess.Popen[bytes]:
        threads = self._profile.threads or min(usable_cores(), _MAX_THREADS)
        model_file, tokenizer_file = self._files.paths()
        arguments = [str(model_file), str(tokenizer_file), self._profile.pooling, str(threads), str(self._niceness)]
        return subprocess.Popen(
            [sys.executable, "-P", "-m", _CHILD_MODULE, *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=python_variables() | _CHILD_VARIABLES,
            start_new_session=True,
        )

    def close(self) -> None:
        """End the child, if it is running. A later `embed` starts another."""
        with self._lock:
            if self._idle_timer:
                self._idle_timer.cancel()
            if self._child:
                # Leaving the child's context closes its pipes, and waits for it.
                with suppress(BrokenPipeError), self._child:
                    self._child.kill()
            self._child = None
            self._idle_timer = None
