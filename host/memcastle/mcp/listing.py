"""What clients are told of the tools."""

from typing import Any

import mcp_types as types

from memcastle.mcp.schemas import flat_schema
from memcastle.mcp.toolbox import Tool, Toolbox

_LEAN_KEYWORDS = ("type", "enum", "description")


def describe_tools(tools: Toolbox) -> list[types.Tool]:
    """Return the tools as `tools/list` gives them."""
    describe = _lean if tools.is_lean else _full
    return [describe(name, tool) for name, tool in tools.items()]


def _full(name: str, tool: Tool) -> types.Tool:
    hints = types.ToolAnnotations(
        title=tool.title,
        read_only_hint=tool.read_only,
        destructive_hint=tool.destructive,
        idempotent_hint=tool.idempotent,
        open_world_hint=tool.open_world,
    )
    schema = flat_schema(tool.arguments)
    return types.Tool(name=name, title=tool.title, description=tool.description, input_schema=schema, annotations=hints)


def _lean(name: str, tool: Tool) -> types.Tool:
    """Describe a tool with only the hints by which agents decide whether to ask the user first."""
    if tool.read_only:
        hints = types.ToolAnnotations(read_only_hint=True)
    else:  # Either of these counts as true if it is left out, and Codex then asks.
        hints = types.ToolAnnotations(destructive_hint=tool.destructive, open_world_hint=tool.open_world)
    schema = _lean_schema(flat_schema(tool.arguments))
    return types.Tool(name=name, description=tool.description, input_schema=schema, annotations=hints)


def _lean_schema(schema: dict[str, Any]) -> dict[str, Any]:
    """Return a schema of plain arguments, the required ones first, without their defaults and ranges."""
    lean = {key: value for key, value in schema.items() if key != "additionalProperties"}
    required = schema.get("required", [])
    fields = sorted(schema["properties"].items(), key=lambda field: field[0] not in required)
    lean["properties"] = {
        name: {keyword: field[keyword] for keyword in _LEAN_KEYWORDS if keyword in field} for name, field in fields
    }
    return lean
