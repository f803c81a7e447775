"""Turn a provider's answer into an `Extraction`, keeping only what the vocabulary and the drawer's text bear out."""

import re
import sys
from itertools import pairwise
from typing import Any

from memcastle.config.settings import ExtractionTable
from memcastle.graph.providers.provider import ROLE
from memcastle.model import limits
from memcastle.model.extraction import KINDS, OTHER, PREDICATES, Extraction, FoundName, FoundRelation
from memcastle.model.occurrences import occurrences

_UNSTATED_CONFIDENCE = 0.5
_SENTENCE_END = re.compile(r"[.!?](?=\s)|[\n。！？]")

_Span = tuple[int, int]


def clean(answer: Any, text: str, settings: ExtractionTable) -> Extraction:
    """Return what is sound in a provider's answer about a text. Raise `SourceFailed` if it has another shape."""
    entities, relations = _lists_in(answer)
    names = _clean_names(entities, text, settings.max_entities)

    surest: dict[tuple[FoundName, str, FoundName], FoundRelation] = {}
    for item in relations:
        relation = _read_relation(item, names)
        if relation is None or relation.confidence < settings.min_confidence:
            continue
        triple = (relation.subject, relation.predicate, relation.object)
        if triple not in surest or relation.confidence > surest[triple].confidence:
            surest[triple] = relation
    kept = sorted(surest.values(), key=lambda relation: -relation.confidence)[: settings.max_relations]

    sentences = {name: _sentences_with(name.name, text) for name in names.values()}
    located = []
    for relation in kept:
        with_both = sentences[relation.subject] & sentences[relation.object]
        located.append(relation._replace(span=min(with_both, default=None)))
    return Extraction(list(names.values()), located)


def _lists_in(answer: Any) -> tuple[list[Any], list[Any]]:
    """Return an answer's entities and relations. One of the two may be left out."""
    if isinstance(answer, dict) and (not answer or "entities" in answer or "relations" in answer):
        entities = answer.get("entities") or []
        relations = answer.get("relations") or []
        if isinstance(entities, list) and isinstance(relations, list):
            return entities, relations
    raise ROLE.failed("answered without lists of `entities` and `relations`")


def _clean_names(entities: list[Any], text: str, most: int) -> dict[str, FoundName]:
    """Return the first names that stand in the text, as it spells them, by their `_comparable` form."""
    comparable_text = _comparable(text)
    names: dict[str, FoundName] = {}
    for item in entities:
        if len(names) == most:
            break
        if not isinstance(item, dict):
            continue
        key = _comparable(item.get("name"))
        if key in names or not _may_be_a_name(key) or key not in comparable_text:
            continue
        given = " ".join(item["name"].split())
        spellings = [" ".join(match[0].split()) for match in occurrences(given, text)]
        if spellings:
            name = given if given in spellings else spellings[0]
            kind = _comparable(item.get("kind"))
            names[key] = FoundName(name, kind if kind in KINDS else OTHER, is_identifier=name.startswith("@"))
    return names


def _may_be_a_name(name: str) -> bool:
    return len(name) <= limits.EXTRACTED_NAME_CHARS and name.isprintable() and any(map(str.isalnum, name))


def _read_relation(item: Any, names: dict[str, FoundName]) -> FoundRelation | None:
    """Return a relation between two different known names, or `None` if the item is not one."""
    if not isinstance(item, dict):
        return None
    subject = names.get(_comparable(item.get("subject")))
    target = names.get(_comparable(item.get("object")))
    if subject is None or target is None or subject == target:
        return None
    confidence = item.get("confidence", _UNSTATED_CONFIDENCE)
    is_finite = type(confidence) in (int, float) and abs(confidence) <= sys.float_info.max
    if not is_finite:
        return None
    predicate = re.sub("[ -]", "_", _comparable(item.get("predicate")))
    if predicate not in PREDICATES:
        predicate = "related_to"
    return FoundRelation(subject, predicate, target, min(float(confidence), 1.0))


def _comparable(value: Any) -> str:
    """Return a text in lower case with its white space collapsed, and anything else as the empty text."""
    return " ".join(value.split()).casefold() if isinstance(value, str) else ""


def _sentences_with(name: str, text: str) -> set[_Span]:
    """Return the spans of the sentences in which a name stands."""
    places = [match.span() for match in occurrences(name, text)]
    ends = [match.end() for match in _SENTENCE_END.finditer(text)]
    found = set()
    for start, end in pairwise([0, *ends, len(text)]):
        if any(start <= first and last <= end for first, last in places):
            sentence = text[start:end]
            found.add((end - len(sentence.lstrip()), start + len(sentence.rstrip())))
    return found
