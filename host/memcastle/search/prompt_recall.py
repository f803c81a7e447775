"""Find the few passages that an agent should be given with a prompt, unasked.

A search always has a best hit, but most prompts should recall nothing. So a passage is judged by an absolute measure,
its *evidence*: the weights of the words that it shares with the prompt. The constants were tuned on one half of
`benchmarks/recall.py`.
"""

import textwrap
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from memcastle.model.deferred import pattern
from memcastle.model.drawers import Drawer, searched_title_of
from memcastle.model.preferences import Preferences
from memcastle.model.queries import Filter, Match, unique_by
from memcastle.model.turns import has_tool_output, tool_output_start, with_plain_headings
from memcastle.palace.backend import Backend
from memcastle.palace.optional import READING
from memcastle.search.activity import ACTIVITY_LINE, is_transcript
from memcastle.search.prompt_words import Subject, pairs_of, subject_of, telling_stems

# A passage needs this much evidence, and a share of the prompt's whole weight, since more words meet more by chance.
_MIN_EVIDENCE = 1.2
_MIN_SHARE_OF_PROMPT = 0.15
_MIN_SHARE_OF_BEST = 0.7

# What a shared word adds beyond its weight, in multiples of that.
_NAME_BONUS = 1.0  # It is uncommon, and the passage writes it as a name, such as `Redis` or `DHL`.
_REPEAT_BONUS = 0.25
_PAIR_BONUS = 1.0  # It has the same neighbour in both.

_PASSAGE_CHARS = 600
_SENTENCE_CHARS = 300
_READ_CHARS = 12_000  # Of one drawer. Only a note is likely to be longer.
_SEARCHED_WORDS = 16
_POOL = 40
_JUDGED = 15  # Of each pool, after those that are not wanted.

_NAME = pattern(r"(?<=[a-z,] )[A-Z]\w+|\b\w[^\WA-Z]*[A-Z]\w*")
_SENTENCE_END = pattern(r"(?<=[.!?。])\s+|\n")


class Recalled(NamedTuple):
    """A drawer's best passage for a prompt, on one line."""

    evidence: float
    drawer: Drawer
    passage: str


class _Sentence(NamedTuple):
    text: str
    stems: list[str]
    """Those that it shares with the prompt, as often as it has them."""
    names: set[str]
    pairs: set[tuple[str, str]]


def recall(
    palace: Backend, prompt: str, pools: Sequence[Filter], is_wanted: Callable[[Drawer], bool]
) -> list[Recalled]:
    """Return the strong matches for a prompt, best first. Each filter in `pools` gets its own share of candidates."""
    subject = subject_of(palace, prompt)
    needed = _MIN_EVIDENCE + _MIN_SHARE_OF_PROMPT * sum(subject.weights.values())
    if not subject.known or _most_evidence(subject) < needed:
        return []
    searched = sorted(subject.known, key=subject.weights.__getitem__, reverse=True)[:_SEARCHED_WORDS]
    match = Match((), tuple(subject.known[stem] for stem in searched))
    weights = [subject.rarities[phrase] for phrase in match.optional]
    candidates: list[Drawer] = []
    for where in pools:
        found = palace.words.search(match, weights, where, _POOL)
        candidates += list(filter(is_wanted, found))[:_JUDGED]

    judged = [_best_passage(drawer, subject) for drawer in unique_by(candidates, lambda drawer: drawer.content_hash)]
    judged.sort(key=lambda recalled: (recalled.evidence, recalled.drawer.valid_from), reverse=True)
    if judged:
        needed = max(needed, _MIN_SHARE_OF_BEST * judged[0].evidence)
    strong = [hit for hit in judged if hit.evidence >= needed and not _follows_tool_output(palace, hit.drawer)]
    return unique_by(strong, lambda hit: hit.passage)


def _follows_tool_output(palace: Backend, drawer: Drawer) -> bool:
    """Return whether a tool's output starts in an earlier drawer of the same exchange, and so may go on in this one."""
    origin = drawer.source.origin
    if origin is None or origin.chunk == 0 or not is_transcript(drawer):
        return False
    reading = READING.find(palace)
    outline = reading.outline(drawer.id) if reading else None
    if reading is None or outline is None:  # It cannot be ruled out.
        return True
    exchange = reading.drawer_ids(drawer.id, outline.documents_before, 1)
    earlier = takewhile(lambda id: id != drawer.id, exchange)
    return has_tool_output(palace.drawers.many(list(earlier)))


def by_preference(best_first: Sequence[Recalled], preferences: Preferences) -> list[Recalled]:
    """Let preferences decide between strong matches of about equal evidence. They add none, and take none away."""
    return sorted(best_first, key=lambda recalled: -recalled.evidence * (1 + preferences.of(recalled.drawer).share))


def _most_evidence(subject: Subject) -> float:
    """Return the evidence that no passage can exceed. It spares a prompt such as "yes, go on" the search."""
    names_and_repeats = sum(subject.weights[stem] for stem in subject.known) * (1 + _NAME_BONUS + _REPEAT_BONUS)
    return names_and_repeats + _PAIR_BONUS * _weight_of_pairs(subject.pairs, subject)


def _best_passage(drawer: Drawer, subject: Subject) -> Recalled:
    """Return a drawer's run of sentences with the most evidence. It goes on past its last match, to show the answer."""
    sentences = [_read_sentence(text, subject) for text in _sentences_of(drawer)]
    best = Recalled(0, drawer, "")
    for start, first in enumerate(sentences):
        if start and not first.stems:
            continue
        run = _fitting(sentences[start:])
        evidence = _evidence(run, subject)
        if evidence > best.evidence:
            before = "… " if start else ""
            after = " …" if start + len(run) < len(sentences) else ""
            best = Recalled(evidence, drawer, before + " ".join(sentence.text for sentence in run) + after)
    return best


def _sentences_of(drawer: Drawer) -> Iterator[str]:
    """Yield what a drawer says, without its tool calls, and up to a tool's output. A long sentence comes in pieces."""
    if is_transcript(drawer):
        speech = ACTIVITY_LINE.sub("", drawer.content[: tool_output_start(drawer)])
        speech = with_plain_headings(speech)
    else:
        speech = f"{searched_title_of(drawer)}\n{drawer.content}"
    for sentence in _SENTENCE_END.split(speech[:_READ_CHARS]):
        text = " ".join(sentence.split())
        if len(text) > _SENTENCE_CHARS:
            yield from textwrap.wrap(text, _SENTENCE_CHARS)
        elif text:
            yield text


def _read_sentence(text: str, subject: Subject) -> _Sentence:
    stems = telling_stems(text)
    shared = [stem for stem in stems if stem in subject.weights]
    if not shared:
        return _Sentence(text, [], set(), set())
    names = set(telling_stems(" ".join(_NAME.findall(text))))
    return _Sentence(text, shared, names & subject.uncommon, pairs_of(stems) & subject.pairs)


def _fitting(sentences: Sequence[_Sentence]) -> Sequence[_Sentence]:
    """Return as many of the first sentences as fit in a passage."""
    chars = 0
    for number, sentence in enumerate(sentences):
        chars += len(sentence.text) + 1
        if chars > _PASSAGE_CHARS:
            return sentences[:number]
    return sentences


def _evidence(passage: Sequence[_Sentence], subject: Subject) -> float:
    counts = Counter(stem for sentence in passage for stem in sentence.stems)
    names = {stem for sentence in passage for stem in sentence.names}
    pairs = {pair for sentence in passage for pair in sentence.pairs}
    evidence = _PAIR_BONUS * _weight_of_pairs(pairs, subject)
    for stem, count in counts.items():
        factor = 1.0
        if stem in names:
            factor += _NAME_BONUS
        if count > 1:
            factor += _REPEAT_BONUS
        evidence += factor * subject.weights[stem]
    return evidence


def _weight_of_pairs(pairs: set[tuple[str, str]], subject: Subject) -> float:
    """Return the sum of each pair's lesser weight."""
    return sum(min(subject.weights.get(stem, 0) for stem in pair) for pair in pairs)
