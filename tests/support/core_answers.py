"""Call the core tools, and take their answers apart as a model would."""

import re

_NEXT_CALL = re.compile(r'^(?:More|More hits|Older): .*(id|cursor)="(\S+)"\.\Z', re.MULTILINE)


class CoreAgent:
    """`agent("search", query=…)` returns the text of the answer, once it has checked that against its bound."""

    def __init__(self, client):
        self.client = client

    def __call__(self, tool, /, **arguments):
        text = self.client.text(tool, arguments)
        assert len(text) <= max(arguments.get("max_chars", 4_000), 2_000) and len(text.encode()) <= 9_000
        return text

    def error(self, tool, /, **arguments):
        text = self.client.text(tool, arguments, is_error=True)
        assert len(text) <= 4_000
        return text

    def pages(self, tool, /, **arguments):
        """Every answer, for as long as its last line says how to get more."""
        pages = [self(tool, **arguments)]
        while more := _NEXT_CALL.search(pages[-1]):
            name, value = more.groups()
            assert arguments.get(name) != value, "the page made no progress"
            arguments[name] = value
            pages.append(self(tool, **arguments))
        return pages


def framing(answer):
    """The lines that are memcastle's own, with the labels that it quotes left empty."""
    return [re.sub(r'"(?:[^"\\]|\\.)*"', '""', line) for line in answer.splitlines() if not line.startswith(">")]


def ids_in(answer):
    """The ids of the items in an answer, in order."""
    return re.findall(r"\[([0-9a-f]{7}(?:\+\d+)?)\]", "\n".join(framing(answer)))


def quoted(answer):
    """The lines of stored text."""
    return [line[2:] for line in answer.splitlines() if line.startswith(">")]
