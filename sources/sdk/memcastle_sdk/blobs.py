"""Take the images and other binary data out of a file's text."""

import re

from memcastle_sdk.conversations import without_base64

_WINDOW = 250  # Every blob is long enough to cover a whole window of this size, and has no space in it.
_MIN_WRAPPED_LINES = 16
# Lines of nothing but base64, as in an email's attachment or a drawing, and the shorter line that ends them.
_WRAPPED = re.compile(
    rf"^(?:[A-Za-z0-9+/]{{64,}}+\n\n?){{{_MIN_WRAPPED_LINES},}}+(?:[A-Za-z0-9+/]*+==?$|[A-Za-z0-9+/]{{16,}}+$)?",
    re.MULTILINE,
)


def without_blobs(text: str) -> str:
    """Replace base64 with `[binary data]`: data URLs, runs of 500 or more characters, and 16 or more wrapped lines."""
    windows = range(0, len(text) - _WINDOW, _WINDOW)
    if "base64," not in text and all(" " in text[start : start + _WINDOW] for start in windows):
        return text
    # A private key is left whole, so that the host knows it and redacts all of it.
    if "PRIVATE KEY" not in text:
        text = _WRAPPED.sub(_replace_wrapped, text)
    return without_base64(text)


def _replace_wrapped(lines: re.Match[str]) -> str:
    block = lines[0]
    if block.islower() or block.isupper() or not re.search(r"\d", block):
        return block  # Such as a list of hashes, or a gene.
    line_feeds = block[len(block.rstrip("\n")) :]
    return "[binary data]" + line_feeds
