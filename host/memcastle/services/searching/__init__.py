"""Answer a search, and expand its hits."""
