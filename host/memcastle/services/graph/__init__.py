"""Entities and facts: extracting, reading and correcting them."""
