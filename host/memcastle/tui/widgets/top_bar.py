"""The line at the top: the views, and how the palace is doing."""

from collections.abc import Sequence

from rich.style import Style
from rich.text import Text
from textual.events import Click
from textual.reactive import reactive
from textual.widget import Widget

from memcastle.tui.text import ACCENT, spread


class TopBar(Widget):
    """Names the views, with the current one marked. Where there is little room, the others are only numbers."""

    current = reactive(0)
    state = reactive(Text())

    def __init__(self, titles: Sequence[str]) -> None:
        super().__init__()
        self._titles = titles

    def render(self) -> Text:
        tabs = self._tabs(names_all=True)
        if tabs.cell_len + self.state.cell_len + 2 > self.size.width:
            tabs = self._tabs(names_all=False)
        return spread(tabs, self.state + " ", self.size.width)

    def _tabs(self, *, names_all: bool) -> Text:
        tabs = Text()
        for index, title in enumerate(self._titles):
            if index == self.current:
                tabs.append(f" {index + 1} {title} ", f"bold reverse {ACCENT}")
                continue
            tab = Text.assemble((f" {index + 1} ", "dim"), f"{title} " if names_all else "")
            tab.stylize(Style(meta={"view": index}))
            tabs += tab
        return tabs

    async def on_click(self, event: Click) -> None:
        if "view" in event.style.meta:
            await self.app.run_action(f"show_view({event.style.meta['view']})")
