"""Find the words that say what a prompt to a coding agent is about, and weigh them."""

import math
from itertools import pairwise
from typing import NamedTuple

from memcastle.embedding.word_ranks import TOKENS, word_rank
from memcastle.model.folding import folded_words
from memcastle.model.queries import Phrase
from memcastle.model.stems import stem
from memcastle.model.text import storable
from memcastle.model.weights import rarities
from memcastle.palace.backend import Backend
from memcastle.search.query import STOP_WORDS

_END_CHARS = 1_000  # Of a long prompt, so much is read at either end. What lies between is mostly pasted.
_MAX_WORDS = 64
_MIN_PALACE_DRAWERS = 200  # In a smaller palace, a word that a few drawers have still counts as rare.

# What people say to an agent, whatever the work is about.
_CHATTER = """
    actually after again ago ahead all already also always another any anything back bad because before being best
    better bit both cannot case come continue couldn didn doesn doing don done down each easier easy either else enough
    even ever every everything far fine first get give go going gone good got great guess hello help here hey hmm idea
    instead isn just keep know last later less let like little ll look lot made make many may maybe me mean meant might
    more most much must need never next nice no none nor not nothing now off ok okay once one only other out over own
    please put quite rather re really right said same say second see seem shall shouldn since some something sorry sound
    still stuff such sure take tell than thank thanks these thing think those though three through too try two under
    until up ve very wait want wasn way well whether while without won worth wrong yeah yes yet
"""
# What any programming task may say. These count, but for little.
_SHOP_TALK = """
    add app bug build call change check class code commit create data default delete diff error exception explain fail
    file find fix folder function id implement import issue key line list main method module name new number old open
    option page path problem project py python read recent remove repo result return run script set show small start
    stop string test time traceback type update use user value version work write
"""
_IGNORED_STEMS = frozenset(map(stem, [*STOP_WORDS, *_CHATTER.split()]))
_SHOP_TALK_STEMS = frozenset(map(stem, _SHOP_TALK.split()))
_SHOP_TALK_FACTOR = 0.4

# A word that is common everywhere counts for less, even if the palace seldom has it.
_COMMONEST_FACTOR = 0.6
_COMMONEST_RANK = 300


class Subject(NamedTuple):
    """What a prompt is about."""

    weights: dict[str, float]
    """By stem, from about 1 for a word that one drawer has, to 0 for one that all have."""
    known: dict[str, Phrase]
    """For those stems that some drawer has, the word to look for."""
    rarities: dict[Phrase, float]
    """The weights of the words as a backend's search takes them."""
    uncommon: set[str]
    """The stems of those words that are no everyday ones, and so may be names."""
    pairs: set[tuple[str, str]]
    """The stems that are neighbours, as `pairs_of` gives them."""


def telling_stems(text: str) -> list[str]:
    """Return the stems of a text's words in order, without those that tell nothing of its subject."""
    return [stem(word) for word in _telling_words(text)]


def pairs_of(stems: list[str]) -> set[tuple[str, str]]:
    """Return the different stems that follow each other, each pair in alphabetical order."""
    return {(min(pair), max(pair)) for pair in pairwise(stems) if pair[0] != pair[1]}


def subject_of(palace: Backend, prompt: str) -> Subject:
    """Return a prompt's telling words, weighed by how rare they are in the palace."""
    if len(prompt) > 2 * _END_CHARS:
        prompt = f"{prompt[:_END_CHARS]} {prompt[-_END_CHARS:]}"
    words = _telling_words(storable(prompt))
    phrases = list({stem(word): Phrase(word) for word in words}.items())
    if len(phrases) > _MAX_WORDS:
        phrases = phrases[: _MAX_WORDS // 2] + phrases[-_MAX_WORDS // 2 :]
    counted = [phrase for _, phrase in phrases]
    counts, total = palace.words.count(counted)
    rarity_by_phrase = dict(zip(counted, rarities(counts, total), strict=True))
    total = max(total, _MIN_PALACE_DRAWERS)

    pairs = pairs_of([stem(word) for word in words])
    subject = Subject(weights={}, known={}, rarities=rarity_by_phrase, uncommon=set(), pairs=pairs)
    for (word_stem, phrase), count in zip(phrases, counts, strict=True):
        rarity = max(1 - math.log(max(count, 1)) / math.log(total), 0)
        rank = word_rank(phrase.words)
        subject.weights[word_stem] = rarity * _factor(word_stem, rank)
        if rank is None:
            subject.uncommon.add(word_stem)
        if count:
            subject.known[word_stem] = phrase
    return subject


def _factor(word_stem: str, rank: int | None) -> float:
    """Return what is left of a word's weight for being common. It rises to 1 with the logarithm of its rank."""
    if word_stem in _SHOP_TALK_STEMS:
        return _SHOP_TALK_FACTOR
    if rank is None:
        return 1
    position = math.log(max(rank / _COMMONEST_RANK, 1)) / math.log(TOKENS / _COMMONEST_RANK)
    return _COMMONEST_FACTOR + (1 - _COMMONEST_FACTOR) * position


def _telling_words(text: str) -> list[str]:
    return [word for word in folded_words(text) if len(word) > 1 and stem(word) not in _IGNORED_STEMS]
