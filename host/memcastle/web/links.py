"""Where the pages are, and the one-time links that sign a browser in to them."""

from memcastle.config.passes import Passes
from memcastle.model import limits

BASE = "/ui/"
SIGN_IN = f"{BASE}sign-in"

_PURPOSE = "link"


def new_link(server_url: str, passes: Passes, mode: str) -> str:
    """Return a link that signs one browser in, with no more freedom than `mode` gives."""
    code = passes.issue(_PURPOSE, mode, limits.WEB_LINK_SECS)
    return f"{server_url}{SIGN_IN}?code={code}"


def use_link(passes: Passes, code: str) -> str | None:
    """Return the mode that a link's code grants, or `None` if it has been used or has expired."""
    return passes.use_up(_PURPOSE, code)
