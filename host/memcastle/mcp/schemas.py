"""Input schemas that every client can read, and that cost an agent few tokens."""

from typing import Any

from pydantic import BaseModel


def flat_schema(model: type[BaseModel]) -> dict[str, Any]:
    """Return a model's JSON Schema without references, titles, or `null` as a choice for what may be left out.

    Only fields keep their descriptions. The docstring of a model is for those who read the code.
    """
    schema = model.model_json_schema()
    definitions = schema.pop("$defs", {})
    for model_schema in (schema, *definitions.values()):
        model_schema.pop("description", None)
    return _flatten(schema, definitions)


def _flatten(schema: dict[str, Any], definitions: dict[str, Any]) -> dict[str, Any]:
    flat = {key: value for key, value in schema.items() if key != "title" and value is not None}

    reference = flat.pop("$ref", None)
    if reference:
        name = reference.rpartition("/")[2]
        flat = _flatten(definitions[name], definitions) | flat

    choices = [_flatten(choice, definitions) for choice in flat.pop("anyOf", []) if choice != {"type": "null"}]
    if len(choices) == 1:
        flat |= choices[0]
    elif choices:
        flat["anyOf"] = choices

    if "properties" in flat:
        flat["properties"] = {name: _flatten(field, definitions) for name, field in flat["properties"].items()}
    if "items" in flat:
        flat["items"] = _flatten(flat["items"], definitions)
    return flat
