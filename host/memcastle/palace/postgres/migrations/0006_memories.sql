-- What has been said about a drawer. The columns are the fields of `model.drawers.Annotation`.
CREATE TABLE memories (
    drawer bigint PRIMARY KEY REFERENCES drawers,
    type text COLLATE "C",
    description text COLLATE "C",
    described_by text COLLATE "C",
    importance double precision,
    pinned_by text COLLATE "C",
    ending text COLLATE "C",
    ended_by text COLLATE "C",
    reason text COLLATE "C"
);

-- The links that were made by hand. Each reads as "`drawer` `kind` `target`".
CREATE TABLE memory_links (
    drawer bigint NOT NULL REFERENCES drawers,
    kind text COLLATE "C" NOT NULL,
    target bigint NOT NULL REFERENCES drawers,
    PRIMARY KEY (drawer, kind, target)
);
CREATE INDEX memory_links_by_target ON memory_links (target);

CREATE INDEX written_drawers_by_name ON drawers (lower(name)) WHERE chunk IS NULL;
