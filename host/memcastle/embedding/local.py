"""A model on this machine. It runs in a child process, so that its memory goes when it is idle, and a
damaged file can crash nothing else."""

import json
import os
import select
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress

from memcastle.config.config import Config
from memcastle.embedding.embedder import failed, prefixed, space_id
from memcastle.embedding.model_files import ModelFiles
from memcastle.model.text import printable, shorten
from memcastle.model.vectors import Vector
from memcastle.sandbox.spawn import python_variables

_IDLE_SECS = 120
_LOADING_SECS = 60
_MOST_THREADS = 8
_QUIET = {"ORT_DISABLE_TELEMETRY": "1", "TOKENIZERS_PARALLELISM": "false", "OPENBLAS_NUM_THREADS": "1"}


class LocalModel:
    def __init__(self, config: Config, is_background: bool) -> None:
        self._settings, self._files = config.settings.embeddings, ModelFiles(config)
        self._niceness = 10 if is_background else 0
        self._child: subprocess.Popen[bytes] | None = None
        self._lock = threading.RLock()
        self._timer: threading.Timer | None = None

    @property
    def space(self) -> str:
        return space_id(self._settings, *self._files.digests(), self._settings.pooling)

    def prepare(self, notice: Callable[[str], None]) -> None:
        self._files.fetch(notice)

    def embed(self, texts: Sequence[str], *, is_query: bool = False) -> list[Vector]:
        with self._lock:
            try:
                answer = self._ask(json.dumps(prefixed(self._settings, texts, is_query)).encode())
                if isinstance(answer, str):
                    raise self._files.damaged(shorten(printable(answer), 300))
            except BaseException:
                self.close()
                raise
            if self._timer:
                self._timer.cancel()
            self._timer = threading.Timer(_IDLE_SECS, self.close)
            self._timer.daemon = True
            self._timer.start()
        return [*map(bytes.fromhex, answer)]

    def _ask(self, line: bytes) -> list[str] | str:
        child = self._child = self._child if self._child and self._child.poll() is None else self._start()
        assert child.stdin and child.stdout
        with suppress(BrokenPipeError):
            child.stdin.write(line + b"\n")
            child.stdin.flush()
        seconds, waiting = self._settings.timeout_secs + _LOADING_SECS, select.poll()
        waiting.register(child.stdout, select.POLLIN)
        if not waiting.poll(seconds * 1000):
            raise failed(f"did not answer within {seconds} s")
        if not (said := child.stdout.readline()).endswith(b"\n"):
            raise failed(f"ended with status {child.wait()}", "Check its files, and the free memory.")
        answer: list[str] | str = json.loads(said)
        return answer

    def _start(self) -> subprocess.Popen[bytes]:
        self.close()
        threads = self._settings.threads or min(os.cpu_count() or 1, _MOST_THREADS)
        words = [*self._files.paths(), self._settings.pooling, threads, self._niceness]
        return subprocess.Popen(
            [sys.executable, "-P", "-m", "memcastle.embedding.inference", *map(str, words)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=python_variables() | _QUIET,
            start_new_session=True,
        )

    def close(self) -> None:
        with self._lock:
            if self._timer:
                self._timer.cancel()
            if child := self._child:
                with suppress(BrokenPipeError), child:
                    child.kill()
            self._child = self._timer = None
