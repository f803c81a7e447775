"""Recognize a Python module that is missing or broken. This imports no dependency, since any may be the one."""

from memcastle.model.errors import MemcastleError


def broken_installation(cause: str) -> MemcastleError:
    """Return the error for a module that cannot be loaded."""
    return MemcastleError(
        "install::broken",
        f"a Python module that memcastle needs is missing or broken: {cause}",
        "Reinstall memcastle: in its folder, run `pip install --force-reinstall .`",
    )


def import_failure(error: BaseException) -> MemcastleError | None:
    """Return the error to report if `error` came from importing a module, and otherwise `None`."""
    if isinstance(error, MemcastleError | MemoryError) or not isinstance(error, Exception):
        return None
    cause = f"{type(error).__name__}: {error}"
    module = _module_being_imported(error)
    if module:
        return broken_installation(f"{cause} (while importing {module})")
    if isinstance(error, ImportError | SyntaxError):
        return broken_installation(cause)
    return None


def _module_being_imported(error: Exception) -> str | None:
    """Return the name of the innermost module whose top-level code was running when `error` was raised."""
    module = None
    traceback = error.__traceback__
    while traceback:
        frame = traceback.tb_frame
        name = frame.f_globals.get("__name__")
        if frame.f_code.co_name == "<module>" and name != "__main__":
            module = name
        traceback = traceback.tb_next
    return module
