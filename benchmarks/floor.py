"""The least that a first mine could do: read, hash, and index in pieces of 6,000 characters."""

import hashlib
import sys
from pathlib import Path

import apsw

database = apsw.Connection("floor.db")
database.pragma("journal_mode", "wal")
database.execute("CREATE VIRTUAL TABLE pieces USING fts5 (hash UNINDEXED, text, tokenize = 'porter unicode61')")
with database:
    for path in sorted(Path(sys.argv[1]).rglob("*")):
        if path.is_file():
            text = path.read_text(encoding="utf-8")
            for start in range(0, len(text), 6000):
                piece = text[start : start + 6000]
                digest = hashlib.sha256(piece.encode()).hexdigest()
                database.execute("INSERT INTO pieces VALUES (?, ?)", (digest, piece))
database.close()
