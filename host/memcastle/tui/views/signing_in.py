"""Sign a source in: through OAuth if it has an app of its own, and otherwise with a token."""

from rich.text import Text
from textual.binding import Binding

from memcastle.catalog.entries import SourceInfo
from memcastle.tui.calls import in_thread
from memcastle.tui.text import GOOD, inert, plain
from memcastle.tui.views.view import Said, View
from memcastle.tui.widgets.dialogs import Notice, Prompt


class _Address(Notice):
    """Tells the user where to sign in. No browser is opened."""

    BINDINGS = [Binding("y", "copy", "Copy the address")]

    def __init__(self, source: str, url: str, code: str | None) -> None:
        parts = [plain(f"Sign in to {source}\n\n", "bold"), plain(f"Open {url}")]
        if code:
            parts += [plain("\nand enter the code "), plain(code, "bold")]
        parts.append(plain("\n\nWaiting for you to finish there. You may close this meanwhile.", "dim"))
        super().__init__(Text.assemble(*parts))
        self._url = inert(url)

    def action_copy(self) -> None:
        self.app.copy_to_clipboard(self._url)


async def sign_in(view: View, source: SourceInfo) -> None:
    """Sign in the default account of a source that takes a credential."""
    auth = view.castle.auth
    has_app, hint = await in_thread(auth.how, source.name)
    if has_app:
        await _with_oauth(view, source.name)
        return

    async def accept(token: str) -> None:
        await in_thread(auth.with_token, source.name, token)
        _report_success(view, source.name)

    # The prompt names the server, so that the user does not paste another's token.
    server = source.auth[0].endpoint
    where = f" at {server}" if server else ""
    other_ways = f"`memcastle source auth {source.name} --help` has the other ways to sign in."
    hints = "\n\n".join(filter(None, [hint, other_ways]))
    view.app.push_screen(Prompt(f"Token for {source.name}{where}", hints, accept, is_secret=True))


async def _with_oauth(view: View, source: str) -> None:
    app = view.app
    shown: list[_Address] = []

    def show(url: str, code: str | None) -> None:
        shown.append(_Address(source, url, code))
        app.push_screen(shown[-1])

    try:
        await in_thread(view.castle.auth.with_oauth, source, lambda url, code: app.call_from_thread(show, url, code))
    finally:
        if app.is_running and app.screen in shown:
            app.pop_screen()
    _report_success(view, source)


def _report_success(view: View, source: str) -> None:
    view.post_message(Said(plain(f"{source} is signed in.", GOOD)))
    view.reload()
