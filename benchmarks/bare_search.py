"""The least that a search could do: start Python, open the palace, and run one FTS5 query."""

import sys

import apsw

database = apsw.Connection(sys.argv[1])
query = "SELECT rowid FROM words WHERE words MATCH ? ORDER BY rank LIMIT 10"
print(database.execute(query, (sys.argv[2],)).fetchall())
