"""Describe the answers that a scenario gets, and compare two such descriptions.

The shape of an answer lists its key paths under their JSON types: `{"string": [".id", ".tags[]"]}`.
"""

from collections import defaultdict

_TYPES = {dict: "object", list: "array", str: "string", int: "integer", float: "number", bool: "boolean"}
# Programs branch on these, so their values are promised too.
_KEYWORD_PATHS = {".code", ".outcome", ".state", ".status", ".kind", ".kind.type", "[].type"}


class Answers(dict):
    """The descriptions of a scenario's answers, by the names of its steps.

    A step is named for its command, route or tool. A second use of one adds a case: `GET /api/jobs: empty`.
    """

    def add(self, name, case, bodies, **facts):
        """Describe an answer. `bodies` holds its JSON values by name, and `facts` must stay exactly as they are."""
        step = f"{name}: {case}" if case else name
        assert step not in self, f"two steps are named {step!r}"
        self[step] = facts | {"shapes": {part: shape_of(body) for part, body in bodies.items()}}


def is_error(answer):
    """Say whether a described answer holds an error code."""
    return any(type_name.startswith("= memcastle::") for shape in answer["shapes"].values() for type_name in shape)


def shape_of(value):
    """Return the key paths in a JSON value, by type. A keyword's value counts as a type: `= completed`."""
    paths = defaultdict(set)
    for path, item in _walk("", value):
        paths[_TYPES.get(type(item), "null")].add(path)
        if path in _KEYWORD_PATHS and isinstance(item, str):
            paths[f"= {item}"].add(path)
    return {type_name: sorted(paths[type_name]) for type_name in sorted(paths)}


def _walk(path, value):
    yield path, value
    if path.endswith(".cursor"):  # What a source keeps in it is that source's own affair.
        return
    if isinstance(value, dict):
        for key, item in value.items():
            name = "*" if "/" in key else key  # A path or a URL is data, and differs from run to run.
            yield from _walk(f"{path}.{name}", item)
    elif isinstance(value, list):
        for item in value:
            yield from _walk(f"{path}[]", item)


def broken(released, today):
    """Yield a line for each way in which today's answers lack what the release's had."""
    for step, before in released.items():
        if step not in today:
            yield f"{step}: this step was not run"
            continue
        now = today[step]
        for fact in before.keys() - {"shapes"}:
            if now.get(fact) != before[fact]:
                yield f"{step}: the {fact} was {before[fact]!r}, and is now {now.get(fact)!r}"
        for part, shape in before["shapes"].items():
            for change in _shape_changes(shape, now["shapes"].get(part, {})):
                yield f"{step}: {part}{change}"


def _shape_changes(before, now):
    types_now = defaultdict(list)
    for type_name, paths in now.items():
        for path in paths:
            types_now[path].append(type_name)

    for type_name, paths in before.items():
        for path in paths:
            if path not in types_now:
                yield f"{path} is gone"
            elif type_name != "null" and type_name not in types_now[path]:  # What was null may gain a value.
                yield f"{path} was {type_name}, and is now {', '.join(types_now[path])}"
