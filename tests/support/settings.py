"""The settings as pydantic's models, which give their JSON schema and a second opinion on each value."""

from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Union, get_args, get_origin

from pydantic import AfterValidator, BeforeValidator, Field, create_model

from memcastle.config.fields import AbsolutePath
from memcastle.config.tables import is_table
from memcastle_registry.tables import After, Before, Range


def as_pydantic(annotation):
    """Return the annotation of a setting, or a table of them, as pydantic would have it."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if is_table(annotation):
        fields = {key: (as_pydantic(type), _default(annotation, key)) for key, type in annotation.types().items()}
        return create_model(annotation.__name__, **fields)
    if origin is Annotated:
        return Annotated[as_pydantic(arguments[0]), *map(_validator, arguments[1:])]
    if origin in (Union, UnionType):
        assert arguments[1:] == (NoneType,)
        return as_pydantic(arguments[0]) | None
    if origin in (list, dict):
        return origin[*map(as_pydantic, arguments)]
    return AbsolutePath if annotation is Path else annotation


def _default(table, key):
    type = table.types()[key]
    return Field(default_factory=dict) if is_table(type) else getattr(table, key, ...)


def _validator(rule):
    match rule:
        case Before(change):
            return BeforeValidator(change)
        case After(check):
            return AfterValidator(check)
        case Range(least, most):
            return Field(ge=least, le=most)
    return AfterValidator(lambda text, info: info.context.expand(text.strip()))
