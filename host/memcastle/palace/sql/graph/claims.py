"""Read claims and their links, and store those that people and agents make."""

from collections.abc import Sequence
from typing import Any

from memcastle.model import times
from memcastle.model.claims import Assertion, Claim, ClaimChange, ClaimLink, ClaimQuery, NamedEntity, claim_id
from memcastle.model.drawers import Drawer, NewDrawer, Written
from memcastle.model.entities import EntityRef
from memcastle.model.errors import NotFound
from memcastle.model.extraction import FoundName
from memcastle.model.ids import SHORT_ID_DIGITS, ends_with
from memcastle.palace.sql.dialect import PALACE_LOCK, Part, Session, reads, writes
from memcastle.palace.sql.drawers import write_drawers
from memcastle.palace.sql.facts import set_fact
from memcastle.palace.sql.filters import ascii_lower
from memcastle.palace.sql.graph.entities import entity_row
from memcastle.palace.sql.graph.erasing import delete_claims, drop_unused_spellings
from memcastle.palace.sql.graph.spellings import Speller, lock_graph, spelling_in
from memcastle.palace.sql.scrubbing import schedule_scrub

LINK_COLUMNS = ("claim", "kind", "target", "created_at", "made_by", "reason", "ends_at")

_MATCHING = """
    SELECT c.id, se.id, se.name, se.kind, c.predicate, oe.id, oe.name, oe.kind, c.confidence, c.valid_from,
        c.valid_to, d.valid_to, c.span_start, c.span_end, c.created_at, coalesce(d.project, c.project),
        d.id, d.superseded_by, c.extractor, c.job_id, c.asserted_by, c.agent, s.name, o.name
    FROM claims c
    CROSS JOIN spellings s ON s.row = c.subject CROSS JOIN entities se ON se.row = s.entity
    CROSS JOIN spellings o ON o.row = c.object CROSS JOIN entities oe ON oe.row = o.entity
    LEFT JOIN drawer_details d ON d.row = c.drawer
    WHERE NOT se.hidden AND NOT oe.hidden AND (se.row != oe.row OR c.asserted_by IS NOT NULL) {conditions}
    ORDER BY c.asserted_by IS NULL, c.valid_from DESC, c.id DESC LIMIT :limit
"""
_SPELLINGS_OF = "(SELECT row FROM spellings WHERE entity IN (SELECT row FROM entities WHERE id IN :{ids}))"
_OF_ENTITIES = _SPELLINGS_OF.format(ids="entities")

# The condition for each field of a query. It applies if the field is set.
_CONDITIONS = {
    "ids": "c.id IN :ids",
    "subjects": f"c.subject IN {_SPELLINGS_OF.format(ids='subjects')}",
    "entities": f"(c.subject IN {_OF_ENTITIES} OR c.object IN {_OF_ENTITIES})",
    "predicates": "c.predicate IN :predicates",
    "project": """(lower(coalesce(d.project, c.project)) = :project
        OR c.asserted_by IS NOT NULL AND coalesce(d.project, c.project) IS NULL)""",
    "sources": "(d.source IS NULL OR d.source IN :sources)",
    "is_open": "d.valid_to IS NULL",
    "is_contradicted": """c.id IN (SELECT claim FROM claim_links WHERE kind = 'contradicts'
        UNION SELECT target FROM claim_links WHERE kind = 'contradicts')""",
}

_LINKS = f"""
    SELECT {", ".join(LINK_COLUMNS)} FROM claim_links WHERE claim IN :ids OR target IN :ids
    ORDER BY created_at, target, kind
"""
_HAS_LINK = "SELECT 1 FROM claim_links WHERE target = :target AND kind = :kind AND created_at = :created_at"

_ADD_ASSERTION = """
    INSERT INTO claims (
        id, subject, predicate, object, confidence, valid_from, valid_to, created_at, project, drawer, job_id,
        asserted_by, agent)
    VALUES (
        :id, :subject, :predicate, :object, :confidence, :valid_from, :valid_to, :now, :project,
        (SELECT row FROM drawers WHERE id = :drawer), :job_id, :asserted_by, :agent)
"""
# An extractor may have found the same in the evidence, which gives the same id. The writer's own word replaces that.
_ASSERT_EXTRACTED = """
    UPDATE claims SET confidence = :confidence, valid_from = :valid_from, valid_to = :valid_to, extractor = NULL,
        asserted_by = :asserted_by, agent = :agent
    WHERE id = :id AND asserted_by IS NULL
"""


class SqlClaims(Part):
    """The `Claims` of the optional part `graph`."""

    @reads
    def matching(self, db: Session, query: ClaimQuery, limit: int) -> list[Claim]:
        values = {field: value for field, value in query._asdict().items() if value}
        if query.project:
            values["project"] = ascii_lower(query.project)
        sql = _MATCHING.format(conditions="".join(f" AND {_CONDITIONS[field]}" for field in values))
        return [_claim(row) for row in db.rows(sql, limit=limit, **values)]

    @reads
    def with_short_id(self, db: Session, digits: str) -> list[str]:
        sql = "SELECT id FROM claims WHERE substr(id, 30) = :short_id ORDER BY id"
        return [id for id in db.column(sql, short_id=digits[-SHORT_ID_DIGITS:]) if ends_with(id, digits)]

    @reads
    def links(self, db: Session, ids: Sequence[str]) -> list[ClaimLink]:
        return [ClaimLink(*values) for values in db.rows(_LINKS, ids=list(ids))]

    @writes
    def change(
        self, db: Session, changes: Sequence[ClaimChange], drawers: Sequence[NewDrawer]
    ) -> tuple[list[str], list[Written]]:
        written = write_drawers(db, drawers) if drawers else []
        lock_graph(db)
        ids = []
        for change in changes:
            link = change.link
            if change.assertion:
                evidence = None if change.drawer is None else written[change.drawer].drawer
                ids.append(_add_assertion(db, change.assertion, evidence))
                link = link._replace(start=ids[-1]) if link else None
            elif link:
                ids.append(link.end)
            if link:
                _check_exists(db, link.end)
                _check_exists(db, link.start or link.end)
                add_link(db, link)
        db.announce("entity", "updated")
        return ids, written

    @writes
    def erase(self, db: Session, id: str) -> None:
        db.lock(PALACE_LOCK)
        drop_unused_spellings(db, delete_claims(db, [id]))
        set_fact(db, f"forgotten {id}", "")  # So that no import brings it back.
        schedule_scrub(db)
        db.announce("entity", "deleted")


def add_link(db: Session, link: ClaimLink) -> None:
    """Store a link, unless it has been stored already."""
    if not db.value(_HAS_LINK, target=link.end, kind=link.kind, created_at=link.created_at):
        db.insert("claim_links", LINK_COLUMNS, [link])


def has_claim(db: Session, id: str) -> bool:
    """Return whether there is a claim of this id."""
    return bool(db.value("SELECT 1 FROM claims WHERE id = :id", id=id))


def _check_exists(db: Session, id: str) -> None:
    if not has_claim(db, id):
        raise NotFound("graph::fact_not_found", f"there is no fact {id!r}", "See `memcastle fact list`.")


def _add_assertion(db: Session, assertion: Assertion, evidence: Drawer | None) -> str:
    """Store an assertion, unless it has been stored already, and return its id."""
    id = assertion.id
    if evidence:
        id = claim_id(evidence.id, assertion.subject.name, assertion.predicate, assertion.object.name)
    if not has_claim(db, id):
        db.run(
            _ADD_ASSERTION,
            id=id,
            subject=_spelling(db, assertion.subject),
            predicate=assertion.predicate,
            object=_spelling(db, assertion.object),
            confidence=assertion.confidence,
            valid_from=assertion.valid_from,
            valid_to=assertion.valid_to,
            now=times.now(),
            project=None if evidence else assertion.project,
            drawer=evidence.id if evidence else None,
            job_id=evidence.provenance.job_id if evidence else None,
            asserted_by=assertion.asserted_by,
            agent=assertion.agent,
        )
    else:
        db.run(
            _ASSERT_EXTRACTED,
            id=id,
            confidence=assertion.confidence,
            valid_from=assertion.valid_from,
            valid_to=assertion.valid_to,
            asserted_by=assertion.asserted_by,
            agent=assertion.agent,
        )
    return id


def _spelling(db: Session, named: NamedEntity) -> int:
    if named.id:
        return spelling_in(db, entity_row(db, named.id), named.name)
    return Speller(db).row_of(FoundName(named.name, named.kind))


def _claim(row: Sequence[Any]) -> Claim:
    """Return the claim for a row of `_MATCHING`."""
    id, subject, predicate, object = row[0], EntityRef(*row[1:4]), row[4], EntityRef(*row[5:8])
    confidence, valid_from, valid_to, closed_at, span_start, span_end = row[8:14]
    created_at, project, drawer, drawer_successor, extractor, job_id, asserted_by, agent = row[14:22]
    ends = [max(valid_from, end) for end in (valid_to, closed_at) if end is not None]
    return Claim(
        id=id,
        subject=subject,
        predicate=predicate,
        object=object,
        confidence=confidence,
        valid_from=valid_from,
        valid_to=min(ends, default=None),
        created_at=created_at,
        project=project,
        drawer=drawer,
        drawer_successor=drawer_successor,
        span=None if span_start is None else (span_start, span_end),
        extractor=extractor,
        job_id=job_id,
        asserted_by=asserted_by,
        agent=agent,
        spellings=(row[22], row[23]),
    )
