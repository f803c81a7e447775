"""Mined text is a stranger's: nothing in it is obeyed by Textual or by the terminal."""

import re
import webbrowser

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.console import Console

from memcastle.tui.reading.markdown import coloured_lines, markdown_rows
from memcastle.tui.text import inert
from support.tui import tui

MARKUP = "[@click=app.quit]go[/][b]$x[/nope]"
ESCAPES = "\x1b[31m\x1b]0;title\x07\x1b]8;;https://example.invalid\x1b\\\x9b2J\x08\u202e\u2066\u200f"
HOSTILE = MARKUP + ESCAPES
LINKS = "[there](https://example.invalid/a) ![pic](https://example.invalid/b) <a href='x'>tag</a> &#x202e;&#27;[2J"
OBEYED = re.compile("[\x00-\x1f\x7f-\x9f\u200e\u200f\u202a-\u202e\u2066-\u2069]")

SOURCE = f"""
def acquire(self, run):
    log.warning({HOSTILE!r})
    if run.identity.locator == "failing":
        raise ValueError({HOSTILE!r})
    yield Raw("one", "text")

def normalize(self, raw):
    return Document({f"Payload {HOSTILE} {LINKS}"!r}, title={f"Title {HOSTILE}"!r}, project={MARKUP.replace("/", "")!r})
"""


def assert_inert(screen):
    for segment in screen.segments:
        assert not OBEYED.search(segment.text), repr(segment.text)
        if segment.style:
            assert not segment.style.link
            assert "@click" not in segment.style.meta


@pytest.mark.anyio
async def test_texts_titles_and_projects_stay_text_and_no_link_opens(home, monkeypatch):
    opened = []
    monkeypatch.setattr(webbrowser, "open", opened.append)
    home.add_source(SOURCE)
    home.mine("tested")
    async with tui(home, size=(220, 20)) as screen:
        await screen.sees(f"Title {MARKUP}", f"Payload {MARKUP}", MARKUP.replace("/", "") + " · tested")
        assert "there (https://example.invalid/a)" in screen.pane
        assert "<a href='x'>tag</a>" in screen.pane
        assert_inert(screen)

        await screen.paste("payload " + ESCAPES)
        await screen.sees("1 hit")
        assert_inert(screen)

        for word in ("]go[", "there ("):
            y, line = [(y, line) for y, line in enumerate(screen.text.splitlines()) if word in line][-1]
            await screen.pilot.click(offset=(line.rindex(word) + 1, y))
        assert screen.app.return_code is None
    assert opened == []


@pytest.mark.slow
@pytest.mark.anyio
async def test_errors_logs_questions_and_messages_stay_text(home, steps):
    home.add_source(SOURCE, '[locator]\ndescription = "Any name"')
    steps.hold(0)
    async with tui(home, size=(220, 40), view="3") as screen:
        await screen.press("n")
        await screen.answer(f"'{MARKUP}'")
        await screen.until(lambda: screen.text.count(MARKUP) >= 1 and "[memcastle::" in screen.text)
        assert_inert(screen)

        await screen.answer("tested failing")
        await screen.job_is("failed")
        await screen.sees(f"mine tested failing  tested: ValueError: {MARKUP}")  # The line that tells of the failure.
        assert MARKUP in screen.chosen
        await screen.until(lambda: re.search(rf"Log .*{re.escape(MARKUP)}", screen.pane))
        assert_inert(screen)

        screen.castle.mine("steps", MARKUP, detach=True)
        await screen.sees("queued")
        await screen.press("home", "c")
        await screen.sees(f"Cancel mine steps {MARKUP}?")
        assert_inert(screen)


PIECES = [
    "\n",
    "\n\n",
    "# ",
    "> ",
    "- ",
    "1. ",
    "```",
    "|a|b|\n|-|-|\n",
    "**",
    "`",
    "[a](b)",
    "<b>",
    "\t",
    "界",
    "word ",
]
MARKDOWN = st.lists(st.sampled_from([*PIECES, *ESCAPES, ESCAPES, MARKUP]), max_size=30).map("".join)


@settings(max_examples=60)
@given(MARKDOWN, st.integers(12, 100))
def test_any_markdown_fits_its_width_and_has_no_link(text, width):
    console = Console()
    for row in markdown_rows(text, width, keeps_breaks=True):
        assert row.cell_len <= width
        assert not OBEYED.search(row.plain)
        assert not any(segment.style and segment.style.link for segment in row.render(console))


@settings(max_examples=40)
@given(MARKDOWN, st.sampled_from(["python", "markdown", "no such language"]))
def test_colouring_keeps_every_line_of_code(code, language):
    assert [line.plain for line in coloured_lines(code, language)] == inert(code).split("\n")
