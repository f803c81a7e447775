"""Open the embedding provider that a profile names."""

import time
from collections.abc import Callable
from importlib.util import find_spec

from memcastle.config.config import Config
from memcastle.config.profiles import Profile, choose_profile
from memcastle.embedding.embedder import Embedder, not_configured
from memcastle.model.errors import InvalidInput


def open_embedder(
    config: Config,
    profile: Profile | None = None,
    *,
    is_background: bool = False,
    sleep: Callable[[float], None] = time.sleep,
) -> Embedder:
    """Return the provider of a profile, or of the default one. Only its module is imported, since each is slow."""
    profile = profile or choose_profile(config.settings.embeddings)
    if not profile.is_on:
        raise not_configured(*why_off(profile))
    error = missing_runtime(profile)
    if error:
        raise error
    if profile.provider == "local":
        from memcastle.embedding.local import LocalModel

        return LocalModel(config, profile, is_background)
    from memcastle.embedding.remote import Command, HttpServer

    if profile.provider == "command":
        return Command(config, profile)
    return HttpServer(config, profile, sleep)


def why_off(profile: Profile) -> tuple[str, str]:
    """Return the cause and the help for a profile whose vectors memcastle does not make."""
    key = profile.key("provider")
    help = "Remove that setting." if key == "embeddings.provider" else "Choose another profile."
    return f"`{key}` is {profile.provider}", help


def missing_runtime(profile: Profile) -> InvalidInput | None:
    """Return the error for a local model without onnxruntime, which pip leaves out where it has no wheel."""
    if profile.provider != "local" or find_spec("onnxruntime"):
        return None
    return InvalidInput(
        "embed::runtime_missing",
        "the local model needs onnxruntime, which is not installed",
        "Search works without it. Run `pip install onnxruntime`. If it has no wheel for this system, reinstall "
        "memcastle with Python 3.12, or set `embeddings.provider` to a server or a command.",
    )
