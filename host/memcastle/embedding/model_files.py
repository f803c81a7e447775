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
from memcastle.config.profiles import Profile
from memcastle.embedding.embedder import DEFAULT_MODEL, model_name, not_configured
from memcastle.model.errors import SourceFailed
from memcastle.model.redaction import redact
from memcastle.model.text import printable, shorten
from memcastle.private_files import locked
from memcastle.sandbox.diagnosis import check_child_imports

_CHILD_MODULE = "memcastle.embedding.download"
_TOKENIZER = "tokenizer.json"
# Where a model's ONNX file is looked for, in this order, unless the settings name it.
_USUAL_MODEL_FILES = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
# The default model is pinned to one revision, and to the SHA-256 of its two files.
_PINNED_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
_PINNED_DIGESTS = {
    _USUAL_MODEL_FILES[0]: "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
    _TOKENIZER: "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
}
# Xet would download through a client of its own, with its own rules for proxies and certificates.
_HUB_SETTINGS = {"HF_HUB_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_PROGRESS_BARS": "1", "HF_HUB_DISABLE_XET": "1"}
_FETCH_TIMEOUT_SECS = 1_800
_NAME_CHARS = 80
_ERROR_CHARS = 300


class ModelFiles:
    """The ONNX file and the tokenizer of a profile's model, which is on Hugging Face or in a user's folder."""

    def __init__(self, config: Config, profile: Profile) -> None:
        self.name = model_name(profile)
        self._model_key = profile.key("model")
        self._fetch_command = f"memcastle embed{profile.flag}"
        self._environ = config.environ
        self._candidates = (profile.file,) if profile.file else _USUAL_MODEL_FILES
        self._is_pinned = self.name == DEFAULT_MODEL and not profile.file
        expanded_name = config.folders.expand(self.name)
        self._is_on_hub = not os.path.isabs(expanded_name)
        # The name becomes a path, which must stay inside the folder of models.
        if self._is_on_hub and not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", self.name):
            cause = f"`{self._model_key}` is {shorten(self.name, _NAME_CHARS)!r}"
            raise not_configured(cause, "Give OWNER/NAME on Hugging Face, or a folder's absolute path.")
        self.folder = config.models_dir / self.name if self._is_on_hub else Path(expanded_name)

    def paths(self) -> tuple[Path, Path]:
        """Return the paths of the model and of the tokenizer. Raise if either is missing."""
        candidates = (self.folder / name for name in self._candidates)
        model = next((path for path in candidates if path.is_file()), None)
        tokenizer = self.folder / _TOKENIZER
        if model is None or not tokenizer.is_file():
            if self._is_on_hub:
                raise _unavailable(f"{self.name} has not been fetched", f"Run `{self._fetch_command}`.")
            missing = _TOKENIZER if model else self._candidates[-1]
            raise _unavailable(f"{self.folder} has no {missing}", f"Check `{self._model_key}` and `.file`.")
        return model, tokenizer

    def digests(self) -> list[str]:
        """Return the SHA-256 of the model and of the tokenizer. Raise if they are pinned, and differ."""
        digests = [_digest(path) for path in self.paths()]
        if self._is_pinned and digests != list(_PINNED_DIGESTS.values()):
            raise self.damaged_error("its SHA-256 is not the one that is pinned")
        return digests

    def damaged_error(self, cause: str) -> SourceFailed:
        """Return the error for files that are there, but cannot be used."""
        help = f"Run `{self._fetch_command}` to fetch it again." if self._is_pinned else "Replace its files."
        message = f"the model in {self.folder} is damaged: {cause}"
        return SourceFailed("embed::model_damaged", message, help)

    def fetch(self, notice: Callable[[str], None]) -> None:
        """Download a model from Hugging Face, unless its files are here already."""
        if not self._is_on_hub or self._is_complete():
            return
        with locked(self.folder.with_name(f"{self.folder.name}.lock")):
            if self._is_complete():  # Another process fetched it while this one waited for the lock.
                return
            notice(f"Fetching the model {self.name}, once for this machine…")
            problem = self._download()
        if problem:
            raise _unavailable(
                f"{self.name} cannot be fetched: {shorten(redact(printable(problem)), _ERROR_CHARS)}",
                f"Search works without it. Try again online, or name a folder in `{self._model_key}`.",
            )

    def _download(self) -> str | None:
        """Run the child process that downloads the files, and return what went wrong, if anything did."""
        revision = _PINNED_REVISION if self._is_pinned else "main"
        candidates = _USUAL_MODEL_FILES[:1] if self._is_pinned else self._candidates
        arguments = [self.name, revision, str(self.folder), _TOKENIZER, *candidates]
        try:
            process = subprocess.run(
                [sys.executable, "-P", "-m", _CHILD_MODULE, *arguments],
                env={**self._environ, **_HUB_SETTINGS},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_FETCH_TIMEOUT_SECS,
            )
        except subprocess.TimeoutExpired:
            return "it took too long"
        if process.returncode == 0:
            return None
        cause = process.stdout.decode(errors="replace").strip()
        if not cause:
            check_child_imports(_CHILD_MODULE, process.returncode, self._environ)
        return cause or "it failed"

    def _is_complete(self) -> bool:
        """Return whether both files can be read and, if they are pinned, have the right digests."""
        try:
            self.digests()
        except SourceFailed:
            return False
        return True


def _digest(path: Path) -> str:
    """Return a file's SHA-256. Every search needs it, so the file is read again only when it has changed."""
    try:
        status = path.stat()
        return _cached_digest(path, status.st_size, status.st_ctime_ns)
    except OSError as error:
        raise _unavailable(f"{path} cannot be read: {error.strerror}", "Check its permissions.") from None


@lru_cache(16)
def _cached_digest(path: Path, size: int, ctime_ns: int) -> str:
    """Hash a file. Its size and time are only there to be part of the cache's key."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _unavailable(cause: str, help: str) -> SourceFailed:
    return SourceFailed("embed::model_unavailable", f"the model {cause}", help)
