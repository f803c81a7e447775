"""Read, write, search and forget what the palace holds."""
