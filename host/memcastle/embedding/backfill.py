"""Give every drawer its vectors, a batch at a time. What a batch has saved is never done again."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import pairwise

from memcastle.config.settings import EmbeddingsTable
from memcastle.embedding.embedder import Embedder, check_sizes, model_name
from memcastle.jobs.lease import Lease
from memcastle.model import limits
from memcastle.model.drawers import Drawer
from memcastle.model.errors import SourceFailed
from memcastle.model.jobs import Progress
from memcastle.model.queries import Filter
from memcastle.model.text import count
from memcastle.model.vectors import Passage, Space, Vector, key_of
from memcastle.palace.backend import Backend
from memcastle_sdk.cutting import choose_cuts

PROBE = "A provider that works can embed this."
_LISTED, _LOADED = 20_000, 100
_CHARS_PER_SAVE = 100_000


def passages_of(text: str) -> Iterator[tuple[int, str]]:
    for start, end in pairwise([0, *choose_cuts(text, limits.PASSAGE_CHARS), len(text)]):
        if passage := " ".join(text[start:end].split()):
            yield start, passage


class Backfill:
    def __init__(self, palace: Backend, embedder: Embedder, settings: EmbeddingsTable, lease: Lease) -> None:
        self.counts = Counter[str](drawers=0, passages=0, embedded=0, refused=0)
        self._palace, self._embedder, self._settings, self._lease = (palace, embedder, settings, lease)
        self._space = embedder.space
        known = [each.dimensions for each in palace.vectors.spaces() if each.id == self._space]
        self._dimensions = next(iter(known), settings.dimensions)

    def run(self, where: Filter, on_progress: Callable[[Progress], None]) -> None:
        tried: set[str] = set()  # Those that are still missing afterwards have been refused.
        while True:
            missing, left = self._palace.vectors.missing(self._space, where, _LISTED)
            if not (ids := [id for id in missing if id not in tried]):
                break
            tried, total = {*missing}, self.counts["drawers"] + left - (len(missing) - len(ids))
            for drawers in self._batches(ids):
                self._lease.progress = self._fill(drawers, total)
                self._lease.has_advanced = True
                on_progress(self._lease.progress)
        self._palace.vectors.settle(self._space)

    def _batches(self, ids: Sequence[str]) -> Iterator[list[Drawer]]:
        batch, chars = [], 0
        for start in range(0, len(ids), _LOADED):
            for drawer in self._palace.drawers.many(ids[start : start + _LOADED]):
                batch.append(drawer)
                if (chars := chars + len(drawer.content)) >= _CHARS_PER_SAVE:
                    yield batch
                    batch, chars = [], 0
        if batch:
            yield batch

    def _fill(self, drawers: Sequence[Drawer], total: int) -> Progress:
        cut = [(each, [(at, key_of(text), text) for at, text in passages_of(each.content)]) for each in drawers]
        texts = {key: text for _, parts in cut for _, key, text in parts}
        keys = sorted(texts.keys() - self._palace.vectors.known(self._space, [*texts]))
        keys.sort(key=lambda key: -len(texts[key]))  # So that threads end a batch together.
        vectors: dict[int, Vector] = {}
        for start in range(0, len(keys), size := self._settings.batch_size):
            self._lease.wait()
            vectors |= self._embed({key: texts[key] for key in keys[start : start + size]})
        refused = {*keys} - vectors.keys()
        done = self.counts["drawers"] + len(drawers)
        progress = Progress(done, total, f"{count(done, 'drawer')} embedded")
        if self._dimensions:
            space = Space(self._space, model_name(self._settings), self._dimensions)
            passages = [
                (each, kept)
                for each, parts in cut
                if (kept := [Passage(at, key) for at, key, _ in parts if key not in refused])
            ]
            self._palace.vectors.save(space, vectors, passages, self._lease.fence, progress)
        self.counts.update(drawers=len(drawers), passages=sum(len(parts) for _, parts in cut))
        self.counts.update(embedded=len(vectors), refused=len(refused))
        return progress

    def _embed(self, texts: dict[int, str]) -> dict[int, Vector]:
        """One passage that a working provider refuses must not hold up all others."""
        try:
            found = dict(zip(texts, self._embedder.embed([*texts.values()]), strict=True))
        except SourceFailed:
            found = {}
            for key, text in texts.items():
                self._lease.wait()
                self._embedder.embed([PROBE])
                with suppress(SourceFailed):
                    found[key] = self._embedder.embed([text])[0]
        if found:
            self._dimensions = check_sizes([*found.values()], self._dimensions)
        return found
