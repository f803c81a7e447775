"""How long work reports on itself."""

from memcastle.model.jobs import Progress


class Observer:
    """Override what you want to hear of. Calls come from the thread that started the work."""

    def progress(self, progress: Progress) -> None:
        """The work has moved on."""

    def notice(self, message: str) -> None:
        """Something is taking long, such as a compilation or a rate limit."""

    def log(self, level: str, message: str) -> None:
        """A `debug`, `info` or `warning` line, redacted and safe to print."""

    def confirm(self, question: str) -> bool:
        """Whether to go on with something that needs the user's yes."""
        return False
