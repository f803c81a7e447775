-- `has_aliases` says that somebody gave it one. Its name then stays, and does not follow its most frequent spelling.
CREATE TABLE entities (
    row bigserial PRIMARY KEY,
    id text COLLATE "C" NOT NULL UNIQUE,
    name text COLLATE "C" NOT NULL,
    kind text COLLATE "C" NOT NULL,
    hidden boolean NOT NULL,
    has_aliases boolean NOT NULL
);
CREATE INDEX entities_by_short_id ON entities (substr(id, 30));

-- An entity is a group of spellings. Mentions and claims refer to a spelling, so that entities can be merged and
-- split, and so that a spelling goes with the last drawer that has it. `key` is its `name_key`.
CREATE TABLE spellings (
    row bigserial PRIMARY KEY,
    entity bigint NOT NULL REFERENCES entities,
    name text COLLATE "C" NOT NULL,
    key text COLLATE "C" NOT NULL,
    rule text COLLATE "C" NOT NULL,
    confidence double precision NOT NULL,
    mentions bigint NOT NULL
);
CREATE INDEX spellings_by_key ON spellings (key);
-- A misspelling has the first two letters and the last of its name, and nearly its length.
CREATE INDEX spellings_by_ends ON spellings ((substr(key, 1, 2) || substr(key, length(key))), length(key));
CREATE INDEX spellings_by_entity ON spellings (entity);

CREATE TABLE hidden_names (digest text COLLATE "C" PRIMARY KEY);

-- `extractor` is NULL for one that was added by hand.
CREATE TABLE mentions (
    drawer bigint NOT NULL REFERENCES drawers,
    spelling bigint NOT NULL REFERENCES spellings,
    extractor text COLLATE "C",
    created_at bigint NOT NULL,
    PRIMARY KEY (drawer, spelling)
);
CREATE INDEX mentions_by_spelling ON mentions (spelling);

-- The columns are the fields of `model.claims.Claim`. A claim that has a drawer is in that drawer's project.
CREATE TABLE claims (
    id text COLLATE "C" PRIMARY KEY,
    subject bigint NOT NULL REFERENCES spellings,
    predicate text COLLATE "C" NOT NULL,
    object bigint NOT NULL REFERENCES spellings,
    confidence double precision NOT NULL,
    valid_from bigint NOT NULL,
    valid_to bigint,
    created_at bigint NOT NULL,
    project text COLLATE "C",
    drawer bigint REFERENCES drawers,
    span_start bigint,
    span_end bigint,
    extractor text COLLATE "C",
    job_id text COLLATE "C",
    asserted_by text COLLATE "C",
    agent text COLLATE "C"
);
CREATE INDEX claims_by_short_id ON claims (substr(id, 30));
CREATE INDEX claims_by_subject ON claims (subject);
CREATE INDEX claims_by_object ON claims (object);
CREATE INDEX claims_by_drawer ON claims (drawer);

-- The columns are the fields of `model.claims.ClaimLink`, with `claim` and `target` for its two ends.
CREATE TABLE claim_links (
    claim text COLLATE "C" REFERENCES claims,
    kind text COLLATE "C" NOT NULL,
    target text COLLATE "C" NOT NULL REFERENCES claims,
    created_at bigint NOT NULL,
    made_by text COLLATE "C" NOT NULL,
    reason text COLLATE "C",
    ends_at bigint
);
CREATE INDEX claim_links_by_claim ON claim_links (claim);
CREATE INDEX claim_links_by_target ON claim_links (target);

-- The drawers that each extractor has read, or has failed on.
CREATE TABLE extractions (
    drawer bigint NOT NULL REFERENCES drawers,
    extractor text COLLATE "C" NOT NULL,
    failed boolean NOT NULL,
    PRIMARY KEY (drawer, extractor)
);
