-- The word index now folds every script, and has the parts of `camelCase` names. `schema.py` fills it again.
-- A damaged virtual table cannot be dropped, so its line is taken out of the schema.
PRAGMA writable_schema = ON;
DELETE FROM sqlite_schema WHERE name = 'words';
PRAGMA writable_schema = RESET;
DROP TABLE IF EXISTS words_data;
DROP TABLE IF EXISTS words_idx;
DROP TABLE IF EXISTS words_docsize;
DROP TABLE IF EXISTS words_config;

-- By `drawers.row`, for every version. It holds no copy of the text.
CREATE VIRTUAL TABLE words USING fts5 (
    title, content, name_parts,
    content = '', contentless_delete = 1,
    tokenize = "porter unicode61 remove_diacritics 2 categories 'L* N* Co M*'"
);
-- A mine commits often: gather a whole page before writing, and merge segments less eagerly.
INSERT INTO words (words, rank) VALUES ('hashsize', 8388608), ('automerge', 16), ('crisismerge', 32);
