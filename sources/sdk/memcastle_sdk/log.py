"""Tell the user what is happening. `print` works too, and counts as `info`."""

from memcastle_sdk._host import crossing, interface


def debug(message: str) -> None:
    """Log a detail for whoever debugs the source. It is shown only with `-v`."""
    _write("DEBUG", message)


def info(message: str) -> None:
    """Log a message that is shown with `-v`."""
    _write("INFO", message)


def warning(message: str) -> None:
    """Log a message that is shown to the user, and kept with the job."""
    _write("WARNING", message)


def progress(current: int, total: int | None = None, message: str = "") -> None:
    """Move the progress bar to `current` out of `total`, in any unit. Leave out a total that is not known."""
    if total is not None:
        total = max(0, total)
    interface("log").progress(max(0, current), total, crossing(message))


def _write(level: str, message: str) -> None:
    host = interface("log")
    host.write(host.Level[level], crossing(message))
