"""The protocol of an extraction provider, its name, and what the user is told of it."""

from collections.abc import Sequence
from typing import Any, Protocol
from urllib.parse import urlsplit

from memcastle.config.settings import ExtractionTable
from memcastle.model.errors import InvalidInput
from memcastle.model.extraction import BUILT_IN
from memcastle.model.preferences import Preference
from memcastle.model.text import one_line
from memcastle.providers.failures import ProviderRole
from memcastle_registry.urls import is_loopback

ROLE = ProviderRole("the extraction provider", "extract::failed", "extraction", "What is extracted stays.")
_MODEL_NAME_CHARS = 200


class Provider(Protocol):
    """A server or a command that reads texts."""

    @property
    def batch_size(self) -> int:
        """How many texts it takes at once."""

    def ask(self, texts: Sequence[str], preferences: Sequence[Preference] | None) -> list[Any]:
        """Return the JSON that it gives for each text, unchecked. Raise `SourceFailed` if the provider fails.

        `preferences` says how far each text's source is believed, if the user has set any.
        """

    def close(self) -> None: ...


def extractor_names(settings: ExtractionTable) -> list[str]:
    """Return the names of the extractors that are on: the built-in one, and then any provider, as `http:MODEL`."""
    if settings.is_off:
        return []
    if not settings.has_provider:
        return [BUILT_IN]
    name = "command" if settings.provider == "command" else "http"
    if settings.model:
        name += f":{one_line(settings.model, _MODEL_NAME_CHARS)}"
    return [BUILT_IN, name]


def where_text_is_sent(settings: ExtractionTable) -> str | None:
    """Return a clause that says who gets the drawers' text, or `None` if no provider does."""
    if settings.provider == "command":
        return "the text of drawers is given to `extraction.command`, which may send it off this machine"
    if not (settings.has_provider and settings.url):
        return None
    host = urlsplit(settings.url).hostname or ""
    if is_loopback(host):
        return "the text of drawers is sent to the server on this machine that `extraction.url` names"
    return f"the text of drawers leaves this machine: it is sent to {host}"


def not_configured(cause: str, help: str) -> InvalidInput:
    """Return the error for settings that name no usable extractor."""
    return InvalidInput("extract::not_configured", f"nothing can be extracted: {cause}", help)
