"""Record the promises of the memcastle that is imported: `python -m support.promises VERSION`."""

import sys
import tempfile
from contextlib import closing
from pathlib import Path

from support.clients import over_http
from support.daemon import Daemon
from support.home import Home
from support.promises import (
    command_scenario,
    inputs,
    python_api,
    records,
    route_scenario,
    schemas,
    source_tree,
    tool_scenario,
    variables,
)
from support.promises.answers import Answers

_SCENARIOS = {"command_answers": command_scenario, "route_answers": route_scenario, "tool_answers": tool_scenario}


def describe_all(scratch):
    """Return every record, by its kind."""
    promises = {
        "python": python_api.describe(),
        "commands": inputs.of_commands(),
        "settings": inputs.of_settings(),
        "packages": inputs.of_packages(),
        "variables": variables.describe(),
        "error_codes": source_tree.error_codes(),
        "files": source_tree.frozen_files(),
    }

    daemon = Daemon(_new_home(scratch, "daemon"))
    try:
        openapi = daemon.api.get("/openapi.json").json()
        promises["routes"] = inputs.of_routes(openapi)
        promises["route_fields"] = schemas.documented_fields(openapi)
        with over_http(daemon) as agent:
            promises["tools"] = inputs.of_tools(agent.tools())
    finally:
        daemon.stop()

    for kind, scenario in _SCENARIOS.items():
        promises[kind] = Answers()
        with closing(_new_home(scratch, kind)) as home:
            scenario.play(home, promises[kind])
    return promises


def _new_home(scratch, name):
    (scratch / name).mkdir()
    return Home(scratch / name / "home", scratch / "cache")


def main(version):
    release = records.RELEASED / version
    if (release / "promises").exists():
        sys.exit(f"{version} is recorded already, and a release's record never changes.")
    with tempfile.TemporaryDirectory() as scratch:
        for kind, promises in describe_all(Path(scratch).resolve()).items():
            records.write(release, kind, promises)


if __name__ == "__main__":
    main(*sys.argv[1:])
