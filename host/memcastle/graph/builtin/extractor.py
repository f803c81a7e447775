"""Find the names and the facts in one drawer."""

import re

from memcastle.model.drawers import Drawer
from memcastle.model.extraction import OTHER, Extraction, FoundName, FoundRelation

_CONFIDENCE = 0.8
_PHRASES = {
    "lives in": ("located_in", OTHER, "place"),
    "moved to": ("located_in", OTHER, "place"),
    "works at": ("member_of", "person", "organization"),
    "works on": ("works_on", "person", OTHER),
    "depends on": ("depends_on", OTHER, OTHER),
    "uses": ("uses", OTHER, OTHER),
    "maintains": ("owns", OTHER, OTHER),
}
_NAME = r"\b[A-Z]\w{1,30}(?: [A-Z]\w{1,30}){0,2}\b"
_STATEMENT = re.compile(rf"({_NAME}) ({'|'.join(_PHRASES)}) ({_NAME})")
_MID_SENTENCE = re.compile(rf"(?<=[a-z] ){_NAME}")


def extract(drawer: Drawer) -> Extraction:
    """Return the names that a drawer mentions, and what it states about them."""
    relations = []
    for match in _STATEMENT.finditer(drawer.content):
        predicate, subject_kind, object_kind = _PHRASES[match[2]]
        subject, target = FoundName(match[1], subject_kind), FoundName(match[3], object_kind)
        relations.append(FoundRelation(subject, predicate, target, _CONFIDENCE, match.span()))
    ends = {end.name: end for relation in relations for end in (relation.subject, relation.object)}
    names = {name: FoundName(name) for name in _MID_SENTENCE.findall(drawer.content)} | ends
    return Extraction(list(names.values()), relations)
