"""The table of static token vectors, with its tokenizer and its licence. `fetch.py` puts them here at build time."""
