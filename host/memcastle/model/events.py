"""How long work reports on itself."""

import memcastle  # As `memcastle.Progress`, the type is loaded only if a program asks for the type hints.


class Observer:
    """Receives the progress and messages of long work, such as a mine.

    Subclass it, and override what you want to hear of. Calls come from the thread that started the work.
    """

    def progress(self, progress: "memcastle.Progress") -> None:
        """Called when the work has moved on."""

    def notice(self, message: str) -> None:
        """Called when something is taking long, such as a compilation or a rate limit."""

    def log(self, level: str, message: str) -> None:
        """Called with a `debug`, `info` or `warning` line, which is redacted and safe to print."""

    def confirm(self, question: str) -> bool:
        """Return whether to go on with something that needs the user's yes. By default the answer is no."""
        return False
