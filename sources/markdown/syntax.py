"""Find the headings, links and tags in a note's text, as Obsidian writes them. None counts inside code."""

import re
import unicodedata
from typing import NamedTuple
from urllib.parse import unquote

HEADING = re.compile(r"^#{1,6}[ \t]+(.+)", re.MULTILINE)

_LIST_MARKER = r"(?:[-*+]|\d{1,9}[.)])[ \t]"
_LIST_ITEM = re.compile(rf"[ \t>]*+{_LIST_MARKER}")
# A fence may lie in a list, a quotation or a callout.
_FENCE = re.compile(rf"(?P<prefix>(?:[ \t>]|{_LIST_MARKER})*+)(?P<fence>`{{3,}}+(?!.*`)|~{{3,}}+)(?P<info>.*)")
_INLINE_CODE = re.compile(r"(`(?<![`\\]`)`{0,7}+)(?!`)(?:[^`\n]++|`++)+?(?<!`)\1(?!`)")

_WIKILINK = re.compile(r"\[(?<!\\\[)\[([^\[\]\n]++)\]\]")
# The target is in angle brackets, or has no spaces and at most one level of parentheses. A title may follow.
_MARKDOWN_LINK = re.compile(
    r"""\](?<!\\\])\([ \t]*+(?:<([^<>\n]++)>|((?:[^\s()]|\([^\s()]*+\))++))(?:[ \t]++["'][^\n)]{0,300}+)?[ \t]*+\)"""
)
_LINK_DEFINITION = re.compile(r"^ {0,3}\[(?!\^)[^\[\]\n]++\]:[ \t]*+(?:<([^<>\n]++)>|(\S++))", re.MULTILINE)
_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:|//")

_HTML_TAG_OR_FORMULA = re.compile(r"<[A-Za-z][^<>\n]*+>|\$\$[^$]*+\$\$")
_HASHTAG = re.compile(r"#(?<![^\s>|*]#)([^\s#]++)")  # After a space, or a mark of emphasis, a quotation or a cell.
_TAG_PUNCTUATION = "_-/\u200d"  # The last joins the parts of an emoji.


class Target(NamedTuple):
    """What a link points to, without any heading, block or label."""

    name: str
    is_path: bool
    """Whether it is from a Markdown link, whose target is a path from the note's folder before it is anything else."""


def without_code(text: str) -> str:
    """Replace fenced, indented and inline code with as many spaces, so that offsets stay the same."""
    lines = []
    open_fence = ""
    fence_is_quoted = False
    in_paragraph = False
    in_list = False
    for line in text.split("\n"):
        if fence_is_quoted and not line.lstrip().startswith(">"):
            open_fence = ""  # The quotation has ended, and its code with it.
        fence = _FENCE.match(line) if "```" in line or "~~~" in line else None
        is_indented = line.startswith(("    ", "\t"))
        if not open_fence and _LIST_ITEM.match(line):
            in_list = True
        elif not open_fence and line[:1].strip() and not in_paragraph:
            in_list = False

        is_code = True
        if open_fence:
            if fence and fence["fence"].startswith(open_fence) and not fence["info"].strip():
                open_fence = ""
        elif fence:
            open_fence = fence["fence"]
            fence_is_quoted = ">" in fence["prefix"]
        else:
            is_code = is_indented and not in_paragraph and not in_list
        in_paragraph = not is_code and bool(line.strip())
        lines.append(" " * len(line) if is_code else line)
    return _INLINE_CODE.sub(_spaces, "\n".join(lines))


def _spaces(found: re.Match[str]) -> str:
    return " " * len(found[0])


def targets(prose: str) -> list[Target]:
    """Return the targets of the wikilinks, embeds and Markdown links in a text that is `without_code`."""
    found = [Target(wikilink_name(inside), is_path=False) for inside in _WIKILINK.findall(prose)]
    definitions = _LINK_DEFINITION.findall(prose) if "]:" in prose else []
    for bracketed, bare in _MARKDOWN_LINK.findall(prose) + definitions:
        address = bracketed or bare
        if not _URL.match(address):
            found.append(Target(unquote(address.partition("#")[0]), is_path=True))
    return [target for target in found if target.name]


def wikilink_name(inside: str) -> str:
    """Return the note that `note#heading|label` names. In a table, the bar has a backslash before it."""
    address = inside.partition("|")[0].removesuffix("\\")
    return address.partition("#")[0].strip()


def hashtags(prose: str) -> list[str]:
    """Return the tags in a text that is `without_code`, without their `#`. A number, as in `#12`, is no tag."""
    if "#" not in prose:
        return []
    for pattern in (_WIKILINK, _HTML_TAG_OR_FORMULA):
        prose = pattern.sub(" ", prose)
    tags = [_leading_tag(word) for word in _HASHTAG.findall(prose)]
    return [tag for tag in tags if tag.strip("0123456789-/")]


def _leading_tag(word: str) -> str:
    """Return a word up to the first character that a tag cannot have. Letters, marks, digits and emoji are allowed."""
    for index, char in enumerate(word):
        category = unicodedata.category(char)
        if category[0] not in "LMN" and category != "So" and char not in _TAG_PUNCTUATION:
            return word[:index]
    return word
