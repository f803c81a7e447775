"""Plain types, errors and pure rules. Nothing here does I/O."""
