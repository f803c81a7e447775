"""Implement the backend protocol in SQL that SQLite and PostgreSQL share. `dialect.py` says what each must add.

A `row` is the number by which tables refer to a record, and an `id` is what users see. Statements call a drawer `d`,
a document `o`, a room `r` and a wing `w`.
"""
