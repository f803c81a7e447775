"""Read, write and forget what the palace holds."""
