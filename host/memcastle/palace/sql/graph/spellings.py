"""Find or add the spelling for a name, and keep each entity's name and spellings in order."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import count

from memcastle.model import resolution
from memcastle.model.claims import derived_id
from memcastle.model.extraction import OTHER, FoundName
from memcastle.model.resolution import KnownName, Resolution, key_digest, name_key
from memcastle.palace.sql.dialect import PALACE_LOCK, Session

_KNOWN = """
    SELECT s.entity, e.kind, s.name, s.key, s.rule = 'alias', s.row
    FROM spellings s CROSS JOIN entities e ON e.row = s.entity
"""
_WITH_KEYS = f"{_KNOWN} WHERE s.key IN :keys ORDER BY s.entity, s.row"
# The keys with some `ends_of`, and of nearly some length. It is written as the index `spellings_by_ends` is.
_SIMILAR = f"""
    {_KNOWN} WHERE substr(s.key, 1, 2) || substr(s.key, length(s.key)) = :ends
    AND length(s.key) BETWEEN :shortest AND :longest ORDER BY s.entity, s.row
"""
_KEYS_OF_ENTITY = "SELECT key FROM spellings WHERE entity = :entity"

_ADD_ENTITY = """
    INSERT INTO entities (id, name, kind, hidden, has_aliases)
    VALUES (:id, :name, :kind, EXISTS (SELECT 1 FROM hidden_names WHERE digest = :digest), false)
    ON CONFLICT DO NOTHING RETURNING row
"""
_ADD_SPELLING = """
    INSERT INTO spellings (entity, name, key, rule, confidence, mentions)
    VALUES (:entity, :name, :key, :rule, :confidence, 0) RETURNING row
"""

# Name some entities by their most frequent spelling, unless a person has settled a name that they still have.
_RENAME = """
    UPDATE entities SET name = (
        SELECT name FROM spellings WHERE entity = entities.row ORDER BY mentions DESC, row LIMIT 1)
    WHERE row IN :rows AND NOT (has_aliases AND name IN (SELECT name FROM spellings WHERE entity = entities.row))
"""

IS_IN_USE = """(
    EXISTS (SELECT 1 FROM mentions WHERE spelling = spellings.row)
    OR EXISTS (SELECT 1 FROM claims WHERE subject = spellings.row)
    OR EXISTS (SELECT 1 FROM claims WHERE object = spellings.row))"""
"""The condition that a mention or a claim refers to a row of `spellings`."""


def lock_graph(db: Session) -> None:
    """Take the locks of a writer of the graph. Two of them must not both find a name missing."""
    db.lock(PALACE_LOCK, shared=True)
    db.lock("graph")


class Speller:
    """Gives each name its row of `spellings`, within one transaction that holds `lock_graph`."""

    def __init__(self, db: Session, *, typos: bool = False) -> None:
        self._db = db
        self._typos = typos
        self._known: dict[str, dict[KnownName, int]] = {}
        """For each key that has been loaded, the row of each spelling that has it."""
        self._rows: dict[str, dict[FoundName, int]] = defaultdict(dict)
        """For each key, the row that each name has been given."""

    def preload(self, names: Iterable[FoundName]) -> None:
        """Load at once what is known of names that are about to be asked for."""
        self._load({name_key(found.name) for found in set(names)} - self._known.keys())

    def row_of(self, found: FoundName) -> int:
        """Return the spelling of a name. It is added if need be, to the entity that it means or to a new one."""
        key = name_key(found.name)
        row = self._rows[key].get(found)
        if row is None:
            row = self._find_or_add(found, key)
        return row

    def _load(self, keys: set[str]) -> None:
        loaded: dict[str, dict[KnownName, int]] = defaultdict(dict)
        for *values, row in self._db.rows(_WITH_KEYS, keys=list(keys)) if keys else ():
            known = KnownName(*values)
            loaded[known.key][known] = row
        self._known |= {key: loaded[key] for key in keys}

    def _find_or_add(self, found: FoundName, key: str) -> int:
        if key not in self._known:
            self._load({key})
        namesakes = self._known[key]
        meant = resolution.resolve(found, list(namesakes))
        if meant is None and not namesakes:
            meant = self._meant_by_typo(found, key)
        gains_kind = meant is not None and meant.known.kind == OTHER and found.kind != OTHER
        if meant and meant.known.name == found.name and not gains_kind:
            self._rows[key][found] = namesakes[meant.known]
            return self._rows[key][found]

        if meant is None:
            entity = add_entity(self._db, found)
            row = add_spelling(self._db, entity, found.name, "exact", 1.0)
            if not namesakes:  # The usual case, in which nothing need be loaded again.
                namesakes[KnownName(entity, found.kind, found.name, key, is_alias=False)] = row
                self._rows[key][found] = row
                return row
        elif meant.known.name == found.name:
            row = namesakes[meant.known]
        else:
            row = add_spelling(self._db, meant.known.entity, found.name, _lasting_rule(meant), meant.confidence)
        if meant and gains_kind:
            self._db.run("UPDATE entities SET kind = :kind WHERE row = :row", kind=found.kind, row=meant.known.entity)
            for other_key in self._db.column(_KEYS_OF_ENTITY, entity=meant.known.entity):
                self._forget(other_key)  # It is there with the old kind.
        self._forget(key)
        return row

    def _forget(self, key: str) -> None:
        """Have a key loaded and decided again when it is next asked for, since what it means may have changed."""
        self._known.pop(key, None)
        self._rows.pop(key, None)

    def _meant_by_typo(self, found: FoundName, key: str) -> Resolution | None:
        if not (self._typos and resolution.may_be_misspelt(found, key)):
            return None
        rows = self._db.rows(_SIMILAR, ends=resolution.ends_of(key), shortest=len(key) - 1, longest=len(key) + 1)
        return resolution.resolve_typo(found, key, [KnownName(*values) for *values, _ in rows])


def _lasting_rule(meant: Resolution) -> str:
    """Return the rule to store with a new spelling. Only one that somebody gave is stored as an alias."""
    return "normalized" if meant.rule == "alias" else meant.rule


def add_entity(db: Session, found: FoundName) -> int:
    """Add an entity without spellings, and return its row. Its id follows from its kind and its name."""
    key = name_key(found.name)
    for attempt in count():  # An entity that has been renamed or has gained a kind may have the id.
        id = derived_id(found.kind, key, str(attempt))
        row = db.value(_ADD_ENTITY, id=id, name=found.name, kind=found.kind, digest=key_digest(key))
        if row is not None:
            break
    return int(row)


def add_spelling(db: Session, entity: int, name: str, rule: str, confidence: float) -> int:
    """Give an entity a spelling, and return its row."""
    return int(db.value(_ADD_SPELLING, entity=entity, name=name, key=name_key(name), rule=rule, confidence=confidence))


def spelling_in(db: Session, entity: int, name: str) -> int:
    """Return an entity's spelling that is this name, or else the one that it is named by."""
    sql = """
        SELECT s.row FROM spellings s CROSS JOIN entities e ON e.row = s.entity WHERE s.entity = :entity
        ORDER BY s.name = :name DESC, s.name = e.name DESC, s.row LIMIT 1
    """
    return int(db.value(sql, entity=entity, name=name))


def rename_entities(db: Session, entities: Sequence[int]) -> None:
    """Name these entities anew, after their spellings or the numbers of their mentions have changed."""
    db.run(_RENAME, rows=entities)


def entities_of(db: Session, spellings: Iterable[int]) -> list[int]:
    """Return the rows of the entities that have these spellings."""
    return db.column("SELECT DISTINCT entity FROM spellings WHERE row IN :rows", rows=list(spellings))
