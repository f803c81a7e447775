"""Give every drawer its vectors, a batch at a time. What a batch has saved is never done again."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import pairwise

from memcastle.config.profiles import Profile
from memcastle.embedding.embedder import Embedder, check_dimensions, model_name
from memcastle.jobs.lease import Lease
from memcastle.model import limits
from memcastle.model.drawers import Drawer, in_batches
from memcastle.model.errors import SourceFailed
from memcastle.model.jobs import Progress
from memcastle.model.queries import Filter
from memcastle.model.text import count
from memcastle.model.vectors import Passage, Space, Vector, key_of
from memcastle.palace.backend import Backend
from memcastle.palace.optional import OWNERS
from memcastle_sdk.cutting import choose_cuts

PROBE = "A provider that works can embed this."
"""A text that tells a broken provider from one that refuses only some passage."""

_IDS_PER_LISTING = 20_000
_DRAWERS_PER_LOAD = 100
_CHARS_PER_SAVE = 100_000


def passages_of(text: str) -> Iterator[tuple[int, str]]:
    """Yield the start and the text of each passage that is not blank, with its white space collapsed."""
    cuts = choose_cuts(text, limits.PASSAGE_CHARS)
    for start, end in pairwise([0, *cuts, len(text)]):
        passage = " ".join(text[start:end].split())
        if passage:
            yield start, passage


class Backfill:
    """Embeds the drawers that have no vectors in the embedder's space. `counts` says what it has done so far."""

    def __init__(self, palace: Backend, embedder: Embedder, profile: Profile, lease: Lease) -> None:
        self.counts = Counter[str](drawers=0, passages=0, embedded=0, refused=0)
        self._palace = palace
        self._embedder = embedder
        self._profile = profile
        self._lease = lease
        self._space_id = embedder.space
        saved_dimensions = {space.id: space.dimensions for space in palace.vectors.spaces()}
        self._dimensions = saved_dimensions.get(self._space_id, profile.dimensions)
        """None until the first vector comes, if the space is new and the settings do not say."""

    def run(self, where: Filter, owners: Sequence[str], on_progress: Callable[[Progress], None]) -> None:
        """Embed the drawers that pass a filter, until only those that the provider refuses are left.

        If there are `owners`, only the drawers of those identities are embedded.
        """
        tried: set[str] = set()  # Those that are still missing afterwards have been refused.
        while True:
            missing, missing_count = self._list_missing(where, owners)
            untried = [id for id in missing if id not in tried]
            if not untried:
                break
            tried = set(missing)
            refused_count = len(missing) - len(untried)
            total = self.counts["drawers"] + missing_count - refused_count
            for drawers in in_batches(self._load(untried), _CHARS_PER_SAVE):
                self._lease.progress = self._embed_and_save(drawers, total)
                self._lease.has_advanced = True
                on_progress(self._lease.progress)
        self._palace.vectors.settle(self._space_id)

    def _list_missing(self, where: Filter, owners: Sequence[str]) -> tuple[list[str], int]:
        """Return the ids of the newest drawers that are still to be embedded, and how many there are in all."""
        if not owners:
            return self._palace.vectors.missing(self._space_id, where, _IDS_PER_LISTING)
        part = OWNERS.require(self._palace, "give a miner an embedding profile of its own")
        return part.unembedded(self._space_id, where, owners, _IDS_PER_LISTING)

    def _load(self, ids: Sequence[str]) -> Iterator[Drawer]:
        """Yield the drawers of these ids, which are loaded a few at a time."""
        for start in range(0, len(ids), _DRAWERS_PER_LOAD):
            yield from self._palace.drawers.many(ids[start : start + _DRAWERS_PER_LOAD])

    def _embed_and_save(self, drawers: Sequence[Drawer], total: int) -> Progress:
        """Save the passages of some drawers, with a vector for each that has none, and return the job's progress."""
        cut_drawers, texts = _cut_into_passages(drawers)
        new_keys = texts.keys() - self._palace.vectors.known(self._space_id, list(texts))
        vectors = self._embed_in_batches(new_keys, texts)
        refused = new_keys - vectors.keys()

        done = self.counts["drawers"] + len(drawers)
        progress = Progress(done, total, f"{count(done, 'drawer')} embedded")
        if self._dimensions:
            embedded_drawers = []
            for drawer, passages in cut_drawers:
                kept = [passage for passage in passages if passage.key not in refused]
                if kept:
                    embedded_drawers.append((drawer, kept))
            space = Space(self._space_id, model_name(self._profile), self._dimensions)
            self._palace.vectors.save(space, vectors, embedded_drawers, self._lease.fence, progress)

        passage_count = sum(len(passages) for _, passages in cut_drawers)
        self.counts.update(drawers=len(drawers), passages=passage_count, embedded=len(vectors), refused=len(refused))
        return progress

    def _embed_in_batches(self, keys: set[int], texts: dict[int, str]) -> dict[int, Vector]:
        """Return the vectors of the texts with these keys, asking for `batch_size` at a time."""
        # Texts of like length go together, so that the model's threads end a batch together.
        longest_first = sorted(keys, key=lambda key: (-len(texts[key]), key))
        batch_size = self._profile.batch_size
        vectors: dict[int, Vector] = {}
        for start in range(0, len(longest_first), batch_size):
            self._lease.wait()  # Raises if the job has been told to stop.
            batch = longest_first[start : start + batch_size]
            vectors |= self._embed_batch({key: texts[key] for key in batch})
        return vectors

    def _embed_batch(self, texts: dict[int, str]) -> dict[int, Vector]:
        """Return the vector of each text that the provider does not refuse, by key."""
        try:
            vectors = dict(zip(texts, self._embedder.embed(list(texts.values())), strict=True))
        except SourceFailed:
            # One passage that a working provider refuses must not hold up all others, so try each alone.
            vectors = {}
            for key, text in texts.items():
                self._lease.wait()
                self._embedder.embed([PROBE])  # Raises if it is the provider that fails, and not the passage.
                with suppress(SourceFailed):
                    vectors[key] = self._embedder.embed([text])[0]
        if vectors:
            self._dimensions = check_dimensions(list(vectors.values()), self._dimensions, self._profile)
        return vectors


def _cut_into_passages(drawers: Sequence[Drawer]) -> tuple[list[tuple[Drawer, list[Passage]]], dict[int, str]]:
    """Return each drawer with its passages, and the text of each passage by its key."""
    cut_drawers = []
    texts = {}
    for drawer in drawers:
        passages = []
        for start, text in passages_of(drawer.content):
            key = key_of(text)
            texts[key] = text
            passages.append(Passage(start, key))
        cut_drawers.append((drawer, passages))
    return cut_drawers, texts
