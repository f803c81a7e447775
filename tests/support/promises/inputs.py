"""Describe what commands, routes, tools and files take as input, and compare two such descriptions.

An input is named by its path, such as `POST /api/search > body > limit`. Its description may say that it
is `required`, and give its `default`, its `types`, its `choices` and its bounds.
"""

import json
import tomllib
from typing import Literal, get_args, get_origin

from pydantic import TypeAdapter

from memcastle.config.automation import TRIGGER_TYPES, MinerEntry
from memcastle.config.settings import Settings
from memcastle_conformance.cases import Case
from memcastle_registry.index import Index
from memcastle_registry.manifest import Manifest
from support import reference
from support.promises.schemas import alternatives, operations
from support.promises.source_tree import ROOT
from support.settings import as_pydantic

_LOWER_BOUNDS = ("minimum", "minLength", "minItems")
_UPPER_BOUNDS = ("maximum", "maxLength", "maxItems")


def of_commands():
    """Describe each command's flags, and its arguments by their position."""
    inputs = {}
    for path, command in reference.commands():
        inputs[path] = {}
        arguments = [parameter for parameter in command.params if parameter.param_type_name == "argument"]
        for position, argument in enumerate(arguments, start=1):
            inputs[f"{path} > argument {position}"] = _of_parameter(argument)
        for option in reference.visible_options(command):
            for flag in option.opts + option.secondary_opts:
                inputs[f"{path} > {flag}"] = _of_parameter(option)
    return inputs


def of_routes(openapi):
    """Describe each route's parameters and body."""
    inputs = {}
    for route, operation in operations(openapi):
        inputs[route] = {}
        for parameter in operation.get("parameters", []):
            path = f"{route} > {parameter['in']} {parameter['name']}"
            inputs |= of_schema(path, parameter["schema"], openapi, required=parameter.get("required", False))
        body = operation.get("requestBody", {})
        for content in body.get("content", {}).values():
            inputs |= of_schema(f"{route} > body", content["schema"], openapi, required=body.get("required", False))
    return inputs


def of_tools(tools):
    """Describe the arguments of the tools that an MCP client has listed."""
    inputs = {}
    for tool in tools:
        inputs |= of_schema(tool.name, tool.input_schema, tool.input_schema)
    return inputs


def of_settings():
    """Describe the keys of the config file."""
    models = {"config": as_pydantic(Settings), "[[miners]]": MinerEntry}
    for name, model in TRIGGER_TYPES.items():
        models[f"[[triggers]] {name}"] = model
    return _of_models(models)


def of_packages():
    """Describe the files that a source's author writes, and the options of the bundled sources."""
    inputs = _of_models({"manifest": Manifest, "case.json": Case, "registry index": Index})
    for path in ROOT.glob("sources/*/memcastle-source.toml"):
        manifest = tomllib.loads(path.read_text())
        source = f"source {manifest['source']['name']}"
        inputs[source] = {}
        for name, option in manifest.get("options", {}).items():
            inputs[f"{source} > {name}"] = {"types": [option.get("type", "string")]}
    return inputs


def of_schema(path, schema, document, *, required=False):
    """Describe the value that a JSON Schema allows, and all that lies inside it."""
    forms = alternatives(schema, document)
    inputs = {path: _of_value(forms, required)}

    if "discriminator" in schema:
        key = schema["discriminator"]["propertyName"]
        for form in forms:
            inputs |= of_schema(f"{path} > {key}={form['properties'][key]['const']}", form, document)
        return inputs

    objects = [form for form in forms if "properties" in form]
    for form in objects:
        for name, field in form["properties"].items():
            is_required = all(name in other.get("required", []) for other in objects)
            inputs |= of_schema(f"{path} > {name}", field, document, required=is_required)
    for form in forms:
        for keyword in ("items", "additionalProperties", "propertyNames"):
            if isinstance(form.get(keyword), dict):
                inputs |= of_schema(f"{path} > ({keyword})", form[keyword], document)
    return inputs


def _of_models(models):
    inputs = {}
    for name, model in models.items():
        schema = TypeAdapter(model).json_schema()
        inputs |= of_schema(name, schema, schema)
    return inputs


def _of_value(forms, required):
    description = {"required": True} if required else {}
    if all("type" in form for form in forms):
        description["types"] = sorted({form["type"] for form in forms})

    for form in forms:
        # An object's default is made of those of its fields, which are described one by one.
        # An empty one is left out, since a schema shows it only if no factory makes it.
        if form.get("default") not in (None, [], {}) and "properties" not in form:
            description["default"] = form["default"]
        description |= {bound: form[bound] for bound in _LOWER_BOUNDS + _UPPER_BOUNDS if bound in form}
        if "enum" in form or "const" in form:
            description.setdefault("choices", []).extend(form.get("enum") or [form["const"]])
    return description


def _of_parameter(parameter):
    """Describe a command's flag or argument."""
    annotation = parameter.type_descriptor.annotation
    types = [{bool: "flag", int: "integer", float: "number"}.get(annotation, "string")]
    if parameter.multiple or parameter.nargs == -1:
        types.append("repeated")
    description = {
        "required": parameter.required or None,
        "types": types,
        "default": parameter.default,
        "choices": get_args(annotation) if get_origin(annotation) is Literal else None,
        "minimum": parameter.min,
        "maximum": parameter.max,
    }
    known = {key: value for key, value in description.items() if value is not None}
    return json.loads(json.dumps(known, default=str))  # A default may be a path.


def broken(released, today):
    """Yield a line for each input that is gone, has another default, or is harder to give."""
    for path, before in released.items():
        if path in today:
            yield from _changes(path, before, today[path])
        else:
            yield f"{path} is gone"

    for path, now in today.items():
        parent = path.rpartition(" > ")[0]
        if now.get("required") and path not in released and parent in released:
            yield f"{path} is new, and required"


def _changes(path, before, now):
    if now.get("required") and not before.get("required"):
        yield f"{path} has become required"
    elif not before.get("required") and now.get("default") != before.get("default"):
        yield f"{path} had the default {before.get('default')!r}, and now has {now.get('default')!r}"

    for key in ("types", "choices"):
        if key not in now:
            continue
        if key not in before or any(value not in now[key] for value in before[key]):
            yield f"{path} took the {key} {before.get(key, 'of any kind')}, and now takes only {now[key]}"

    for bound in _LOWER_BOUNDS:
        if now.get(bound, float("-inf")) > before.get(bound, float("-inf")):
            yield f"{path} has a higher {bound}: {now[bound]}"
    for bound in _UPPER_BOUNDS:
        if now.get(bound, float("inf")) < before.get(bound, float("inf")):
            yield f"{path} has a lower {bound}: {now[bound]}"
