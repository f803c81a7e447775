-- The word index now folds every script, and has the parts of `camelCase` names. `schema.py` fills it again.
TRUNCATE words, word_totals;
