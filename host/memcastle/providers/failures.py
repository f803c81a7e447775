"""Report what went wrong with a provider."""

from dataclasses import dataclass

from memcastle.model.errors import SourceFailed
from memcastle.model.redaction import redact
from memcastle.model.text import printable, shorten

EXCERPT_SOURCE_BYTES = 2_000
_EXCERPT_CHARS = 200


@dataclass(frozen=True)
class ProviderRole:
    """What a provider is used for, in the words that its errors need."""

    name: str
    """Such as "the embedding provider"."""
    error_code: str
    table: str
    """The table of the config that has its settings."""
    what_stays: str
    """A sentence on what a failure does not undo."""

    def failed(self, cause: str, help: str | None = None) -> SourceFailed:
        """Return the error for a provider that failed. `cause` is a predicate, such as "cannot be started"."""
        help = help or f"Check the settings under [{self.table}], and try again."
        return SourceFailed(self.error_code, f"{self.name} {cause}", help)

    def failed_saying(self, cause: str, output: bytes, api_key: str | None) -> SourceFailed:
        """Return the error for a provider that failed, with the start of its own words as the error's `quote`."""
        quote = f": {excerpt(output, api_key)}"
        help = f"Check the settings under [{self.table}]. Only a run in a terminal shows the provider's own words."
        error = self.failed(cause + quote, help)
        error.quote = quote
        return error


def excerpt(output: bytes, api_key: str | None) -> str:
    """Return the start of a provider's output for an error message, on one line and without secrets."""
    text = output[:EXCERPT_SOURCE_BYTES].decode(errors="replace")
    text = " ".join(text.split())
    if api_key:
        text = text.replace(api_key, "…")
    return shorten(redact(printable(text)), _EXCERPT_CHARS)
