"""Input schemas that every client can read, and that cost an agent few tokens."""

from typing import Any

from pydantic import BaseModel


def flat_schema(model: type[BaseModel]) -> dict[str, Any]:
    """Without references, titles, or `null` as a choice for what may be left out."""
    schema = model.model_json_schema()
    definitions = schema.pop("$defs", {})

    def flat(node: dict[str, Any]) -> dict[str, Any]:
        node = {key: value for key, value in node.items() if key != "title" and value is not None}
        if reference := node.pop("$ref", None):
            node = flat(definitions[reference.rpartition("/")[2]]) | node
        choices = [flat(each) for each in node.pop("anyOf", []) if each != {"type": "null"}]
        node |= choices[0] if len(choices) == 1 else {"anyOf": choices} if choices else {}
        if "properties" in node:
            node["properties"] = {name: flat(each) for name, each in node["properties"].items()}
        return node | ({"items": flat(node["items"])} if "items" in node else {})

    return flat(schema)
