"""Take mentions, claims and names out of the graph, when their drawers are erased, redacted or read again."""

from collections.abc import Callable, Iterable, Sequence

from memcastle.model.claims import ENDING_KINDS
from memcastle.model.occurrences import occurrences
from memcastle.palace.sql.dialect import Session, batches
from memcastle.palace.sql.graph.spellings import IS_IN_USE, entities_of, rename_entities
from memcastle.palace.sql.texts import texts_of

Rewrite = Callable[[str], str]

_TEXTS_PER_LOAD = 500
_FACTS_SHOWN = 5

IS_LINKED = "EXISTS (SELECT 1 FROM claim_links WHERE claim = c.id OR target = c.id)"
"""The condition that somebody has linked or corrected the claim `c`, so that extracting again would not restore it."""

_UNLINKED_EXTRACTED = f"SELECT id FROM claims c WHERE drawer IN :rows AND asserted_by IS NULL AND NOT {IS_LINKED}"

_EXTRACTED_WITH_NAMES = """
    SELECT c.id, c.drawer, s.name, o.name FROM claims c
    CROSS JOIN spellings s ON s.row = c.subject CROSS JOIN spellings o ON o.row = c.object
    WHERE c.drawer IN :rows AND c.asserted_by IS NULL
"""

# What a claim has ended stays ended when that claim goes.
_DETACH_ENDINGS = "UPDATE claim_links SET claim = NULL, reason = NULL WHERE claim IN :ids AND kind IN :endings"

_RECOUNT = "UPDATE spellings SET mentions = (SELECT count(*) FROM mentions WHERE spelling = row) WHERE row IN :rows"
_UNUSED_ENTITIES = f"""
    SELECT row FROM entities WHERE row IN :rows
    AND NOT EXISTS (SELECT 1 FROM spellings WHERE entity = entities.row AND {IS_IN_USE})
"""
_WITHOUT_ALIASES = """
    SELECT s.row FROM spellings s CROSS JOIN entities e ON e.row = s.entity WHERE s.row IN :rows AND NOT e.has_aliases
"""

# An entity with aliases waits to be extracted again, after an import or a refresh. No mention leads to it meanwhile.
_WAITING_SPELLINGS = f"""
    SELECT s.row, s.name FROM entities e CROSS JOIN spellings s ON s.entity = e.row
    WHERE e.has_aliases AND NOT EXISTS (SELECT 1 FROM spellings WHERE entity = e.row AND {IS_IN_USE})
"""

_OUTLIVING_FACTS = """
    WITH only_theirs AS (
        SELECT m.spelling FROM mentions m CROSS JOIN spellings s ON s.row = m.spelling WHERE m.drawer IN :rows
        GROUP BY m.spelling, s.mentions HAVING count(*) = s.mentions
    )
    SELECT id FROM claims WHERE drawer IS NULL
        AND (subject IN (SELECT spelling FROM only_theirs) OR object IN (SELECT spelling FROM only_theirs))
    ORDER BY id LIMIT :limit
"""


def facts_that_outlive(db: Session, drawers: Sequence[int]) -> list[str]:
    """Return the ids of the first few facts that have no drawer, and a name that only these drawers mention."""
    return db.column(_OUTLIVING_FACTS, rows=drawers, limit=_FACTS_SHOWN)


def erase_drawers(db: Session, drawers: Sequence[int]) -> None:
    """Delete all that the graph has from these drawers, and the names that nothing else uses."""
    db.run("DELETE FROM extractions WHERE drawer IN :rows", rows=drawers)
    spellings = db.column("DELETE FROM mentions WHERE drawer IN :rows RETURNING spelling", rows=drawers)
    spellings += delete_claims(db, db.column("SELECT id FROM claims WHERE drawer IN :rows", rows=drawers))
    drop_unused_spellings(db, spellings)
    drop_unused_spellings(db, _waiting_spellings_in(db, drawers))


def _waiting_spellings_in(db: Session, drawers: Sequence[int]) -> list[int]:
    """Return the spellings that stand in these drawers, of entities that only their aliases have kept."""
    waiting = db.rows(_WAITING_SPELLINGS)
    if not waiting:
        return []
    found = []
    for rows in batches(drawers, _TEXTS_PER_LOAD):
        words = "\n".join(_words_of(db, rows).values())
        found += [row for row, name in waiting if any(occurrences(name, words))]
    return found


def _words_of(db: Session, drawers: Sequence[int]) -> dict[int, str]:
    """Return, by row, all that names are taken from: each drawer's text, and its metadata, which has its author."""
    metadata = dict(db.rows("SELECT row, metadata FROM drawer_details WHERE row IN :rows", rows=drawers))
    return {entry.row: f"{entry.text}\n{metadata[entry.row] or ''}" for entry in texts_of(db, drawers)}


def unextract(db: Session, drawers: Sequence[int]) -> None:
    """Delete what was extracted from these drawers, so that they are read again. What people have added stays."""
    db.run("DELETE FROM extractions WHERE drawer IN :rows", rows=drawers)
    mentions = "DELETE FROM mentions WHERE drawer IN :rows AND extractor IS NOT NULL RETURNING spelling"
    spellings = list(set(db.column(mentions, rows=drawers)))
    spellings += delete_claims(db, db.column(_UNLINKED_EXTRACTED, rows=drawers))
    db.run(_RECOUNT, rows=spellings)
    drop_unused_spellings(db, db.column(_WITHOUT_ALIASES, rows=spellings))


def drop_claims_without_words(db: Session, drawers: Sequence[int]) -> None:
    """Delete the claims that were extracted from these rewritten drawers, if a name of theirs has left the drawer."""
    claims = db.rows(_EXTRACTED_WITH_NAMES, rows=drawers)
    if not claims:
        return
    words = _words_of(db, [drawer for _, drawer, _, _ in claims])
    gone = []
    for id, drawer, *names in claims:
        if not all(any(occurrences(name, words.get(drawer, ""))) for name in names):
            gone.append(id)
    drop_unused_spellings(db, delete_claims(db, gone))
    db.run("UPDATE claims SET span_start = NULL, span_end = NULL WHERE drawer IN :rows", rows=drawers)


def delete_claims(db: Session, ids: Sequence[str]) -> list[int]:
    """Delete claims with their links, and return the spellings that they used."""
    if not ids:
        return []
    db.run(_DETACH_ENDINGS, ids=ids, endings=ENDING_KINDS)
    db.run("DELETE FROM claim_links WHERE claim IN :ids", ids=ids)
    db.run("DELETE FROM claim_links WHERE target IN :ids", ids=ids)
    ends = db.rows("DELETE FROM claims WHERE id IN :ids RETURNING subject, object", ids=ids)
    return [spelling for pair in ends for spelling in pair]


def drop_unused_spellings(db: Session, spellings: Iterable[int]) -> None:
    """Delete those of some spellings that nothing uses. An entity of which none is used goes, with its aliases."""
    rows = list(set(spellings))
    if not rows:
        return
    entities = entities_of(db, rows)
    db.run(f"DELETE FROM spellings WHERE row IN :rows AND NOT {IS_IN_USE}", rows=rows)
    unused = db.column(_UNUSED_ENTITIES, rows=entities)
    db.run("DELETE FROM spellings WHERE entity IN :rows", rows=unused)
    db.run("DELETE FROM entities WHERE row IN :rows", rows=unused)
    db.run(_RECOUNT, rows=rows)
    rename_entities(db, entities)


def count_rewrites(db: Session, rewrite: Rewrite) -> int:
    """Return how many names, claims and reasons `rewrite_graph` would erase or change."""
    return len(_secret_spellings(db, rewrite)) + len(_secret_claims(db, rewrite)) + len(_new_reasons(db, rewrite))


def rewrite_graph(db: Session, rewrite: Rewrite) -> int:
    """Rewrite the reasons, and erase the names and predicates that the rule changes: a secret is no entity."""
    reasons = _new_reasons(db, rewrite)
    db.run_many("UPDATE claim_links SET reason = :new WHERE reason = :old", reasons)
    claims = _secret_claims(db, rewrite)
    spellings = _secret_spellings(db, rewrite)
    db.run("DELETE FROM mentions WHERE spelling IN :rows", rows=spellings)
    naming = db.column("SELECT id FROM claims WHERE subject IN :rows OR object IN :rows", rows=spellings)
    drop_unused_spellings(db, spellings + delete_claims(db, claims + naming))
    return len(spellings) + len(claims) + len(reasons)


def _secret_spellings(db: Session, rewrite: Rewrite) -> list[int]:
    sql = "SELECT s.row, s.name, e.kind FROM spellings s CROSS JOIN entities e ON e.row = s.entity"
    return [row for row, name, kind in db.rows(sql) if rewrite(name) != name or rewrite(kind) != kind]


def _secret_claims(db: Session, rewrite: Rewrite) -> list[str]:
    asserted = db.rows("SELECT id, predicate FROM claims WHERE asserted_by IS NOT NULL")
    return [id for id, predicate in asserted if rewrite(predicate) != predicate]


def _new_reasons(db: Session, rewrite: Rewrite) -> list[dict[str, str]]:
    reasons = db.column("SELECT DISTINCT reason FROM claim_links WHERE reason IS NOT NULL")
    return [{"old": reason, "new": rewrite(reason)} for reason in reasons if rewrite(reason) != reason]
