"""Commands, routes and tools still answer with all that they did at a release."""

import pytest

from support.promises import answers, command_scenario, route_scenario, tool_scenario
from support.promises.records import RELEASES, assert_kept, every_release, read

# What no scenario runs to success, and why.
NOT_EXERCISED = {}


def assert_answers_kept(scenario, home, kind):
    """Play a scenario once, and compare its answers with those of every release."""
    released = [read(release, kind) for release in RELEASES]
    today = answers.Answers()
    try:
        scenario.play(home, today)
    except Exception:
        # A broken promise in an earlier answer is the likely cause, and says more than this error does.
        released = [{step: record[step] for step in record if step in today} for record in released]
        raise
    finally:
        assert_kept(line for record in released for line in answers.broken(record, today))


def test_commands_answer_as_they_did(home):
    assert_answers_kept(command_scenario, home, "command_answers")


def test_routes_answer_as_they_did(home):
    assert_answers_kept(route_scenario, home, "route_answers")


def test_tools_answer_as_they_did(home):
    assert_answers_kept(tool_scenario, home, "tool_answers")


@every_release
@pytest.mark.parametrize("kind", ["command", "route", "tool"])
def test_every_released_command_route_and_tool_is_exercised(release, kind):
    names = {path for path in read(release, f"{kind}s") if " > " not in path}
    steps = read(release, f"{kind}_answers")
    exercised = {step.partition(": ")[0] for step, answer in steps.items() if not answers.is_error(answer)}
    assert names - exercised == names & NOT_EXERCISED.keys()
