"""Open the embedding provider that the settings name."""

import time
from collections.abc import Callable
from importlib.util import find_spec

from memcastle.config.config import Config
from memcastle.config.settings import EmbeddingsTable
from memcastle.embedding.embedder import Embedder, not_configured
from memcastle.model.errors import InvalidInput


def open_embedder(
    config: Config, *, is_background: bool = False, sleep: Callable[[float], None] = time.sleep
) -> Embedder:
    """Return the configured provider. Only its own module is imported, since the others are slow to load."""
    settings = config.settings.embeddings
    if not settings.is_on:
        raise not_configured(f"`embeddings.provider` is {settings.provider}", "Remove that setting.")
    error = missing_runtime(settings)
    if error:
        raise error
    if settings.provider == "local":
        from memcastle.embedding.local import LocalModel

        return LocalModel(config, is_background)
    from memcastle.embedding.remote import Command, HttpServer

    if settings.provider == "command":
        return Command(config)
    return HttpServer(settings, sleep)


def missing_runtime(settings: EmbeddingsTable) -> InvalidInput | None:
    """Return the error for a local model without onnxruntime, which pip leaves out where it has no wheel."""
    if settings.provider != "local" or find_spec("onnxruntime"):
        return None
    return InvalidInput(
        "embed::runtime_missing",
        "the local model needs onnxruntime, which is not installed",
        "Search still goes by words. Run `pip install onnxruntime`. If it has no wheel for this system, reinstall "
        "memcastle with Python 3.12, or set `embeddings.provider` to a server or a command.",
    )
