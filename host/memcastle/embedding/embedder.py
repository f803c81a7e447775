"""The protocol of an embedding provider, the ids of its model, and the checks on what it returns."""

import hashlib
import json
from collections.abc import Callable, Sequence
from typing import Any, Protocol

from memcastle.config.profiles import Profile
from memcastle.model import limits
from memcastle.model.errors import InvalidInput, SourceFailed
from memcastle.model.vectors import Vector, quantized
from memcastle.providers.failures import ProviderRole

ROLE = ProviderRole("the embedding provider", "embed::failed", "embeddings", "What is embedded stays.")
failed = ROLE.failed

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
_MAX_MAGNITUDE = 1e300  # Infinity and NaN are not below it, and nor is an integer too large for a float.
_PIPELINE_VERSION = 1
"""Raise it when passages are cut or pooled differently, and every space is a new one."""


class Embedder(Protocol):
    """A provider of vectors: a local model, a server or a command."""

    @property
    def space(self) -> str:
        """An id for all that decides what vectors it gives."""

    def prepare(self, notice: Callable[[str], None]) -> None:
        """Fetch what the provider needs, such as a model's files. A search never does that."""

    def embed(self, texts: Sequence[str], *, is_query: bool = False) -> list[Vector]:
        """Return a vector for each text, in order. Raise `SourceFailed` if the provider fails."""

    def close(self) -> None: ...


def model_name(profile: Profile) -> str:
    """Return the name that a profile's model goes by. Without one, a server or a command goes by its kind."""
    if profile.model:
        return profile.model
    return DEFAULT_MODEL if profile.provider == "local" else profile.provider


def model_fingerprint(profile: Profile) -> str:
    """Return the model's name, with a hash of the settings that decide its vectors.

    It tells workers, before they have any model's files, whether their settings would give a job's vectors.
    Neither the profile's name nor its credential is part of it.
    """
    deciding = {"provider", "model", "file", "pooling", "url", "command", "passage_prefix", "dimensions"}
    values = {key: value for key, value in profile.values().items() if key in deciding}
    digest = hashlib.sha256(json.dumps(values, ensure_ascii=False, separators=(",", ":")).encode()).hexdigest()
    return f"{model_name(profile)} {digest[:8]}"


def space_id(profile: Profile, *model: object) -> str:
    """Return the id of a model's space, under which the palace stores its vectors.

    `model` is what really identifies it, such as its files' digests: a name may come to mean another.
    """
    parts = [_PIPELINE_VERSION, profile.passage_prefix, profile.dimensions, *model]
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]


def add_prefix(profile: Profile, texts: Sequence[str], is_query: bool) -> list[str]:
    """Return the texts, each after the prefix that the model expects on a query or on a passage."""
    prefix = profile.query_prefix if is_query else profile.passage_prefix
    return [prefix + text for text in texts]


def read_vectors(values: Any, count: int) -> list[Vector]:
    """Quantize a provider's vectors. Raise unless they are `count` lists of finite numbers, none of them all zeros."""
    if not isinstance(values, list) or len(values) != count:
        raise failed(f"did not return one vector for each of {count} texts")
    for numbers in values:
        if not isinstance(numbers, list) or not set(map(type, numbers)) <= {int, float}:
            raise failed("returned a vector that is not a list of numbers")
        if not all(abs(number) < _MAX_MAGNITUDE for number in numbers):
            raise failed("returned a vector with NaN or infinity in it")
        if not any(numbers):
            raise failed("returned a vector of nothing but zeros")
    return [quantized(numbers) for numbers in values]


def check_dimensions(vectors: Sequence[Vector], dimensions: int | None, profile: Profile) -> int:
    """Return how many dimensions the vectors have. Raise unless all have `dimensions`, or else as many as the first."""
    wanted = dimensions or min(len(vectors[0]), limits.DIMENSIONS)
    wrong_sizes = set(map(len, vectors)) - {wanted}
    if wrong_sizes:
        raise SourceFailed(
            "embed::dimension_mismatch",
            f"the embedding provider returned a vector of {wrong_sizes.pop():,} dimensions, not {wanted:,}",
            f"Check `{profile.key('model')}` and `.dimensions`. If the model has really changed, "
            f"run `memcastle embed --refresh all{profile.flag}`.",
        )
    return wanted


def not_configured(cause: str, help: str) -> InvalidInput:
    """Return the error for settings that name no usable provider."""
    return InvalidInput("embed::not_configured", f"nothing can be embedded: {cause}", help)
