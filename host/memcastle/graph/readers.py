"""Have an extractor read drawers, so that one on which it fails costs no other."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from typing import Protocol

from memcastle.config.settings import ExtractionTable
from memcastle.graph import builtin
from memcastle.graph.builtin.prose import holds_prose
from memcastle.graph.providers.cleaning import clean
from memcastle.graph.providers.provider import Provider, extractor_names
from memcastle.jobs.children import map_in_children
from memcastle.model import limits
from memcastle.model.drawers import Drawer, in_batches
from memcastle.model.errors import SourceFailed
from memcastle.model.extraction import BUILT_IN, Extracted, Extraction
from memcastle.model.preferences import Preferences
from memcastle.model.redaction import redact
from memcastle.sandbox.spawn import usable_cores

PROBE = "Ada Lovelace lives in London."
"""A text that tells a broken provider from one that fails only on some drawer."""

_CHARS_PER_SAVE = 800_000  # A save holds up other writers, so it is kept short.
_CHARS_WITHOUT_CHILD = 500_000  # The rules read so much prose in about the time that a child takes to start.

Loads = Iterable[Sequence[Drawer]]
"""The drawers to read, in lists that are loaded as they are needed."""

OnFailure = Callable[[Drawer, str, str], None]
"""Is told of a drawer that could not be read, why, and the `quote` of the error, which may be empty."""


class Reader(Protocol):
    """An extractor, as a job uses it."""

    name: str

    def can_wait(self, drawer: Drawer) -> bool:
        """Return whether to read this drawer only after the others."""

    def read(self, loads: Loads, on_failure: OnFailure) -> Generator[list[Extracted], None, None]:
        """Yield what is found in the drawers, in order, in batches that are each to be saved at once."""


class BuiltInReader:
    """A `Reader` that applies the built-in rules."""

    name = BUILT_IN

    def can_wait(self, drawer: Drawer) -> bool:
        return False

    def read(self, loads: Loads, on_failure: OnFailure) -> Generator[list[Extracted], None, None]:
        """Apply the rules here or, once that has taken a while, in a child that works while the caller saves."""
        batches = (batch for drawers in loads for batch in in_batches(drawers, _CHARS_PER_SAVE))
        prose_chars = 0
        for batch in batches:
            prose_chars += sum(len(drawer.content) for drawer in batch if holds_prose(drawer))
            yield [self._read_one(drawer, on_failure) for drawer in batch]
            if prose_chars >= _CHARS_WITHOUT_CHILD and usable_cores() > 1:
                yield from self._read_in_child(batches, on_failure)

    def _read_in_child(self, batches: Iterator[list[Drawer]], on_failure: OnFailure) -> Iterator[list[Extracted]]:
        with closing(map_in_children(builtin.extract_each, batches, 1)) as outcomes:
            for batch, extractions in outcomes:
                if extractions is None:
                    yield [self._read_one(drawer, on_failure) for drawer in batch]
                else:
                    yield [Extracted(*pair) for pair in zip(batch, extractions, strict=True)]

    def _read_one(self, drawer: Drawer, on_failure: OnFailure) -> Extracted:
        try:
            return Extracted(drawer, builtin.extract(drawer))
        except Exception as error:  # A bug that one text sets off must not keep all later ones unread.
            on_failure(drawer, f"the built-in extractor raised {type(error).__name__}, which is a bug", "")
            return Extracted(drawer, None)


class ProviderReader:
    """A `Reader` that asks a server or a command. It raises `SourceFailed` only if that fails on any text at all."""

    def __init__(self, provider: Provider, settings: ExtractionTable, preferences: Preferences) -> None:
        self.name = extractor_names(settings)[-1]
        self._provider = provider
        self._settings = settings
        self._preferences = preferences

    def can_wait(self, drawer: Drawer) -> bool:
        """A provider is slow, so it reads the sources that are least believed last."""
        return self._preferences.of(drawer).level == "low"

    def probe(self) -> None:
        """Raise unless the provider gives a sound answer about a harmless text."""
        [answer] = self._provider.ask([PROBE], None)
        clean(answer, PROBE, self._settings)

    def read(self, loads: Loads, on_failure: OnFailure) -> Generator[list[Extracted], None, None]:
        batch_size = self._provider.batch_size
        for drawers in loads:
            for start in range(0, len(drawers), batch_size):
                yield from self._read_batch(drawers[start : start + batch_size], on_failure)

    def _read_batch(self, drawers: Sequence[Drawer], on_failure: OnFailure) -> Iterator[list[Extracted]]:
        """Read drawers together or, if that fails while the provider works, each alone."""
        try:
            extractions = self._ask(drawers)
        except SourceFailed as error:
            self.probe()
            if len(drawers) == 1:
                on_failure(drawers[0], error.unquoted_message, error.quote)
                yield [Extracted(drawers[0], None)]
            else:
                for drawer in drawers:
                    yield from self._read_batch([drawer], on_failure)
        else:
            yield [Extracted(*pair) for pair in zip(drawers, extractions, strict=True)]

    def _ask(self, drawers: Sequence[Drawer]) -> list[Extraction]:
        # What the user has typed is stored with its secrets. It is redacted before it is cut, which could halve one.
        texts = [redact(drawer.content)[: limits.EXTRACTION_CHARS] for drawer in drawers]
        preferences = [self._preferences.of(drawer) for drawer in drawers] if self._preferences.is_set else None
        answers = self._provider.ask(texts, preferences)
        return [clean(answer, drawer.content, self._settings) for answer, drawer in zip(answers, drawers, strict=True)]
