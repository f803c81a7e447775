"""Show how a long command is doing, on standard error."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Self

from memcastle.cli.terminal import has_colour, terminal
from memcastle.cli.text import Line, dim, render, warn
from memcastle.model.events import Observer
from memcastle.model.jobs import Progress
from memcastle.model.text import printable, shorten

if TYPE_CHECKING:
    import rich.progress

# A run that ends sooner shows no bar, and does not pay for importing one.
_BAR_DELAY_SECS = 0.4
_TITLE_WIDTH = 36
_VERBOSITY_NEEDED = {"warning": 0, "info": 1, "debug": 2}


class ProgressDisplay(Observer):
    """An observer that prints notices and warnings, and asks questions. Used in `with`, it draws a progress bar too."""

    def __init__(self, title: str | None = "") -> None:
        """With `None` for a title, it has only the rows that `show` adds."""
        self._title = title
        self._latest: dict[str, Progress] = {} if title is None else {title: Progress()}
        self._rows: dict[str, rich.progress.TaskID] = {}
        self._bar: rich.progress.Progress | None = None
        self._has_ended = False
        self._lock = threading.RLock()  # The bar is started on the timer's thread.
        self._timer = threading.Timer(_BAR_DELAY_SECS, self._start_bar)

    def __enter__(self) -> Self:
        if sys.stderr.isatty():
            self._timer.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop_bar()

    def _start_bar(self) -> None:
        from rich import progress
        from rich.console import Console
        from rich.table import Column

        with self._lock:
            if self._has_ended:
                return  # The run ended during the imports.
            self._bar = progress.Progress(
                progress.TextColumn("{task.description}", markup=False),
                progress.BarColumn(bar_width=20),
                progress.TaskProgressColumn(),
                progress.TextColumn("{task.fields[message]}", markup=False, table_column=Column(no_wrap=True)),
                console=Console(stderr=True),
                transient=True,
                redirect_stdout=False,
                redirect_stderr=False,
            )
            self._rows = {}
            for title, latest in self._latest.items():
                self.show(title, latest)
            self._bar.start()

    def _stop_bar(self) -> None:
        with self._lock:
            self._timer.cancel()
            self._has_ended = True
            if self._bar:
                self._bar.stop()
            self._bar = None

    def progress(self, progress: Progress) -> None:
        self.show(self._title or "", progress)

    def show(self, title: str, progress: Progress) -> None:
        """Move the row that has this title, and add it if it is new."""
        with self._lock:
            self._latest[title] = progress
            if not self._bar:
                return
            if title not in self._rows:
                self._rows[title] = self._bar.add_task(shorten(printable(title), _TITLE_WIDTH), total=None, message="")
            row = self._rows[title]
            self._bar.update(row, completed=progress.current, total=progress.total, message=progress.message)

    def hide(self, title: str) -> None:
        """Take away the row that has this title."""
        with self._lock:
            del self._latest[title]
            if self._bar:
                self._bar.remove_task(self._rows.pop(title))

    @contextmanager
    def set_aside(self) -> Iterator[None]:
        """Keep the bar out of the way of what the block prints."""
        with self._lock:
            bar = self._bar
            self._bar = None
            if bar:
                bar.stop()
            yield
            if bar:
                self._start_bar()  # A new one, since the old would erase as many lines as it last had.

    def notice(self, message: str) -> None:
        self._tell(message)

    def log(self, level: str, message: str) -> None:
        if terminal.verbosity >= _VERBOSITY_NEEDED[level]:
            label = warn(level) if level == "warning" else dim(level)
            self._tell([label, f": {message}"])

    def confirm(self, question: str) -> bool:
        """Ask a question, with the bar out of the way until it is answered."""
        with self.set_aside():
            return terminal.ask(question)

    def _tell(self, line: Line) -> None:
        """Print a line on standard error, above the bar if there is one."""
        with self._lock:
            if self._bar is None:
                terminal.tell(line)
                return
            from rich.text import Text

            rendered = render(line, has_colour(sys.stderr))
            self._bar.console.print(Text.from_ansi(rendered), soft_wrap=True)  # A command in it can be copied.
