"""`memcastle --help` lists the commands by what a person wants to do."""

import re

from memcastle.cli.commands import COMMANDS
from memcastle.cli.help_groups import GROUPS

SCREEN_LINES = 24


def test_every_command_is_in_exactly_one_group():
    grouped = [name for names in GROUPS.values() for name in names]
    assert sorted(grouped) == sorted(COMMANDS), "give each command one place in `cli/help_groups.py`"


def test_the_help_lists_every_command_and_the_everyday_ones_on_its_first_screen(home):
    shown = home.run("--help")[1]
    listed = re.findall(r"^  ([a-z][a-z-]+)  +\S", shown, re.MULTILINE)
    assert listed[:5] == ["search", "show", "timeline", "note", "mine"]
    assert sorted(listed) == sorted(COMMANDS)
    assert any(line.startswith("  mine ") for line in shown.splitlines()[:SCREEN_LINES])
    assert "--palace PATH" in shown
