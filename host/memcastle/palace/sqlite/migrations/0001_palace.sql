-- Times are microseconds since 1970. `row` is private to this file; `id` is what users see.

CREATE TABLE facts (key TEXT PRIMARY KEY, value TEXT NOT NULL) STRICT, WITHOUT ROWID;

CREATE TABLE wings (
    row INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL UNIQUE,
    description TEXT,
    created_at INTEGER NOT NULL,
    deleted INTEGER NOT NULL DEFAULT 0
) STRICT;

CREATE TABLE rooms (
    row INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    wing INTEGER NOT NULL REFERENCES wings,
    name TEXT NOT NULL,
    description TEXT,
    created_at INTEGER NOT NULL,
    deleted INTEGER NOT NULL DEFAULT 0,
    UNIQUE (wing, name)
) STRICT;

-- An identity. Only `last_job` may file for it, and only while it runs.
CREATE TABLE sources (
    id TEXT PRIMARY KEY,
    source TEXT NOT NULL,
    account TEXT,
    locator TEXT NOT NULL,
    machine TEXT,
    wing TEXT,
    recipe TEXT NOT NULL DEFAULT '',
    covers TEXT NOT NULL DEFAULT '[]',
    last_job TEXT,
    last_run_at INTEGER,
    cursor_job TEXT,
    cursor TEXT
) STRICT;

-- The part of an identity's cursor that is kept item by item.
CREATE TABLE positions (
    source TEXT NOT NULL REFERENCES sources,
    item TEXT NOT NULL,
    state TEXT NOT NULL,
    PRIMARY KEY (source, item)
) STRICT, WITHOUT ROWID;

-- The columns are the fields of `model.jobs.Job`, and three keys of its kind.
CREATE TABLE jobs (
    row INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    kind TEXT NOT NULL,
    type TEXT NOT NULL,
    miner TEXT,
    machine TEXT,
    status TEXT NOT NULL,
    requested_by TEXT NOT NULL,
    priority INTEGER NOT NULL,
    background INTEGER NOT NULL,
    created_at INTEGER NOT NULL,
    not_before INTEGER,
    started_at INTEGER,
    completed_at INTEGER,
    attempt INTEGER NOT NULL,
    recovery_attempts INTEGER NOT NULL,
    max_attempts INTEGER NOT NULL,
    delays INTEGER NOT NULL,
    lease_owner TEXT,
    lease_expires_at INTEGER,
    pause_requested INTEGER NOT NULL,
    cancel_requested INTEGER NOT NULL,
    progress TEXT NOT NULL,
    error TEXT,
    help TEXT,
    result TEXT NOT NULL
) STRICT;
CREATE INDEX jobs_by_status ON jobs (status);
CREATE INDEX jobs_by_miner ON jobs (miner, status);
CREATE INDEX jobs_by_end ON jobs (completed_at);

-- `state` is a `model.firings.TriggerState`, as JSON.
CREATE TABLE triggers (name TEXT PRIMARY KEY, state TEXT NOT NULL) STRICT, WITHOUT ROWID;

CREATE TABLE occasions (
    trigger TEXT NOT NULL,
    id TEXT NOT NULL,
    forget_at INTEGER NOT NULL,
    job TEXT NOT NULL,
    PRIMARY KEY (trigger, id)
) STRICT, WITHOUT ROWID;
CREATE INDEX occasions_by_age ON occasions (forget_at);

CREATE TABLE changes (
    row INTEGER PRIMARY KEY,
    kind TEXT NOT NULL,
    action TEXT NOT NULL,
    id TEXT,
    details TEXT NOT NULL
) STRICT;

CREATE TABLE collections (
    row INTEGER PRIMARY KEY,
    source TEXT NOT NULL,
    name TEXT NOT NULL,
    UNIQUE (source, name)
) STRICT;

-- What a mined drawer shares with its siblings lives here, so that changing it touches no drawer.
CREATE TABLE documents (
    row INTEGER PRIMARY KEY,
    collection INTEGER NOT NULL REFERENCES collections,
    id TEXT NOT NULL,
    status TEXT NOT NULL CHECK (status IN ('filed', 'retired', 'forgotten')),
    revision TEXT NOT NULL,
    state TEXT NOT NULL,
    recipe TEXT NOT NULL,
    owner TEXT NOT NULL REFERENCES sources,
    room INTEGER NOT NULL REFERENCES rooms,
    updated_at INTEGER,
    read_at INTEGER NOT NULL,
    valid_from INTEGER NOT NULL,
    occurred_at INTEGER,
    kind TEXT NOT NULL,
    project TEXT,
    name TEXT,
    title TEXT,
    uri TEXT,
    tags TEXT NOT NULL,
    metadata TEXT NOT NULL,
    UNIQUE (collection, id)
) STRICT;
CREATE INDEX documents_by_owner ON documents (owner) WHERE status = 'filed';

-- `target` is a document id in the same collection, and need not exist.
CREATE TABLE links (
    document INTEGER NOT NULL REFERENCES documents,
    kind TEXT NOT NULL,
    target TEXT NOT NULL,
    PRIMARY KEY (document, kind, target)
) STRICT, WITHOUT ROWID;
CREATE INDEX links_by_target ON links (target);

-- A mined drawer has `document`, `chunk` and `revision`; a written one has `kind` to `tags`.
CREATE TABLE drawers (
    row INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    room INTEGER NOT NULL REFERENCES rooms,
    name TEXT,
    valid_from INTEGER NOT NULL,
    valid_to INTEGER,
    supersedes TEXT,
    superseded_by TEXT,
    content_hash BLOB NOT NULL,
    requested_by TEXT NOT NULL,
    job_id TEXT,
    created_at INTEGER NOT NULL,
    updated_at INTEGER NOT NULL,
    document INTEGER REFERENCES documents,
    chunk INTEGER,
    revision TEXT,
    kind TEXT,
    project TEXT,
    uri TEXT,
    agent TEXT,
    tags TEXT
) STRICT;
CREATE INDEX drawers_by_document ON drawers (document);
CREATE INDEX drawers_by_room ON drawers (room, valid_to, valid_from);
CREATE INDEX drawers_by_hash ON drawers (content_hash);
CREATE UNIQUE INDEX drawer_names ON drawers (room, name) WHERE name IS NOT NULL AND valid_to IS NULL;

-- Apart from `drawers`, so that filtering matches reads no text.
CREATE TABLE texts (
    drawer INTEGER PRIMARY KEY REFERENCES drawers,
    content TEXT NOT NULL
) STRICT;

-- By `drawers.row`, for every version. It holds no copy of the text.
CREATE VIRTUAL TABLE words USING fts5 (
    title, content,
    content = '', contentless_delete = 1,
    tokenize = "porter unicode61 remove_diacritics 2 categories 'L* N* Co M*'"
);
-- A mine commits often: gather a whole page before writing, and merge segments less eagerly.
INSERT INTO words (words, rank) VALUES ('hashsize', 8388608), ('automerge', 16), ('crisismerge', 32);

CREATE VIEW indexed_drawers AS SELECT id AS drawer FROM words_docsize;

-- The numbers of spaces and vectors are never used twice, since the vector index holds them.
CREATE TABLE spaces (
    row INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    model TEXT NOT NULL,
    dimensions INTEGER NOT NULL
) STRICT;

CREATE TABLE vectors (
    row INTEGER PRIMARY KEY AUTOINCREMENT,
    space INTEGER NOT NULL,
    key INTEGER NOT NULL,
    vector BLOB NOT NULL,
    UNIQUE (space, key)
) STRICT;

-- The drawers that have all their passages.
CREATE TABLE embedded (
    space INTEGER NOT NULL,
    drawer INTEGER NOT NULL,
    PRIMARY KEY (space, drawer)
) STRICT, WITHOUT ROWID;

CREATE TABLE passages (
    space INTEGER NOT NULL,
    drawer INTEGER NOT NULL,
    start INTEGER NOT NULL,
    vector INTEGER NOT NULL,
    PRIMARY KEY (space, drawer, start)
) STRICT, WITHOUT ROWID;
CREATE INDEX passages_by_vector ON passages (vector);

-- `marks` is NULL when the whole document is forgotten; see `model/forgetting.py`.
CREATE TABLE tombstones (
    document INTEGER NOT NULL REFERENCES documents,
    target TEXT NOT NULL,
    marks TEXT,
    created_at INTEGER NOT NULL
) STRICT;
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
