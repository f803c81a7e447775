"""Check a request to mine, and run it."""
