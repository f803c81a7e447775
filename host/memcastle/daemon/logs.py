"""The daemon's log: to standard error, or to a file that is rotated."""

import asyncio
import json
import logging
import os
import threading
from datetime import UTC, datetime
from io import TextIOWrapper
from logging.handlers import RotatingFileHandler
from pathlib import Path

from memcastle.config.settings import LoggingTable
from memcastle.model import limits
from memcastle.model.redaction import redact
from memcastle.model.text import printable
from memcastle.private_files import coded_os_errors, make_folder

_LEVEL_ALIASES = {"trace": "debug", "warn": "warning"}


class _RedactingFormatter(logging.Formatter):
    """Formats a record as text or as JSON, without secrets or terminal escapes."""

    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        when = datetime.fromtimestamp(record.created, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        level = record.levelname.lower()
        message = redact(printable(super().format(record)))
        if self._as_json:
            return json.dumps({"time": when, "level": level, "message": message})
        # Indented, so that no text can pass for a line of its own.
        return f"{when} {level:<7} " + message.replace("\n", "\n    ")


class _PrivateFileHandler(RotatingFileHandler):
    """Rotates log files that only their owner can read."""

    def _open(self) -> TextIOWrapper:
        handle = os.open(self.baseFilename, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        return open(handle, "a", encoding="utf-8")


def start_logging(settings: LoggingTable, verbosity: int, file: Path | None) -> None:
    """Send this process's log to `file`, or else to standard error. Any `verbosity` turns on debug lines."""
    handler: logging.Handler = logging.StreamHandler()
    if file:
        with coded_os_errors(file):
            make_folder(file.parent)
            handler = _PrivateFileHandler(file, maxBytes=limits.DAEMON_LOG_BYTES, backupCount=limits.DAEMON_LOGS - 1)
    handler.setFormatter(_RedactingFormatter(as_json=settings.format == "json"))
    handler.addFilter(_is_worth_logging)
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.raiseExceptions = False  # A full disk must not fill standard error too.
    log = logging.getLogger("memcastle")
    level = "debug" if verbosity else _LEVEL_ALIASES.get(settings.level, settings.level)
    log.setLevel(level.upper())
    threading.excepthook = lambda crash: log.error("a thread has died", exc_info=crash.exc_value)


def _is_worth_logging(record: logging.LogRecord) -> bool:
    # A request that is cut off at shutdown is no error.
    error_type = record.exc_info[0] if record.exc_info else None
    return error_type is not asyncio.CancelledError
