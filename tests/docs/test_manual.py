"""The manual is true."""

import re
import shlex
from pathlib import Path

import pytest

from memcastle.config.settings import Settings
from support import first_screen, reference

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def shell_lines(page):
    for block in re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL):
        yield from (shlex.split(line, comments=True) for line in block.replace("\\\n", "").splitlines())


def test_the_page_of_commands_is_up_to_date():
    assert reference.COMMANDS_PAGE.read_text() == reference.commands_page(), "run `make reference`"


def test_the_readmes_commands_lead_to_a_whole_conversation(home):
    """`.ci/run` runs the lines that start with `make`."""
    answers = first_screen.play(home)
    assert first_screen.ANSWER in answers["search"][0]["snippet"]
    assert "monotonic deadline" in answers["show"]["turns"][-1]["text"]
    assert "Storage" in [entry["subject"] for entry in answers["timeline"]]
    assert "The countdown sometimes skips a second." in answers["ui"]


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_every_link_leads_somewhere_and_every_flag_exists(page):
    without_code = re.sub(r"`[^`\n]+`", "", page.read_text())
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", without_code):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", path.read_text().lower())
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]
    flags = {path: {flag for each in command.params for flag in each.opts} for path, command in reference.commands()}
    for words in shell_lines(page):
        if words[:1] == ["memcastle"] and "|" not in words:
            (known,) = (flags[path] for path in flags if f"{' '.join(words)} ".startswith(f"{path} "))
            assert {word for word in words if word.startswith("--")} <= known, words


def test_every_setting_and_error_code_is_documented():
    page = (ROOT / "docs/configuration.md").read_text()
    for table, keys in Settings().values().items():
        for key in keys.types() if table != "endpoints" else ():
            assert re.search(rf"`{table}\.({key}`|[^|]*`\.{key}`)", page), f"{table}.{key}"
    code = "".join(path.read_text() for path in ROOT.glob("host/**/*.py"))
    for area, name in {*re.findall(r'"(?:memcastle::)?([a-z]+)::([a-z_]+)[":]', code)}:
        assert area == "memcastle" or re.search(rf"`{area}::`.*`{name}`", page), f"{area}::{name}"
