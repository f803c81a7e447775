"""Open the embedding provider that the settings name."""

import time
from collections.abc import Callable

from memcastle.config.config import Config
from memcastle.embedding.embedder import Embedder, not_configured


def open_embedder(
    config: Config, *, is_background: bool = False, sleep: Callable[[float], None] = time.sleep
) -> Embedder:
    """Return the configured provider. Only its own module is imported, since the others are slow to load."""
    settings = config.settings.embeddings
    if not settings.is_on:
        raise not_configured(f"`embeddings.provider` is {settings.provider}", "Remove that setting.")
    if settings.provider == "local":
        from memcastle.embedding.local import LocalModel

        return LocalModel(config, is_background)
    from memcastle.embedding.remote import Command, HttpServer

    if settings.provider == "command":
        return Command(config)
    return HttpServer(settings, sleep)
