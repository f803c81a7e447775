"""Tell the user what is happening. `print` works too, and counts as `info`."""

from memcastle_sdk._host import crossing, interface


def debug(message: str) -> None:
    _write("DEBUG", message)


def info(message: str) -> None:
    _write("INFO", message)


def warning(message: str) -> None:
    """Shown to the user, and kept with the job."""
    _write("WARNING", message)


def progress(current: int, total: int | None = None, message: str = "") -> None:
    interface("log").progress(max(0, current), total and max(0, total), crossing(message))


def _write(level: str, message: str) -> None:
    host = interface("log")
    host.write(host.Level[level], crossing(message))
