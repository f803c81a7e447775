"""Turn a stranger's text into HTML that runs nothing and loads nothing.

HTML in the text is shown as text, since `List<String>` in a conversation is meant that way. What the Markdown renderer
makes then goes through a sanitiser too, so that neither has to be right alone.
"""

import re
from collections.abc import Sequence
from typing import Any

import nh3
from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from markupsafe import Markup

from memcastle.model import limits
from memcastle.model.text import printable
from memcastle.web.highlighting import highlight_lines

_WEB_ADDRESS = re.compile(r"https?://", re.IGNORECASE)
_CODE_SPAN = re.compile(r"`([^`]+)`")
_MARKS = re.compile(r"\*\*(?P<strong>[^\s*][^*]*)\*\*|(?<!\S)#{2,6} ")
_FENCE = re.compile(r"^ *(?P<marks>`{3,}|~{3,})(?P<info>[^`\n]*)$", re.MULTILINE)
_MOST_GROWTH = 20  # A long address that is defined once may be referred to thousands of times.
_DEEPEST_HEADING = 6
_HEADINGS_ABOVE = 1  # The page has its own title.

_SANITISER = nh3.Cleaner(
    tags=set(
        "a blockquote br code em h2 h3 h4 h5 h6 hr li ol p pre s span strong table tbody td th thead tr ul".split()
    ),
    attributes={"a": {"href"}, "ol": {"start"}, "span": {"class"}},
    url_schemes={"http", "https", "mailto"},
    url_relative="deny",  # Such a link would lead to one of our own pages.
    link_rel="noopener noreferrer nofollow",
    # What may scroll sideways must be within the keyboard's reach.
    set_tag_attribute_values={"a": {"target": "_blank"}, "pre": {"tabindex": "0"}, "table": {"tabindex": "0"}},
)


class _Renderer(RendererHTML):
    """Colours code, lowers headings, and puts a link in the place of each image."""

    def fence(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        language, _, _ = tokens[idx].info.strip().partition(" ")
        lines = highlight_lines(tokens[idx].content, language)
        return "<pre><code>" + "\n".join(lines) + "</code></pre>\n"

    def heading_open(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        return f"<{_lowered(tokens[idx].tag)}>"

    def heading_close(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        return f"</{_lowered(tokens[idx].tag)}>\n"

    def link_open(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        env["in_link"] = True
        return self.renderToken(tokens, idx, options, env)

    def link_close(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        env["in_link"] = False
        is_empty = tokens[idx - 1].type == "link_open"
        return "link</a>" if is_empty else "</a>"

    def image(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        label = Markup('<span class="image">{}</span>').format(tokens[idx].content or "image")
        if env.get("in_link"):
            return str(label)
        return str(Markup('<a href="{}">{}</a>').format(tokens[idx].attrGet("src"), label))


def _lowered(heading: str) -> str:
    level = int(heading.removeprefix("h")) + _HEADINGS_ABOVE
    return f"h{min(level, _DEEPEST_HEADING)}"


def _parser(*, keeps_line_breaks: bool) -> MarkdownIt:
    parser = MarkdownIt("gfm-like", {"html": False, "breaks": keeps_line_breaks}, renderer_cls=_Renderer)
    assert parser.linkify
    parser.linkify.set({"fuzzy_link": False, "fuzzy_email": False})  # `setup.py` and `notes.md` are no hosts.
    return parser


_SPEECH = _parser(keeps_line_breaks=True)
_DOCUMENT = _parser(keeps_line_breaks=False)


def render_markdown(text: str, *, is_file: bool = False, hit_line: int | None = None) -> Markup:
    """Return Markdown as safe HTML. In speech a line break counts, and in a file it does not.

    The block that has `hit_line`, counting from 0, is marked as the hit. A text that is too large stays plain.
    """
    if len(text) > limits.WEB_RENDERED_CHARS:
        return render_plain(text, hit_line)
    parser = _DOCUMENT if is_file else _SPEECH
    tokens = parser.parse(printable(text))
    if _attribute_chars(tokens) > _MOST_GROWTH * len(text):
        return render_plain(text, hit_line)

    def html_of(some: Sequence[Token]) -> Markup:
        return Markup(_SANITISER.clean(parser.renderer.render(some, parser.options, {})))

    if hit_line is None:
        return html_of(tokens)
    start, end = _block_at(tokens, hit_line)
    hit = Markup('<div id="hit">{}</div>').format(html_of(tokens[start:end]))
    return html_of(tokens[:start]) + hit + html_of(tokens[end:])


def _attribute_chars(tokens: Sequence[Token]) -> int:
    """Return the length of all the addresses and titles of links and images."""
    inlines = (inline for token in tokens for inline in token.children or ())
    return sum(len(str(value)) for inline in inlines for value in inline.attrs.values())


def _block_at(tokens: Sequence[Token], line: int) -> tuple[int, int]:
    """Return where among the tokens the outermost block starts and ends that has a line, or is the last before it."""
    start = 0
    for place, token in enumerate(tokens):
        if token.level > 0 or token.map is None:
            continue
        if token.map[0] > line:
            return start, place
        start = place
    return start, len(tokens)


def render_plain(text: str, hit_line: int | None) -> Markup:
    """Return a text as HTML that shows it as it is written."""
    lines = [Markup.escape(line) for line in printable(text).split("\n")]
    if hit_line is not None and hit_line < len(lines):
        lines[hit_line] = Markup('<span id="hit">{}</span>').format(lines[hit_line])
    return Markup('<div class="verbatim">{}</div>').format(Markup("\n").join(lines))


def open_fence(text: str) -> str | None:
    """Return the line that opens the block of code in which some Markdown ends, if it ends in one."""
    opening = None
    for fence in _FENCE.finditer(text):
        if opening is None:
            opening = fence
        elif fence["marks"].startswith(opening["marks"]) and not fence["info"].strip():
            opening = None
    return opening[0] if opening else None


def with_highlights(text: str, spans: Sequence[tuple[int, int]]) -> Markup:
    """Return a text as HTML, with each span marked. The spans are in order."""
    pieces = []
    position = 0
    for start, end in spans:
        if start >= position:
            pieces.append(Markup.escape(printable(text[position:start])))
            pieces.append(Markup("<mark>{}</mark>").format(printable(text[start:end])))
            position = end
    pieces.append(Markup.escape(printable(text[position:])))
    return Markup().join(pieces)


def without_marks(snippet: Markup) -> Markup:
    """Return a snippet without the signs of Markdown that only clutter one line: emphasis, backticks and headings."""
    return Markup(_MARKS.sub(lambda match: match["strong"] or "", str(snippet)).replace("`", ""))


def with_code_spans(message: str) -> Markup:
    """Return one of memcastle's own messages as HTML, with what it has in backticks set as code."""
    return Markup(_CODE_SPAN.sub(r"<code>\1</code>", str(Markup.escape(printable(message)))))


def is_web_address(uri: str | None) -> bool:
    """Return whether an address may be linked to. A source chose it, so it might be `javascript:`."""
    return bool(uri and _WEB_ADDRESS.match(uri))
