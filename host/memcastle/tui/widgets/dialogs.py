"""Ask the user for a line of text, or for a yes."""

from collections.abc import Awaitable, Callable, Sequence

from rich.console import RenderableType
from rich.text import Text
from textual import work
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical, VerticalScroll
from textual.screen import ModalScreen
from textual.suggester import SuggestFromList
from textual.widgets import Footer, Static

from memcastle.model.errors import MemcastleError
from memcastle.tui.text import error_text, inert, one_line, plain
from memcastle.tui.widgets.box import Box


class _AnswerBox(Box):
    BINDINGS = [Binding("enter", "submit", "Go")]


class Prompt(ModalScreen[None]):
    """Asks for a line of text, and hands it to `accept`. If that raises, the error is shown and the text stays."""

    BINDINGS = [Binding("escape", "dismiss", "Leave")]

    def __init__(
        self,
        title: str,
        hint: str,
        accept: Callable[[str], Awaitable[None]],
        *,
        text: str = "",
        suggestions: Sequence[str] = (),
        is_secret: bool = False,
    ) -> None:
        super().__init__(classes="dialog")
        self._heading = one_line(title, "bold")
        self._hint = plain(hint, "dim")
        self._accept = accept
        self._is_accepting = False
        suggester = SuggestFromList(map(inert, suggestions), case_sensitive=False)
        self._box = _AnswerBox(inert(text), password=is_secret, suggester=suggester, select_on_focus=False)
        self._outcome = Static()

    def compose(self) -> ComposeResult:
        with Vertical():
            yield Static(self._heading)
            yield self._box
            yield self._outcome
            yield Static(self._hint)
        yield Footer(compact=True)

    def on_mount(self) -> None:
        self._outcome.display = False

    def on_input_submitted(self) -> None:
        if not self._is_accepting:
            self._is_accepting = True
            self._submit()

    @work
    async def _submit(self) -> None:
        self._outcome.display = True
        self._outcome.update(Text("Working…", "dim"))
        try:
            await self._accept(self._box.value.strip())
        except MemcastleError as error:
            self._outcome.update(error_text(error))
            self._is_accepting = False
            return
        self.dismiss()


class Question(ModalScreen[bool]):
    """Asks for a yes or a no."""

    BINDINGS = [Binding("y", "dismiss(True)", "Yes"), Binding("n,escape", "dismiss(False)", "No")]

    def __init__(self, question: str, details: str = "") -> None:
        super().__init__(classes="dialog")
        self._text = Text("\n\n").join(filter(None, [plain(question, "bold"), plain(details)]))

    def compose(self) -> ComposeResult:
        with VerticalScroll():
            yield Static(self._text)
        yield Footer(compact=True)


class Notice(ModalScreen[None]):
    """Shows something until it is closed."""

    BINDINGS = [
        Binding("escape,q,question_mark,f1", "dismiss", "Close"),
        Binding("j", "scroll(1)", "Scroll", key_display="↑↓"),
        Binding("k", "scroll(-1)", show=False),
    ]

    def __init__(self, content: RenderableType) -> None:
        super().__init__(classes="dialog")
        self._content = content

    def action_scroll(self, rows: int) -> None:
        self.query_one(VerticalScroll).scroll_relative(y=rows, animate=False)

    def compose(self) -> ComposeResult:
        with VerticalScroll():
            yield Static(self._content)
        yield Footer(compact=True)
