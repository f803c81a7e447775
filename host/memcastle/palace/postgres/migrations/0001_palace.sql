-- Times are microseconds since 1970. `row` is private to this database; `id` is what users see.

-- Text is collated by its bytes, so that it sorts alike on every server, and as in SQLite.

CREATE TABLE facts (key text COLLATE "C" PRIMARY KEY, value text COLLATE "C" NOT NULL);

CREATE TABLE wings (
    row bigserial PRIMARY KEY,
    id text COLLATE "C" NOT NULL UNIQUE,
    name text COLLATE "C" NOT NULL UNIQUE,
    description text COLLATE "C",
    created_at bigint NOT NULL,
    deleted boolean NOT NULL DEFAULT false
);

CREATE TABLE rooms (
    row bigserial PRIMARY KEY,
    id text COLLATE "C" NOT NULL UNIQUE,
    wing bigint NOT NULL REFERENCES wings,
    name text COLLATE "C" NOT NULL,
    description text COLLATE "C",
    created_at bigint NOT NULL,
    deleted boolean NOT NULL DEFAULT false,
    UNIQUE (wing, name)
);

-- An identity. Only `last_job` may file for it, and only while it runs.
CREATE TABLE sources (
    id text COLLATE "C" PRIMARY KEY,
    source text COLLATE "C" NOT NULL,
    account text COLLATE "C",
    locator text COLLATE "C" NOT NULL,
    machine text COLLATE "C",
    wing text COLLATE "C",
    recipe text COLLATE "C" NOT NULL DEFAULT '',
    covers text COLLATE "C" NOT NULL DEFAULT '[]',
    last_job text COLLATE "C",
    last_run_at bigint,
    cursor_job text COLLATE "C",
    cursor text COLLATE "C"
);

-- The part of an identity's cursor that is kept item by item.
CREATE TABLE positions (
    source text COLLATE "C" NOT NULL REFERENCES sources,
    item text COLLATE "C" NOT NULL,
    state text COLLATE "C" NOT NULL,
    PRIMARY KEY (source, item)
);

-- The columns are the fields of `model.jobs.Job`, and three keys of its kind.
CREATE TABLE jobs (
    row bigserial PRIMARY KEY,
    id text COLLATE "C" NOT NULL UNIQUE,
    kind text COLLATE "C" NOT NULL,
    type text COLLATE "C" NOT NULL,
    miner text COLLATE "C",
    machine text COLLATE "C",
    status text COLLATE "C" NOT NULL,
    requested_by text COLLATE "C" NOT NULL,
    priority bigint NOT NULL,
    background boolean NOT NULL,
    created_at bigint NOT NULL,
    not_before bigint,
    started_at bigint,
    completed_at bigint,
    attempt bigint NOT NULL,
    recovery_attempts bigint NOT NULL,
    max_attempts bigint NOT NULL,
    delays bigint NOT NULL,
    lease_owner text COLLATE "C",
    lease_expires_at bigint,
    pause_requested boolean NOT NULL,
    cancel_requested boolean NOT NULL,
    progress text COLLATE "C" NOT NULL,
    error text COLLATE "C",
    help text COLLATE "C",
    result text COLLATE "C" NOT NULL
);
CREATE INDEX jobs_by_status ON jobs (status);
CREATE INDEX jobs_by_miner ON jobs (miner, status);
CREATE INDEX jobs_by_end ON jobs (completed_at);

-- `state` is a `model.firings.TriggerState`, as JSON.
CREATE TABLE triggers (name text COLLATE "C" PRIMARY KEY, state text COLLATE "C" NOT NULL);

CREATE TABLE occasions (
    trigger text COLLATE "C" NOT NULL,
    id text COLLATE "C" NOT NULL,
    forget_at bigint NOT NULL,
    job text COLLATE "C" NOT NULL,
    PRIMARY KEY (trigger, id)
);
CREATE INDEX occasions_by_age ON occasions (forget_at);

CREATE TABLE changes (
    row bigserial PRIMARY KEY,
    kind text COLLATE "C" NOT NULL,
    action text COLLATE "C" NOT NULL,
    id text COLLATE "C",
    details text COLLATE "C" NOT NULL
);

CREATE TABLE collections (
    row bigserial PRIMARY KEY,
    source text COLLATE "C" NOT NULL,
    name text COLLATE "C" NOT NULL,
    UNIQUE (source, name)
);

-- What a mined drawer shares with its siblings lives here, so that changing it touches no drawer.
CREATE TABLE documents (
    row bigserial PRIMARY KEY,
    collection bigint NOT NULL REFERENCES collections,
    id text COLLATE "C" NOT NULL,
    status text COLLATE "C" NOT NULL CHECK (status IN ('filed', 'retired', 'forgotten')),
    revision text COLLATE "C" NOT NULL,
    state text COLLATE "C" NOT NULL,
    recipe text COLLATE "C" NOT NULL,
    owner text COLLATE "C" NOT NULL REFERENCES sources,
    room bigint NOT NULL REFERENCES rooms,
    updated_at bigint,
    read_at bigint NOT NULL,
    valid_from bigint NOT NULL,
    occurred_at bigint,
    kind text COLLATE "C" NOT NULL,
    project text COLLATE "C",
    name text COLLATE "C",
    title text COLLATE "C",
    uri text COLLATE "C",
    tags text COLLATE "C" NOT NULL,
    metadata text COLLATE "C" NOT NULL,
    UNIQUE (collection, id)
);
CREATE INDEX documents_by_owner ON documents (owner) WHERE status = 'filed';

-- `target` is a document id in the same collection, and need not exist.
CREATE TABLE links (
    document bigint NOT NULL REFERENCES documents,
    kind text COLLATE "C" NOT NULL,
    target text COLLATE "C" NOT NULL,
    PRIMARY KEY (document, kind, target)
);
CREATE INDEX links_by_target ON links (target);

-- A mined drawer has `document`, `chunk` and `revision`; a written one has `kind` to `tags`.
CREATE TABLE drawers (
    row bigserial PRIMARY KEY,
    id text COLLATE "C" NOT NULL UNIQUE,
    room bigint NOT NULL REFERENCES rooms,
    name text COLLATE "C",
    valid_from bigint NOT NULL,
    valid_to bigint,
    supersedes text COLLATE "C",
    superseded_by text COLLATE "C",
    content_hash bytea NOT NULL,
    requested_by text COLLATE "C" NOT NULL,
    job_id text COLLATE "C",
    created_at bigint NOT NULL,
    updated_at bigint NOT NULL,
    document bigint REFERENCES documents,
    chunk bigint,
    revision text COLLATE "C",
    kind text COLLATE "C",
    project text COLLATE "C",
    uri text COLLATE "C",
    agent text COLLATE "C",
    tags text COLLATE "C"
);
CREATE INDEX drawers_by_document ON drawers (document);
CREATE INDEX drawers_by_room ON drawers (room, valid_to, valid_from);
CREATE INDEX drawers_by_hash ON drawers (content_hash);
-- A name may be too long for a B-tree.
CREATE UNIQUE INDEX drawer_names ON drawers (room, md5(name)) WHERE name IS NOT NULL AND valid_to IS NULL;
CREATE INDEX drawers_by_name ON drawers USING hash (name);

-- Apart from `drawers`, so that filtering matches reads no text.
CREATE TABLE texts (
    drawer bigint PRIMARY KEY REFERENCES drawers,
    content text NOT NULL
);
ALTER TABLE texts ALTER content SET STORAGE EXTERNAL;

-- A long drawer has several rows, since a tsvector can number only so many words.
CREATE TABLE words (drawer bigint NOT NULL, terms tsvector NOT NULL);
ALTER TABLE words ALTER terms SET STORAGE EXTERNAL;
CREATE INDEX words_by_drawer ON words (drawer);
CREATE INDEX words_by_term ON words USING gin (terms);
CREATE VIEW indexed_drawers AS SELECT DISTINCT drawer FROM words;

CREATE TABLE spaces (
    row bigserial PRIMARY KEY,
    id text COLLATE "C" NOT NULL UNIQUE,
    model text COLLATE "C" NOT NULL,
    dimensions bigint NOT NULL
);

CREATE TABLE vectors (
    row bigserial PRIMARY KEY,
    space bigint NOT NULL,
    key bigint NOT NULL,
    vector bytea NOT NULL,
    UNIQUE (space, key)
);

-- Each space has an HNSW index of its own on this, made once it has vectors.
CREATE TABLE vector_index (
    vector bigint PRIMARY KEY REFERENCES vectors ON DELETE CASCADE,
    space bigint NOT NULL,
    embedding halfvec NOT NULL
);

-- The drawers that have all their passages.
CREATE TABLE embedded (
    space bigint NOT NULL,
    drawer bigint NOT NULL,
    PRIMARY KEY (space, drawer)
);

CREATE TABLE passages (
    space bigint NOT NULL,
    drawer bigint NOT NULL,
    start bigint NOT NULL,
    vector bigint NOT NULL,
    PRIMARY KEY (space, drawer, start)
);
CREATE INDEX passages_by_vector ON passages (vector);

-- `marks` is NULL when the whole document is forgotten; see `model/forgetting.py`.
CREATE TABLE tombstones (
    document bigint NOT NULL REFERENCES documents,
    target text COLLATE "C" NOT NULL,
    marks text COLLATE "C",
    created_at bigint NOT NULL
);
CREATE INDEX tombstones_by_document ON tombstones (document);

CREATE VIEW drawer_details AS
SELECT
    d.row, d.id, d.name, d.valid_from, d.valid_to, d.supersedes, d.superseded_by, d.content_hash,
    d.requested_by, d.job_id, d.created_at, d.updated_at, d.chunk, d.revision, d.agent,
    d.document AS document_row, r.id AS room_id, r.name AS room, w.id AS wing_id, w.name AS wing,
    coalesce(o.kind, d.kind) AS kind,
    coalesce(o.project, d.project) AS project,
    coalesce(o.uri, d.uri) AS uri,
    coalesce(o.tags, d.tags) AS tags,
    o.id AS document, o.owner, o.title, o.metadata, o.occurred_at,
    c.source, c.name AS collection
FROM drawers d
LEFT JOIN rooms r ON r.row = d.room
LEFT JOIN wings w ON w.row = r.wing
LEFT JOIN documents o ON o.row = d.document
LEFT JOIN collections c ON c.row = o.collection;
