"""`memcastle status`."""

from memcastle.cli.terminal import terminal
from memcastle.cli.text import dim, homely, table
from memcastle.model.text import count


def status() -> None:
    """Show where the palace is, and what it holds."""
    found = terminal.castle.status()
    store = found.store
    places = f"{count(store.rooms, 'room')} of {count(store.wings, 'wing')}"
    rows = [
        ("Version", found.version),
        ("Palace", f"{homely(store.location)} ({store.backend}, format {store.migration_version})"),
        ("Config", homely(found.config_file)),
        ("Holds", f"{count(store.drawers, 'drawer')} in {places}"),
        ("History", count(store.historical_drawers, "drawer")),
        (
            "Mined",
            f"{count(store.documents, 'document')}, {count(store.jobs_running, 'job')} running",
        ),
        ("Mode", found.mode),
    ]
    terminal.answer(found, lambda: table((dim(label), value) for label, value in rows))
