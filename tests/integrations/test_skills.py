"""The skills name only tools, arguments and commands that exist."""

import json
import re
import shlex

import pytest
import yaml

from memcastle.mcp.core.tools import CORE_TOOLS
from memcastle.services.integrations.wiring import ASSETS
from support import reference
from support.clients import over_stdio

SKILLS = sorted(ASSETS.glob("skills/*/SKILL.md"))
ALL_TEXT = "\n".join(path.read_text() for path in SKILLS)


@pytest.mark.parametrize("skill", SKILLS, ids=lambda path: path.parent.name)
def test_a_skill_has_the_front_matter_that_agents_ask_for(skill):
    front_matter = yaml.safe_load(skill.read_text().split("---\n")[1])
    assert front_matter["name"] == skill.parent.name
    assert re.fullmatch(r"[a-z0-9-]{1,64}", front_matter["name"])
    assert 0 < len(front_matter["description"]) <= 1_024


def test_the_skills_name_every_core_tool_and_no_other():
    assert set(re.findall(r"memcastle_\w+", ALL_TEXT)) == set(CORE_TOOLS)


def test_every_call_in_the_skills_works(home):
    calls = re.findall(r"memcastle_(\w+) (\{.*\})", ALL_TEXT)
    assert len(calls) == len(re.findall(r"memcastle_\w+", ALL_TEXT)), "give each tool that is named an example"
    memories = home.castle.memories
    with over_stdio(home, home.path, "--tools", "core") as agent:
        schemas = {tool.name: tool.input_schema for tool in agent.tools()}
        for number, (tool, text) in enumerate(calls):
            arguments = json.loads(text)
            assert arguments.keys() <= schemas[f"memcastle_{tool}"]["properties"].keys(), text
            for key in arguments.keys() & {"id", "other"}:
                arguments[key] = memories.remember(f"The {key} of call {number}.").drawer.id
            agent.text(tool, arguments)


def test_every_command_in_the_skills_exists_with_its_flags():
    in_blocks = re.findall(r"(?m)^memcastle .*", "".join(re.findall(r"```sh\n(.*?)```", ALL_TEXT, re.DOTALL)))
    in_prose = re.findall(r"`(memcastle [^`]+)`", ALL_TEXT)
    assert in_blocks
    assert in_prose
    commands = dict(reference.commands())
    for line in in_blocks + in_prose:
        (path,) = (path for path in commands if f"{line} ".startswith(f"{path} "))
        arguments = shlex.split(line.removeprefix(path), comments=True)
        commands[path].make_context(path, arguments)  # Raises for a flag or an argument that it does not take.
