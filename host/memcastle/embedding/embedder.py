"""What every provider is, and the checks on what it returns."""

import hashlib
import json
from collections.abc import Callable, Sequence
from typing import Any, Protocol

from memcastle.config.settings import EmbeddingsTable
from memcastle.model import limits
from memcastle.model.errors import InvalidInput, SourceFailed
from memcastle.model.vectors import Vector, quantized

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
_LARGEST = 1e300
_PIPELINE = 1
"""Raise it when passages are cut or pooled differently, and every space is a new one."""


class Embedder(Protocol):
    @property
    def space(self) -> str:
        """An id for all that decides what vectors it gives."""

    def prepare(self, notice: Callable[[str], None]) -> None:
        """Fetch what it needs. A search never does that."""

    def embed(self, texts: Sequence[str], *, is_query: bool = False) -> list[Vector]: ...

    def close(self) -> None: ...


def model_name(settings: EmbeddingsTable) -> str:
    return settings.model or (DEFAULT_MODEL if settings.provider == "local" else settings.provider)


def model_mark(settings: EmbeddingsTable) -> str:
    """Tells workers, before they have any model's files, whether their settings would give a job's vectors."""
    deciding = {"provider", "model", "file", "pooling", "url", "command", "passage_prefix", "dimensions"}
    digest = hashlib.sha256(settings.model_dump_json(include=deciding).encode()).hexdigest()
    return f"{model_name(settings)} {digest[:8]}"


def space_id(settings: EmbeddingsTable, *model: object) -> str:
    """`model` is what really identifies it, such as its files' digests: a name may come to mean another."""
    parts = [_PIPELINE, settings.passage_prefix, settings.dimensions, *model]
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]


def prefixed(settings: EmbeddingsTable, texts: Sequence[str], is_query: bool) -> list[str]:
    prefix = settings.query_prefix if is_query else settings.passage_prefix
    return [prefix + text for text in texts]


def read_vectors(values: Any, count: int) -> list[Vector]:
    if not isinstance(values, list) or len(values) != count:
        raise failed(f"did not return one vector for each of {count} texts")
    for numbers in values:
        if not isinstance(numbers, list) or not {*map(type, numbers)} <= {int, float}:
            raise failed("returned a vector that is not a list of numbers")
        if not all(abs(each) < _LARGEST for each in numbers):
            raise failed("returned a vector with NaN or infinity in it")
        if not any(numbers):
            raise failed("returned a vector of nothing but zeros")
    return [*map(quantized, values)]


def check_sizes(vectors: Sequence[Vector], dimensions: int | None) -> int:
    wanted = dimensions or min(len(vectors[0]), limits.DIMENSIONS)
    if odd := {*map(len, vectors)} - {wanted}:
        raise SourceFailed(
            "embed::dimension_mismatch",
            f"the embedding provider returned a vector of {odd.pop():,} dimensions, not {wanted:,}",
            "Check `embeddings.model` and `.dimensions`. If the model has really changed, "
            "run `memcastle embed --refresh all`.",
        )
    return wanted


def failed(cause: str, help: str = "Check the settings under [embeddings], and try again.") -> SourceFailed:
    return SourceFailed("embed::failed", f"the embedding provider {cause}", help)


def not_configured(cause: str, help: str) -> InvalidInput:
    return InvalidInput("embed::not_configured", f"nothing can be embedded: {cause}", help)
