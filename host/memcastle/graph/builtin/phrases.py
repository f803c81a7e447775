"""The phrases that state a fact, and the words that take a statement back."""

from typing import NamedTuple

from memcastle.graph.builtin.words import word_set
from memcastle.model.extraction import OTHER


class Meaning(NamedTuple):
    """What a phrase says of the names before and after it."""

    predicate: str
    subject_kind: str = OTHER
    object_kind: str = OTHER
    confidence: float = 0.8
    allows_software: bool = True
    """Whether its ends can be software. "Moved to Postgres" and "works on Linux" mean something else."""


_LIVES = Meaning("located_in", object_kind="place", allows_software=False)
MOVED = _LIVES._replace(confidence=0.7)
"""A move, which software makes too. It needs a subject who is a person, or an object that is a place."""
_EMPLOYED = Meaning("member_of", "person", "organization")

# A phrase that starts with "be" needs "is", "am" or "are" there. No phrase is about the past or the future alone.
_WORDINGS = {
    _LIVES: (
        "lives in, live in, lives and works in, live and work in, resides in, reside in, be living in, be based in, "
        "be located in, be headquartered in"
    ),
    MOVED: "moved to, moved back to, moved over to, relocated to, emigrated to, settled in",
    _EMPLOYED: "works at, work at, be working at, be employed at, be employed by, started working at",
    Meaning("member_of", "person", allows_software=False): "works for, work for, be working for",
    Meaning("member_of"): "be a member of, be member of",
    Meaning("member_of", confidence=0.7, allows_software=False): "joined",
    Meaning("works_on", "person", allows_software=False): "works on, work on, be working on",
    Meaning("works_on"): "contributes to, contribute to, leads, develops, develop",
    Meaning("owns"): "owns, own, maintains, maintain, be the maintainer of, be a maintainer of, be the owner of",
    Meaning("uses"): "uses, use, be using, switched to, migrated to, be written in, be built with, be powered by",
    Meaning(
        "depends_on"
    ): "depends on, depend on, relies on, rely on, requires, require, be built on, be built on top of",
    Meaning("part_of"): "be part of, be a part of, be a component of, be a division of, be a subsidiary of",
}

MEANINGS = {wording: meaning for meaning, wordings in _WORDINGS.items() for wording in wordings.split(", ")}

PLAIN_VERBS = word_set("contribute depend develop live maintain own rely require reside use work")
"""The forms that go with "I" and with two subjects. After one name, they order or ask: "let Ada use Vim"."""

ADVERBS = word_set("actually already also currently finally just mainly mostly now officially only recently still")
"""Words that may stand between a subject and its verb, and change nothing."""

DOUBTS_BEFORE = word_set(
    """
    allegedly assume assumed assuming believe believed believes case check claim claimed claims could deny doubt dream
    dreamed dreamt e.g ensure example expect false formerly guess heard hope hopefully hopes hoping hypothetically idea
    if imagine maybe might neither never no nobody nor not once originally perhaps plan plans possibly pretend
    previously probably proposal propose provided rumor rumour say should suggest suppose supposing sure think thinks
    thought todo unless until verify want wants when whenever whether will wish wishes wonder would wrong
    """
)
"""Earlier in a sentence, these make a statement a denial, a condition, a wish or a guess."""

DOUBTS_AFTER = word_set(
    """
    anymore assuming before briefly false if later left maybe next or provided quit temporarily then till tomorrow
    unless until when whenever
    """
)
"""Later in a sentence, these show that a statement does not hold now, or not always."""

END_OF_A_JOB = word_set("after before had leave leaving left lose losing lost miss missed quit quitting resigned was")
"""Anywhere in a sentence, these show that "my job at Acme" may be over."""

PEOPLE = word_set(
    """
    boss brother colleague cousin coworker daughter father friend husband manager mother neighbor neighbour partner
    sister son teammate wife
    """
)
"""Before a name, these show that it is a person's."""

BEFORE_A_SUBJECT = PEOPLE | word_set(
    """
    ago although and because but currently however know library meanwhile month now project recently said says since so
    that the though today week whereas while year yesterday
    """
)
"""The words after which a name is a subject. After others it need not be: "the sister of Ada lives in Paris"."""

AFTER_AN_OBJECT = word_set("framework internally library project team")
"""Words that can follow an object and leave it the object. Most nouns do not: "maintains Postgres backups"."""
