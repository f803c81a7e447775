"""A stranger's text becomes HTML that runs nothing and loads nothing."""

from datetime import date, timedelta
from html.parser import HTMLParser

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memcastle.model import limits
from memcastle.model.line_numbers import lines_of
from memcastle.model.summary import DayActivity
from memcastle.model.text import printable
from memcastle.web.activity_chart import BARS, chart_of
from memcastle.web.highlighting import highlight_lines
from memcastle.web.markup import open_fence, render_markdown, with_code_spans, with_highlights, without_marks
from support.web import HOSTILE

PIECES = [
    HOSTILE,
    *"[a](javascript:alert(1)) [a](JaVa&#115;cript:x) [a](data:text/html,x) [a](/ui/x) [a](//h.example)".split(),
    *"![a](https://h.example/a.png) [![a](https://h.example/a.png)](https://h.example) <https://h.example>".split(),
    *"``` ```python ```html ** ` # > - | --- <svg/onload=x> <!-- --> <style> \" ' &lt; \x1b[31m \u202e word".split(),
    *("\n", "\n\n", " ", "    ", "\r", "\ufeff", '[a](https://h.example "t\\" onclick=x")'),
]
texts = st.lists(st.sampled_from(PIECES), max_size=14).map("".join)
HARMLESS_TAGS = (
    "a blockquote br code div em h2 h3 h4 h5 h6 hr li mark ol p pre s span strong table tbody td th thead tr ul"
)


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.elements, self.text = [], ""
        self.feed(str(html))
        self.close()

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data

    def check_is_harmless(self):
        for tag, attributes in self.elements:
            assert tag in HARMLESS_TAGS.split()
            assert attributes.keys() <= {"class", "href", "id", "rel", "start", "tabindex", "target", "title"}
            assert attributes.get("href", "https:").startswith(("https:", "http:", "mailto:"))
        return self


@settings(max_examples=150)
@given(texts, st.none() | st.integers(0, 5))
def test_no_markdown_makes_a_harmful_element_and_marking_the_hit_loses_nothing(text, hit_line):
    marked = Parsed(render_markdown(text, hit_line=hit_line)).check_is_harmless()
    assert marked.text.split() == Parsed(render_markdown(text)).text.split()
    Parsed(with_code_spans(text)).check_is_harmless()
    Parsed(without_marks(with_highlights(text, [(1, 4), (2, 3), (9, 12)]))).check_is_harmless()


@settings(max_examples=60)
@given(texts, st.sampled_from(["python", "HTML", "json", "console", "unknown"]))
def test_coloured_code_keeps_its_text_line_for_line(code, language):
    lines = [Parsed(line).check_is_harmless().text.strip("\ufeff") for line in highlight_lines(code, language)]
    assert lines == [line.strip("\ufeff") for line in lines_of(printable(code))]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a `List<String>` or <b>bold</b>", "<code>List&lt;String&gt;</code> or &lt;b&gt;bold&lt;/b&gt;"),
        ("see setup.py", "<p>see setup.py</p>"),
        ("at https://h.example/a", '<a href="https://h.example/a"'),
        ("![a cat](https://h.example/c.png)", '<span class="image">a cat</span></a>'),
        ("```py\ndef f(): pass\n```", '<span class="t-k">def</span>'),
        ("# Title", "<h2>Title</h2>"),
        ("a|b\n-|-\n1|2", "<td>2</td>"),
    ],
)
def test_markdown_is_rendered_and_html_stays_text(text, expected):
    assert expected in render_markdown(text)


def test_messages_and_snippets_keep_their_own_markup_and_escape_the_rest():
    assert with_code_spans("Run `a <b>` & go") == "Run <code>a &lt;b&gt;</code> &amp; go"
    assert without_marks(with_highlights("**a <b>** `c`", [(2, 3)])) == "<mark>a</mark> &lt;b&gt; c"


def test_what_is_too_large_to_render_is_shown_whole_as_text():
    text = "**<b>**\n" * (limits.WEB_RENDERED_CHARS // 8 + 1)
    assert Parsed(render_markdown(text, hit_line=3)).check_is_harmless().text == text
    line = "x = 1; " * limits.WEB_COLOURED_LINE_CHARS
    assert highlight_lines(line, "python") == [line]


def test_a_long_address_is_not_repeated_for_each_reference_to_it():
    text = f"[a]: https://h.example/{'a' * 1_000}\n\n"
    assert render_markdown(text + "[a] " * 3).count("<a ") == 3
    assert render_markdown(text + "[a] " * 200).count("<a ") == 0


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a\n```py\nb\n", "```py"),
        ("```py\nb\n```\n", None),
        ("````md\n```\nb\n", "````md"),
        ("~~~\n```\n~~~ no\n", "~~~"),
        ("```code``` in a line\n", None),
    ],
)
def test_an_open_fence_is_told_from_a_closed_one(text, expected):
    assert open_fence(text) == expected


@settings(max_examples=40)
@given(st.dictionaries(st.integers(0, 350), st.integers(1, 9_999), min_size=1))
def test_the_chart_counts_each_day_once(counts):
    days = [DayActivity(date(2026, 1, 1) + timedelta(days=day), count) for day, count in sorted(counts.items())]
    bars = chart_of(days).bars
    assert len(bars) == BARS and max(bar.height for bar in bars) == 1
    assert sum(bar.count for bar in bars) == sum(counts.values())
