"""A box for one line of text."""

from textual import events
from textual.widgets import Input


class Box(Input):
    """An `Input` that acts on keys in the order in which they were typed.

    Textual inserts a letter at once, but acts on Backspace, Home or Enter only after that key has bubbled up to the
    application. When keys arrive together, as over SSH or on a busy machine, later letters would overtake it.
    """

    async def on_key(self, event: events.Key) -> None:
        if event.is_printable:
            return
        bound = self.screen.active_bindings.get(event.key)
        if bound and bound.node is self:
            event.stop()
            await self.run_action(bound.binding.action)
