-- `has_aliases` says that somebody gave it one. Its name then stays, and does not follow its most frequent spelling.
CREATE TABLE entities (
    row INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    kind TEXT NOT NULL,
    hidden INTEGER NOT NULL,
    has_aliases INTEGER NOT NULL
) STRICT;
CREATE INDEX entities_by_short_id ON entities (substr(id, 30));

-- An entity is a group of spellings. Mentions and claims refer to a spelling, so that entities can be merged and
-- split, and so that a spelling goes with the last drawer that has it. `key` is its `name_key`.
CREATE TABLE spellings (
    row INTEGER PRIMARY KEY,
    entity INTEGER NOT NULL REFERENCES entities,
    name TEXT NOT NULL,
    key TEXT NOT NULL,
    rule TEXT NOT NULL,
    confidence REAL NOT NULL,
    mentions INTEGER NOT NULL
) STRICT;
CREATE INDEX spellings_by_key ON spellings (key);
-- A misspelling has the first two letters and the last of its name, and nearly its length.
CREATE INDEX spellings_by_ends ON spellings ((substr(key, 1, 2) || substr(key, length(key))), length(key));
CREATE INDEX spellings_by_entity ON spellings (entity);

CREATE TABLE hidden_names (digest TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;

-- `extractor` is NULL for one that was added by hand.
CREATE TABLE mentions (
    drawer INTEGER NOT NULL REFERENCES drawers,
    spelling INTEGER NOT NULL REFERENCES spellings,
    extractor TEXT,
    created_at INTEGER NOT NULL,
    PRIMARY KEY (drawer, spelling)
) STRICT, WITHOUT ROWID;
CREATE INDEX mentions_by_spelling ON mentions (spelling);

-- The columns are the fields of `model.claims.Claim`. A claim that has a drawer is in that drawer's project.
CREATE TABLE claims (
    id TEXT PRIMARY KEY,
    subject INTEGER NOT NULL REFERENCES spellings,
    predicate TEXT NOT NULL,
    object INTEGER NOT NULL REFERENCES spellings,
    confidence REAL NOT NULL,
    valid_from INTEGER NOT NULL,
    valid_to INTEGER,
    created_at INTEGER NOT NULL,
    project TEXT,
    drawer INTEGER REFERENCES drawers,
    span_start INTEGER,
    span_end INTEGER,
    extractor TEXT,
    job_id TEXT,
    asserted_by TEXT,
    agent TEXT
) STRICT;
CREATE INDEX claims_by_short_id ON claims (substr(id, 30));
CREATE INDEX claims_by_subject ON claims (subject);
CREATE INDEX claims_by_object ON claims (object);
CREATE INDEX claims_by_drawer ON claims (drawer);

-- The columns are the fields of `model.claims.ClaimLink`, with `claim` and `target` for its two ends.
CREATE TABLE claim_links (
    claim TEXT REFERENCES claims,
    kind TEXT NOT NULL,
    target TEXT NOT NULL REFERENCES claims,
    created_at INTEGER NOT NULL,
    made_by TEXT NOT NULL,
    reason TEXT,
    ends_at INTEGER
) STRICT;
CREATE INDEX claim_links_by_claim ON claim_links (claim);
CREATE INDEX claim_links_by_target ON claim_links (target);

-- The drawers that each extractor has read, or has failed on.
CREATE TABLE extractions (
    drawer INTEGER NOT NULL REFERENCES drawers,
    extractor TEXT NOT NULL,
    failed INTEGER NOT NULL,
    PRIMARY KEY (drawer, extractor)
) STRICT, WITHOUT ROWID;
