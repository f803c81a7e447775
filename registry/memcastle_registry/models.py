"""Pydantic's models: the base of those of indexes and cases, a signature, and one for each table of a manifest."""

from functools import cache
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, create_model


class Strict(BaseModel):
    """An immutable model that refuses unknown keys and converts no types."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, defer_build=True)


class Signature(Strict):
    """A signature in base64, with the id of the key that made it."""

    key: str
    """The id of the public key."""
    value: str


@cache
def model_of(table: Any) -> type[Strict]:
    """Return a model with the keys of a `StrictTable`. It checks each of them, but not whether they go together."""
    fields: dict[str, Any] = {}
    for key, annotation in table.types().items():
        default = getattr(table, key, ...)
        if hasattr(default, "as_dict"):  # It is a table too, which no JSON schema could show.
            default = Field(default_factory=model_of(annotation))
        fields[key] = (annotation, default)
    return create_model(table.__name__, __base__=Strict, __doc__=table.__doc__, **fields)
