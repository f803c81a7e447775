"""Read and write facts: single values about the palace itself, such as its id."""

from memcastle.palace.sql.dialect import Session


def get_fact(db: Session, key: str) -> str | None:
    """Return the value of a fact, or `None` if it is not set."""
    value: str | None = db.value("SELECT value FROM facts WHERE key = :key", key=key)
    return value


def set_fact(db: Session, key: str, value: str) -> None:
    """Store a fact, in place of any value that it had."""
    sql = "INSERT INTO facts VALUES (:key, :value) ON CONFLICT (key) DO UPDATE SET value = :value"
    db.run(sql, key=key, value=value)
