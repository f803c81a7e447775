"""Export and import what people and agents have put into the graph. The rest can be extracted again."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from functools import partial
from typing import Any

from memcastle.model.claims import ENDING_KINDS, ClaimLink
from memcastle.model.extraction import OTHER, FoundName
from memcastle.model.graph_records import (
    AliasRecord,
    FactLinkRecord,
    FactRecord,
    GraphRecord,
    HiddenNameRecord,
    MentionRecord,
)
from memcastle.model.resolution import key_digest, name_key
from memcastle.model.times import to_datetime, to_micros, to_optional_datetime
from memcastle.palace.sql.dialect import Session
from memcastle.palace.sql.facts import get_fact
from memcastle.palace.sql.graph.claims import LINK_COLUMNS, add_link, has_claim
from memcastle.palace.sql.graph.entities import ADD_HIDDEN_NAME, add_mention_by_hand, give_alias
from memcastle.palace.sql.graph.erasing import IS_LINKED
from memcastle.palace.sql.graph.spellings import Speller, entities_of

_WITNESSES = 20

_ALIASES = """
    SELECT e.row, e.name, e.kind, s.name FROM entities e CROSS JOIN spellings s ON s.entity = e.row
    WHERE e.has_aliases AND s.name != e.name ORDER BY e.id, s.name
"""
_WITNESSES_OF = """
    SELECT DISTINCT d.id FROM spellings s CROSS JOIN mentions m ON m.spelling = s.row
    CROSS JOIN drawers d ON d.row = m.drawer WHERE s.entity = :row AND d.valid_to IS NULL ORDER BY d.id LIMIT :limit
"""
_MENTIONS_BY_HAND = """
    SELECT d.id, s.name, e.kind, m.created_at FROM mentions m CROSS JOIN drawers d ON d.row = m.drawer
    CROSS JOIN spellings s ON s.row = m.spelling CROSS JOIN entities e ON e.row = s.entity
    WHERE m.extractor IS NULL AND (:historical OR d.valid_to IS NULL) ORDER BY d.id, s.name
"""

# The claims that were asserted, and those that a link needs. The columns are the fields of `FactRecord`.
_CLAIMS = f"""
    SELECT c.id, s.name, se.kind, c.predicate, o.name, oe.kind, c.confidence, c.project, d.id, c.span_start, c.span_end,
        c.extractor, c.job_id, c.asserted_by, c.agent, c.valid_from, c.valid_to, c.created_at
    FROM claims c
    CROSS JOIN spellings s ON s.row = c.subject CROSS JOIN entities se ON se.row = s.entity
    CROSS JOIN spellings o ON o.row = c.object CROSS JOIN entities oe ON oe.row = o.entity
    LEFT JOIN drawers d ON d.row = c.drawer
    WHERE (c.asserted_by IS NOT NULL OR {IS_LINKED})
        AND (:historical OR d.valid_to IS NULL)
    ORDER BY c.id
"""
_LINKS = f"SELECT {', '.join(LINK_COLUMNS)} FROM claim_links ORDER BY created_at, target, kind"

_MERGEABLE = f"""
    SELECT DISTINCT e.row FROM spellings s CROSS JOIN entities e ON e.row = s.entity
    WHERE s.key = :key AND e.row != :row AND (e.kind = :kind OR e.kind = '{OTHER}')
"""


def dump_graph(db: Session, *, historical: bool) -> Iterator[GraphRecord]:
    """Yield the records of the graph. Without history, those of closed drawers are left out."""
    for digest in db.column("SELECT digest FROM hidden_names ORDER BY digest"):
        yield HiddenNameRecord(digest)
    for row, name, kind, alias in db.rows(_ALIASES):
        yield AliasRecord(name, kind, alias, db.column(_WITNESSES_OF, row=row, limit=_WITNESSES))
    for drawer, name, kind, created_at in db.rows(_MENTIONS_BY_HAND, historical=historical):
        yield MentionRecord(drawer, name, kind, to_datetime(created_at))
    exported = set()
    for values in db.rows(_CLAIMS, historical=historical):
        exported.add(values[0])
        fields: list[Any] = [*values[:-3], *map(to_optional_datetime, values[-3:])]
        yield FactRecord(*fields)
    for start, kind, end, created_at, made_by, reason, ends_at in db.rows(_LINKS):
        if end in exported:
            yield FactLinkRecord(
                start, kind, end, to_datetime(created_at), made_by, reason, to_optional_datetime(ends_at)
            )


def graph_loaders(db: Session) -> dict[type, Callable[[Any], None]]:
    """Return, for each class of record, the function that adds a batch of them to the palace."""
    return {
        HiddenNameRecord: partial(_load_hidden_names, db),
        AliasRecord: partial(_load_aliases, db),
        MentionRecord: partial(_load_mentions, db),
        FactRecord: partial(_load_facts, db),
        FactLinkRecord: partial(_load_fact_links, db),
    }


def _load_hidden_names(db: Session, records: Sequence[HiddenNameRecord]) -> None:
    """Hide the names that an export has hidden, and the entities that have them."""
    digests = {record.digest for record in records}
    digests -= set(db.column("SELECT digest FROM hidden_names WHERE digest IN :digests", digests=list(digests)))
    if not digests:
        return
    db.run_many(ADD_HIDDEN_NAME, [{"digest": digest} for digest in digests])
    rows = [row for row, key in db.rows("SELECT entity, key FROM spellings") if key_digest(key) in digests]
    db.run("UPDATE entities SET hidden = true WHERE row IN :rows", rows=rows)


def _load_aliases(db: Session, records: Sequence[AliasRecord]) -> None:
    """Add aliases, except those of an entity whose drawers were all left out, as forgotten ones are."""
    for record in records:
        if record.drawers and not db.value("SELECT 1 FROM drawers WHERE id IN :ids", ids=record.drawers):
            continue
        (row,) = entities_of(db, [Speller(db).row_of(FoundName(record.name, record.kind))])
        namesakes = db.column(_MERGEABLE, key=name_key(record.alias), row=row, kind=record.kind)
        give_alias(db, row, record.alias, namesakes[0] if len(namesakes) == 1 else None)


def _load_mentions(db: Session, records: Sequence[MentionRecord]) -> None:
    """Add the mentions that were made by hand, in the drawers that the palace has."""
    speller = Speller(db)
    for record in records:
        drawer = _drawer_row(db, record.drawer)
        if drawer is not None:
            spelling = speller.row_of(FoundName(record.name, record.kind))
            add_mention_by_hand(db, drawer, spelling, to_micros(record.created_at))


def _load_facts(db: Session, records: Sequence[FactRecord]) -> None:
    """Add the claims that the palace lacks, unless they or their drawers have been forgotten."""
    speller = Speller(db)
    for record in records:
        drawer = _drawer_row(db, record.drawer) if record.drawer else None
        is_forgotten = (record.drawer and drawer is None) or get_fact(db, f"forgotten {record.id}") is not None
        if is_forgotten or has_claim(db, record.id):
            continue
        values = asdict(record) | {
            "subject": speller.row_of(FoundName(record.subject, record.subject_kind)),
            "object": speller.row_of(FoundName(record.object, record.object_kind)),
            "drawer": drawer,
            "valid_from": to_micros(record.valid_from),
            "valid_to": to_micros(record.valid_to) if record.valid_to else None,
            "created_at": to_micros(record.created_at),
        }
        del values["subject_kind"], values["object_kind"]
        db.insert("claims", list(values), [list(values.values())])


def _load_fact_links(db: Session, records: Sequence[FactLinkRecord]) -> None:
    """Add the links whose claims the palace has. A claim stays ended even if what superseded it was left out."""
    for record in records:
        ends_at = to_micros(record.ends_at) if record.ends_at else None
        link = ClaimLink(
            record.start, record.kind, record.end, to_micros(record.created_at), record.made_by, record.reason, ends_at
        )
        if link.start and not has_claim(db, link.start):
            link = link._replace(start=None, reason=None)
        if has_claim(db, link.end) and (link.start or link.kind in ENDING_KINDS):
            add_link(db, link)


def _drawer_row(db: Session, id: str) -> int | None:
    row: int | None = db.value("SELECT row FROM drawers WHERE id = :id", id=id)
    return row
