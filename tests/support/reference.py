"""What is generated from the product: `docs/commands.md`, and the list of all that it promises.

`make reference` writes both. The list only ever grows.
"""

import dataclasses
import hashlib
import inspect
import pkgutil
import tempfile
import threading
from importlib import import_module
from pathlib import Path

import memcastle
import memcastle_conformance
import memcastle_sdk
from memcastle import backends
from memcastle.api.app import make_api
from memcastle.cli.main import COMMANDS, build_command
from memcastle.config.settings import Settings
from memcastle.mcp.schemas import flat_schema
from memcastle.mcp.tools import TOOLS
from memcastle.palace import backend

ROOT = Path(__file__).parents[2]
COMMANDS_PAGE, PROMISES = ROOT / "docs/commands.md", ROOT / "tests/released/promises.txt"
_GROUPS = "wings rooms drawers forgetting sources packages registries auth jobs miners triggers diary".split()
_PRIVATE = {"errand", "unattended", "config", "for_client"}


def commands(command=None, path="memcastle"):
    command = command or build_command([*COMMANDS])
    if not hasattr(command, "commands"):
        yield path, command
    for name, each in getattr(command, "commands", {}).items():
        yield from commands(each, f"{path} {name}")


def _options(command):
    return [each for each in command.params if each.param_type_name == "option" and not each.hidden]


def commands_page():
    _, _, flags = build_command([]).help.partition("\b\n")
    lines = ["# Commands", "", "`make reference` writes this page from `--help`.", "", "```text", flags.strip(), "```"]
    for path, command in commands():
        usage = [each.metavar for each in command.params if each.param_type_name == "argument" and each.metavar]
        lines += ["", f"## `{' '.join([path.removeprefix('memcastle '), *usage])}`"]
        for paragraph in inspect.cleandoc(command.help).split("\n\n"):
            lines += ["", paragraph.replace("\b", "```text") + "\n```" * ("\b" in paragraph)]
        lines += [""] * bool(_options(command))
        for option in _options(command):
            spelt = " ".join(filter(None, [max(option.opts, key=len), not option.is_flag and option.metavar]))
            lines.append(f"- `{spelt}`: {option.help or ''}".rstrip(": "))
    return "\n".join(lines) + "\n"


def promises():
    with tempfile.TemporaryDirectory() as home, memcastle.Castle(environ={"HOME": home}) as castle:
        return {*_commands(), *_routes(castle), *_tools(), *_settings(), *_python(castle), *_frozen_files()}


def _commands():
    for path, command in commands():
        yield f"command {path}"
        yield from (f"command {path} {flag}" for option in _options(command) for flag in option.opts)


def _routes(castle):
    document = make_api(castle, threading.Event()).openapi()
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            yield (route := f"route {method.upper()} {path}")
            yield from (f"{route} ?{each['name']}" for each in operation.get("parameters", ()) if each["in"] == "query")
    for name, schema in document["components"]["schemas"].items():
        yield from (f"json {name.rpartition('__')[2]}.{field}" for field in schema.get("properties", ()))


def _tools():
    for name, tool in TOOLS.items():
        yield f"tool {name}"
        yield from (f"tool {name} {each}" for each in flat_schema(tool.arguments).get("properties", ()))


def _settings():
    for table, field in Settings.model_fields.items():
        yield from (f"setting {table}.{key}" for key in getattr(field.annotation, "model_fields", ["*"]))


def _python(castle):
    for module in (memcastle, backends, memcastle_sdk, memcastle_conformance):
        for name in module.__all__:
            yield from _members(f"{module.__name__}.{name}", getattr(module, name))
    for group in _GROUPS:
        yield from _members(f"memcastle.Castle.{group}", type(getattr(castle, group)))
    for each in pkgutil.iter_modules(memcastle_sdk.__path__):
        if not each.name.startswith("_"):
            yield from _defined_in(import_module(f"memcastle_sdk.{each.name}"))
    yield from _defined_in(backend)


def _defined_in(module):
    for name, value in vars(module).items():
        if not name.startswith("_") and getattr(value, "__module__", None) == module.__name__:
            yield from _members(f"{module.__name__}.{name}", value)


def _members(path, value):
    yield f"python {path}"
    if inspect.isfunction(value):
        parameters = [each for each in inspect.signature(value).parameters.values() if each.name != "self"]
        for place, each in enumerate(parameters):
            yield f"python {path}({each.name}{'' if each.kind == each.KEYWORD_ONLY else f' at {place}'})"
    elif inspect.isclass(value):
        fields = [each.name for each in dataclasses.fields(value)] if dataclasses.is_dataclass(value) else []
        yield from (f"python {path}.{name}" for name in fields)
        for name, member in vars(value).items():
            if (name[0] != "_" and name not in _PRIVATE) or (name, value) == ("__init__", memcastle.Castle):
                yield from _members(f"{path}.{name}", member)


def _frozen_files():
    for path in (*ROOT.glob("wit/*/*.wit"), *ROOT.glob("host/**/migrations/*.sql")):
        yield f"file {path.relative_to(ROOT)} {hashlib.sha256(path.read_bytes()).hexdigest()[:16]}"


if __name__ == "__main__":
    COMMANDS_PAGE.write_text(commands_page())
    made = PROMISES.read_text().splitlines() if PROMISES.exists() else []
    PROMISES.write_text("".join(f"{line}\n" for line in sorted({*made, *promises()})))
