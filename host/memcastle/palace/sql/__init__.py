"""The backend protocol in SQL that SQLite and PostgreSQL share. `dialect.py` says what each adds."""
