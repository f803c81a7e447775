"""Find a local model's two files, and fetch them from Hugging Face once."""

import hashlib
import os
import re
import subprocess
import sys
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

from memcastle.config.config import Config
from memcastle.embedding.embedder import DEFAULT_MODEL, model_name, not_configured
from memcastle.model.errors import SourceFailed
from memcastle.model.redaction import redact
from memcastle.model.text import printable, shorten
from memcastle.private_files import locked

_TOKENIZER = "tokenizer.json"
_USUAL = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_PINNED = {
    _USUAL[0]: "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
    _TOKENIZER: "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
}
_PINNED_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
_FETCH_SECS = 1_800


class ModelFiles:
    def __init__(self, config: Config) -> None:
        settings = config.settings.embeddings
        self.name, self._environ = model_name(settings), config.environ
        self._choices = (settings.file,) if settings.file else _USUAL
        self._is_pinned = self.name == DEFAULT_MODEL and not settings.file
        self._is_fetched = not os.path.isabs(folder := config.folders.expand(self.name))
        if self._is_fetched and not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", self.name):
            cause = f"`embeddings.model` is {shorten(self.name, 80)!r}"
            raise not_configured(cause, "Give OWNER/NAME on Hugging Face, or a folder's absolute path.")
        self.folder = config.models_dir / self.name if self._is_fetched else Path(folder)

    def paths(self) -> tuple[Path, Path]:
        """The model and the tokenizer."""
        model = next((path for name in self._choices if (path := self.folder / name).is_file()), None)
        if model is None or not (self.folder / _TOKENIZER).is_file():
            if self._is_fetched:
                raise _unavailable(f"{self.name} has not been fetched", "Run `memcastle embed`.")
            lacking = _TOKENIZER if model else self._choices[-1]
            raise _unavailable(f"{self.folder} has no {lacking}", "Check `embeddings.model` and `.file`.")
        return model, self.folder / _TOKENIZER

    def digests(self) -> list[str]:
        digests = [*map(_digest, self.paths())]
        if self._is_pinned and digests != [*_PINNED.values()]:
            raise self.damaged("its SHA-256 is not the one that is pinned")
        return digests

    def damaged(self, cause: str) -> SourceFailed:
        way_out = "Run `memcastle embed` to fetch it again." if self._is_pinned else "Replace its files."
        message = f"the model in {self.folder} is damaged: {cause}"
        return SourceFailed("embed::model_damaged", message, way_out)

    def fetch(self, notice: Callable[[str], None]) -> None:
        if not self._is_fetched or self._is_whole():
            return
        with locked(self.folder.with_name(f"{self.folder.name}.lock")):
            if self._is_whole():
                return
            notice(f"Fetching the model {self.name}, once for this machine…")
            revision, choices = (_PINNED_REVISION, _USUAL[:1]) if self._is_pinned else ("main", self._choices)
            words = [self.name, revision, str(self.folder), _TOKENIZER, *choices]
            try:
                done = subprocess.run(
                    [sys.executable, "-P", "-m", "memcastle.embedding.download", *words],
                    env={**self._environ, "HF_HUB_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_PROGRESS_BARS": "1"},
                    stdin=subprocess.DEVNULL,
                    capture_output=True,
                    timeout=_FETCH_SECS,
                )
                fault = done.returncode and (done.stdout.decode(errors="replace").strip() or "it failed")
            except subprocess.TimeoutExpired:
                fault = "it took too long"
        if fault:
            raise _unavailable(
                f"{self.name} cannot be fetched: {shorten(redact(printable(fault)), 300)}",
                "Search still goes by words. Try again online, or name a folder in `embeddings.model`.",
            )

    def _is_whole(self) -> bool:
        try:
            return bool(self.digests())
        except SourceFailed:
            return False


def _digest(path: Path) -> str:
    try:
        status = path.stat()
        return _read_digest(path, status.st_size, status.st_ctime_ns)
    except OSError as error:
        raise _unavailable(f"{path} cannot be read: {error.strerror}", "Check its permissions.") from None


@lru_cache(16)
def _read_digest(path: Path, *_stamp: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _unavailable(cause: str, help: str) -> SourceFailed:
    return SourceFailed("embed::model_unavailable", f"the model {cause}", help)
