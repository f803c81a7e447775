"""Read JSON Schema and OpenAPI without regard to the names of their components."""


def operations(openapi):
    """Yield each route, such as `GET /api/status`, with its operation."""
    for path, methods in openapi["paths"].items():
        for method, operation in methods.items():
            yield f"{method.upper()} {path}", operation


def alternatives(schema, document):
    """Return the forms that a value may take, with references followed and unions taken apart."""
    shared = {key: value for key, value in schema.items() if key not in ("$ref", "anyOf", "oneOf", "discriminator")}
    if "$ref" in schema:
        target = document
        for key in schema["$ref"].split("/")[1:]:
            target = target[key]
        members = [target]
    else:
        members = schema.get("anyOf") or schema.get("oneOf")
    if not members:
        return [schema]
    return [form | shared for member in members for form in alternatives(member, document)]


def documented_fields(openapi):
    """Return, for each route, the paths of the fields that its successful answers are said to have."""
    fields = {}
    for route, operation in operations(openapi):
        paths = set()
        for status, response in operation["responses"].items():
            content = response.get("content", {}).get("application/json")
            if content and status.startswith("2"):
                paths.update(_field_paths("", content["schema"], openapi))
        fields[route] = sorted(paths)
    return fields


def _field_paths(path, schema, document, enclosing=()):
    for form in alternatives(schema, document):
        if form in enclosing:  # A schema may refer to itself.
            continue
        if "items" in form:
            yield from _field_paths(f"{path}[]", form["items"], document, (*enclosing, form))
        for name, field in form.get("properties", {}).items():
            yield f"{path}.{name}"
            yield from _field_paths(f"{path}.{name}", field, document, (*enclosing, form))
