"""Talk to the servers and programs that the user has named to embed text or to extract from it."""
