"""Find entities and their mentions, and record what people say about them."""

from collections import defaultdict
from collections.abc import Sequence

from memcastle.model import times
from memcastle.model.entities import Entity, EntityQuery, Mention
from memcastle.model.errors import NotFound
from memcastle.model.extraction import OTHER, FoundName
from memcastle.model.ids import SHORT_ID_DIGITS, ends_with, short_id
from memcastle.model.queries import Filter
from memcastle.model.resolution import key_digest
from memcastle.palace.sql.dialect import Part, Session, reads, writes
from memcastle.palace.sql.filters import condition, like_literal
from memcastle.palace.sql.graph.spellings import (
    IS_IN_USE,
    Speller,
    add_entity,
    add_spelling,
    entities_of,
    lock_graph,
    rename_entities,
)
from memcastle.palace.sql.rows import load_drawers

_ALIAS_CONFIDENCE = 0.95

_FROM_MENTIONS = "FROM spellings s CROSS JOIN mentions m ON m.spelling = s.row"
_CURRENT_MENTIONS = f"""
    SELECT s.entity, count(DISTINCT m.drawer) {_FROM_MENTIONS} CROSS JOIN drawers d ON d.row = m.drawer
    WHERE s.entity IN :rows AND d.valid_to IS NULL GROUP BY s.entity
"""

# Each entity to list, with the number of drawers that mention it and pass the filter.
_MATCHING = f"""
    SELECT e.row, sum(found.drawers) AS drawers FROM (
        SELECT s.entity, count(DISTINCT m.drawer) AS drawers {_FROM_MENTIONS}
        CROSS JOIN drawer_details d ON d.row = m.drawer WHERE {{passes_filter}} GROUP BY s.entity
        UNION ALL
        SELECT s.entity, 0 FROM claims c CROSS JOIN spellings s ON s.row IN (c.subject, c.object)
        LEFT JOIN drawer_details d ON d.row = c.drawer WHERE c.asserted_by IS NOT NULL AND {{is_in_project}}
    ) found CROSS JOIN entities e ON e.row = found.entity
    WHERE e.hidden = :hidden AND e.kind = coalesce(CAST(:kind AS text), e.kind)
        AND EXISTS (SELECT 1 FROM spellings WHERE entity = e.row AND key LIKE :pattern ESCAPE '!')
    GROUP BY e.row, e.name, e.id ORDER BY {{order}} lower(e.name), e.id LIMIT :limit OFFSET :skip
"""

# An entity's mentions, one for each drawer.
_MENTIONS = f"""
    SELECT m.drawer, s.name, s.rule, s.confidence, m.extractor, m.created_at
    {_FROM_MENTIONS} CROSS JOIN drawer_details d ON d.row = m.drawer
    WHERE s.entity = (SELECT row FROM entities WHERE id = :id) AND {{passes_filter}} AND NOT EXISTS (
        SELECT 1 FROM mentions twin CROSS JOIN spellings other ON other.row = twin.spelling
        WHERE twin.drawer = m.drawer AND twin.spelling < m.spelling AND other.entity = s.entity)
    ORDER BY coalesce(d.occurred_at, d.valid_from) DESC, d.row DESC LIMIT :limit OFFSET :skip
"""

_MENTIONED_IN = """
    SELECT DISTINCT d.id, s.entity FROM drawers d CROSS JOIN mentions m ON m.drawer = d.row
    CROSS JOIN spellings s ON s.row = m.spelling WHERE d.id IN :ids ORDER BY d.id, s.entity
"""
_SPELLINGS = "SELECT e.id, s.name FROM spellings s CROSS JOIN entities e ON e.row = s.entity WHERE NOT e.hidden"
_WITH_KEY = "SELECT DISTINCT entity FROM spellings WHERE key = :key ORDER BY entity"

# A mention that was extracted becomes one by hand, which reading its drawer again does not delete.
_CLAIM_MENTION = "UPDATE mentions SET extractor = NULL WHERE drawer = :drawer AND spelling = :spelling"
_TAKE_KIND = f"""
    UPDATE entities SET kind = (SELECT kind FROM entities WHERE row = :merged) WHERE row = :row AND kind = '{OTHER}'
"""


class SqlEntities(Part):
    """The `Entities` of the optional part `graph`."""

    @reads
    def many(self, db: Session, ids: Sequence[str]) -> list[Entity]:
        rows = dict(db.rows("SELECT id, row FROM entities WHERE id IN :ids", ids=list(ids)))
        return list(_load(db, [rows[id] for id in ids if id in rows]).values())

    @reads
    def with_short_id(self, db: Session, digits: str) -> list[Entity]:
        sql = "SELECT row FROM entities WHERE substr(id, 30) = :short_id ORDER BY id"
        entities = _load(db, db.column(sql, short_id=digits[-SHORT_ID_DIGITS:]))
        return [entity for entity in entities.values() if ends_with(entity.id, digits)]

    @reads
    def with_key(self, db: Session, key: str) -> list[Entity]:
        return list(_load(db, db.column(_WITH_KEY, key=key)).values())

    @reads
    def matching(self, db: Session, query: EntityQuery, skip: int, limit: int) -> list[Entity]:
        allowed = condition(db, query.where)
        sql = _MATCHING.format(
            passes_filter=allowed.sql,
            is_in_project="lower(coalesce(d.project, c.project)) = :project" if query.where.project else "true",
            order="" if query.by_name else "drawers DESC,",
        )
        values = {"hidden": query.hidden, "kind": query.kind, "pattern": f"%{like_literal(query.key_part)}%"}
        counts = dict(db.rows(sql, skip=skip, limit=limit, **values, **allowed.values))
        return list(_load(db, list(counts), counts).values())

    @reads
    def spellings(self, db: Session) -> list[tuple[str, str]]:
        return db.rows(_SPELLINGS)

    @reads
    def mentions(self, db: Session, id: str, where: Filter, skip: int, limit: int) -> list[Mention]:
        allowed = condition(db, where)
        rows = db.rows(_MENTIONS.format(passes_filter=allowed.sql), id=id, skip=skip, limit=limit, **allowed.values)
        drawers = load_drawers(db, [drawer for drawer, *_ in rows])
        return [
            Mention(drawer, name, rule, confidence, extractor, times.to_datetime(created_at))
            for drawer, (_, name, rule, confidence, extractor, created_at) in zip(drawers, rows, strict=True)
        ]

    @reads
    def mentioned_in(self, db: Session, drawer_ids: Sequence[str]) -> dict[str, list[Entity]]:
        pairs = db.rows(_MENTIONED_IN, ids=list(drawer_ids))
        entities = _load(db, [entity for _, entity in pairs])
        by_drawer = defaultdict(list)
        for drawer_id, entity in pairs:
            if not entities[entity].hidden:
                by_drawer[drawer_id].append(entities[entity])
        return dict(by_drawer)

    @writes
    def add_mention(self, db: Session, drawer_id: str, found: FoundName) -> tuple[Entity, bool]:
        lock_graph(db)
        drawer = db.value("SELECT row FROM drawers WHERE id = :id", id=drawer_id)
        if drawer is None:
            raise NotFound("palace::drawer_not_found", f"there is no drawer {drawer_id!r}", "Search for it again.")
        spelling = Speller(db).row_of(found)
        is_new = add_mention_by_hand(db, drawer, spelling, times.now())
        (entity,) = _load(db, entities_of(db, [spelling])).values()
        db.announce("entity", "updated", entity.id)
        return entity, is_new

    @writes
    def add_alias(self, db: Session, id: str, alias: str, merged_id: str | None) -> None:
        lock_graph(db)
        merged = db.value("SELECT row FROM entities WHERE id = :id", id=merged_id) if merged_id else None
        give_alias(db, entity_row(db, id), alias, merged)
        db.announce("entity", "updated", id)

    @writes
    def remove_alias(self, db: Session, id: str, key: str) -> bool:
        lock_graph(db)
        row = entity_row(db, id)
        keys = dict(db.rows("SELECT row, key FROM spellings WHERE entity = :row", row=row))
        leaving = [spelling for spelling in keys if keys[spelling] == key]
        if not 0 < len(leaving) < len(keys):
            return False
        db.run(f"DELETE FROM spellings WHERE row IN :rows AND NOT {IS_IN_USE}", rows=leaving)
        name = db.value("SELECT name FROM spellings WHERE row IN :rows ORDER BY mentions DESC, row", rows=leaving)
        if name is not None:
            kind = db.value("SELECT kind FROM entities WHERE row = :row", row=row)
            split = add_entity(db, FoundName(name, kind))
            move = "UPDATE spellings SET entity = :split, rule = 'exact', confidence = 1 WHERE row IN :rows"
            db.run(move, split=split, rows=leaving)
        rename_entities(db, [row])
        db.announce("entity", "updated", id)
        return True

    @writes
    def set_hidden(self, db: Session, id: str, hidden: bool) -> None:
        lock_graph(db)
        row = entity_row(db, id)
        db.run("UPDATE entities SET hidden = :hidden WHERE row = :row", hidden=hidden, row=row)
        keys = db.column("SELECT DISTINCT key FROM spellings WHERE entity = :row", row=row)
        statement = ADD_HIDDEN_NAME if hidden else "DELETE FROM hidden_names WHERE digest = :digest"
        db.run_many(statement, [{"digest": key_digest(key)} for key in keys])
        db.announce("entity", "updated", id)


ADD_HIDDEN_NAME = "INSERT INTO hidden_names VALUES (:digest) ON CONFLICT DO NOTHING"


def entity_row(db: Session, id: str) -> int:
    """Return an entity's row, or raise if there is no such entity."""
    row = db.value("SELECT row FROM entities WHERE id = :id", id=id)
    if row is None:
        raise NotFound("graph::entity_not_found", f"there is no entity {id!r}", "See `memcastle entity list`.")
    return int(row)


def add_mention_by_hand(db: Session, drawer: int, spelling: int, at: times.Micros) -> bool:
    """Record that somebody says that a drawer has a spelling, and return whether that mention is new."""
    if db.run(_CLAIM_MENTION, drawer=drawer, spelling=spelling):
        return False
    db.insert("mentions", ("drawer", "spelling", "created_at"), [(drawer, spelling, at)])
    db.run("UPDATE spellings SET mentions = mentions + 1 WHERE row = :row", row=spelling)
    return True


def give_alias(db: Session, row: int, alias: str, merged: int | None) -> None:
    """Give an entity an alias, and the spellings of the entity `merged`, which is then deleted."""
    if merged is not None and merged != row:
        db.run(_TAKE_KIND, row=row, merged=merged)
        move = "UPDATE spellings SET entity = :row, rule = 'alias', confidence = :confidence WHERE entity = :merged"
        db.run(move, row=row, merged=merged, confidence=_ALIAS_CONFIDENCE)
        db.run("DELETE FROM entities WHERE row = :merged", merged=merged)
    if not db.value("SELECT 1 FROM spellings WHERE entity = :row AND name = :alias", row=row, alias=alias):
        add_spelling(db, row, alias, "alias", _ALIAS_CONFIDENCE)
    db.run("UPDATE entities SET has_aliases = true WHERE row = :row", row=row)


def _load(db: Session, rows: Sequence[int], mentions: dict[int, int] | None = None) -> dict[int, Entity]:
    """Return entities by row, in the same order. Their current mentions are counted, unless `mentions` has them."""
    if not rows:
        return {}
    if mentions is None:
        mentions = dict(db.rows(_CURRENT_MENTIONS, rows=rows))
    spellings = defaultdict(set)
    for row, name in db.rows("SELECT entity, name FROM spellings WHERE entity IN :rows", rows=rows):
        spellings[row].add(name)
    entities = {}
    sql = "SELECT row, id, name, kind, hidden FROM entities WHERE row IN :rows"
    for row, id, name, kind, hidden in db.rows(sql, rows=rows):
        aliases = sorted(spellings[row] - {name})
        entities[row] = Entity(id, name, kind, short_id(id), aliases, int(mentions.get(row, 0)), bool(hidden))
    return {row: entities[row] for row in rows}
