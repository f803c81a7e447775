"""Put together what the rules find in one drawer."""

from collections.abc import Iterable

from memcastle.graph.builtin import identifiers, names, places
from memcastle.graph.builtin.prose import holds_prose, prose_of
from memcastle.graph.builtin.speakers import Speakers
from memcastle.graph.builtin.statements import Statements
from memcastle.graph.builtin.topic import Topic
from memcastle.model import limits
from memcastle.model.drawers import Drawer
from memcastle.model.extraction import OTHER, Extraction, FoundName, FoundRelation


def extract(drawer: Drawer) -> Extraction:
    """Return the names that a drawer mentions, and what it states about them. It depends on the drawer alone."""
    if not holds_prose(drawer):
        return Extraction()
    prose = prose_of(drawer)
    speakers = Speakers(drawer, prose)
    statements = Statements(prose, drawer.content, speakers, Topic(drawer))

    relations = [*identifiers.github_relations(drawer), *statements.all()]
    capitalised: dict[str, FoundName] = {}
    for run in names.candidates(prose):
        relations += places.town_in(prose, run)
        name = names.name_in(run[0])
        if name and name not in capitalised and names.is_name_by_capitals(prose, run, name):
            capitalised[name] = FoundName(names.in_full(name, prose))

    # The surest come first, since a limit cuts off the last.
    found = _distinct(
        [
            *identifiers.github_names(drawer),
            *(end for relation in relations for end in (relation.subject, relation.object)),
            *speakers.all(),
            *identifiers.handles(drawer, prose),
            *identifiers.references(drawer, prose),
            *capitalised.values(),
            *map(FoundName, names.in_lower_case_first(prose)),
            *map(FoundName, names.quoted_titles(prose)),
        ]
    )
    return Extraction(list(found.values()), _between(found, relations))


def extract_each(drawers: Iterable[Drawer]) -> list[Extraction]:
    """Return what `extract` finds in each of the drawers."""
    return [extract(drawer) for drawer in drawers]


def _distinct(found: Iterable[FoundName]) -> dict[str, FoundName]:
    """Return each name once, by its text and with the first kind that it was given, as far as the limits allow."""
    distinct: dict[str, FoundName] = {}
    for candidate in found:
        known = distinct.get(candidate.name)
        if known is None:
            is_fit = 0 < len(candidate.name) < limits.EXTRACTED_NAME_CHARS and candidate.name.isprintable()
            if is_fit and len(distinct) < limits.BUILT_IN_NAMES:
                distinct[candidate.name] = candidate
        elif known.kind == OTHER:
            distinct[candidate.name] = known._replace(kind=candidate.kind)
    return distinct


def _between(found: dict[str, FoundName], relations: list[FoundRelation]) -> list[FoundRelation]:
    """Return each fact about the names in `found` once, with those names as its ends."""
    distinct: dict[tuple[str, str, str], FoundRelation] = {}
    for relation in relations:
        subject = found.get(relation.subject.name)
        target = found.get(relation.object.name)
        if subject and target:
            key = (subject.name, relation.predicate, target.name)
            distinct.setdefault(key, relation._replace(subject=subject, object=target))
    return list(distinct.values())[: limits.BUILT_IN_RELATIONS]
