"""Read "in Lyon, France" as a fact about a town."""

import re

from memcastle.graph.builtin import gazetteer, names, sentences
from memcastle.model.extraction import FoundName, FoundRelation

_TOWN = re.compile(rf"\b[Ii]n ({names.RUN}), \Z")
_TOWN_CHARS = 60
_CONTINENTS = ("Africa", "America", "Asia", "Europe")
_GOES_ON = re.compile(
    rf"['’-]|,? (?:and|or) (?:the )?{names.CAPITAL}|, {names.CAPITAL}| (?:is|was|has|had|\w+s|\w+ed)\b"
)


def town_in(prose: str, country: re.Match[str]) -> list[FoundRelation]:
    """Return that a town is part of the country which this run names, unless the two may be items of a list."""
    if country[0] not in gazetteer.COUNTRIES or _GOES_ON.match(prose, country.end()):
        return []
    town = _TOWN.search(prose, max(0, country.start() - _TOWN_CHARS), country.start())
    if not town or town[1] in gazetteer.COUNTRIES or names.name_in(town[1]) != town[1]:
        return []
    span = sentences.span_around(prose, country.start())
    if not span or town[1] in _CONTINENTS:
        return []
    return [FoundRelation(FoundName(town[1], "place"), "part_of", FoundName(country[0], "place"), 0.8, span)]
