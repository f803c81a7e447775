"""The table of single values about the palace itself."""

from memcastle.palace.sql.dialect import Session


def fact(db: Session, key: str) -> str | None:
    found: str | None = db.value("SELECT value FROM facts WHERE key = :key", key=key)
    return found


def set_fact(db: Session, key: str, value: str) -> None:
    sql = "INSERT INTO facts VALUES (:key, :value) ON CONFLICT (key) DO UPDATE SET value = :value"
    db.run(sql, key=key, value=value)
