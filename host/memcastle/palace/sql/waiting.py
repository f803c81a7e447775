"""Tell the user what a write is waiting for, in the same words on both databases."""

IMPORT_LOCK = "import"
"""The lock that the pages of mines share, and that an import takes exclusively."""

QUIET_WAIT_SECS = 2
"""A writer that has waited for so long says why."""


def name_writer(*, is_import: bool) -> str:
    """Return what to call the writer that holds the others up."""
    return "an import" if is_import else "another process"


def report_wait(*, is_import: bool) -> None:
    """Log that a write has to wait. A command prints this on standard error."""
    import logging  # Every command loads this module, and few wait.

    logging.getLogger("memcastle").warning("waiting for %s to finish writing", name_writer(is_import=is_import))
