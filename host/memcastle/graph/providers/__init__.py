"""Extraction by a server or a command, which finds more than the built-in rules do."""
