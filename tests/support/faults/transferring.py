"""Scenarios of `import` and `export`."""

from support.bulk import add_notes
from support.faults.contents import ids_and_times
from support.faults.erasing import Searched
from support.faults.scenario import InPostgres, Scenario
from support.leaks import move_scratch_into
from support.promises.records import RELEASED

EXPORT = RELEASED / "0.1/export.jsonl"


class Import(Scenario):
    title = "Import"

    def prepare(self):
        self.home.castle.drawers.create("ours/notes", "here before")
        self.remember_ids()
        self.known |= ids_and_times([EXPORT.read_text()])
        return "import", EXPORT


class ImportInPostgres(InPostgres, Import):
    pass


class Export(Searched):
    """Into a file, with more drawers than an export keeps in memory."""

    title = "Export as JSON Lines"
    output = "backup.jsonl"
    may_hold_text = (*Searched.may_hold_text, output)
    words = ("export",)
    drawers = 600

    def prepare(self):
        add_notes(self.home, [f"{self.KEPT} number {n}" for n in range(self.drawers)])
        move_scratch_into(self.home)
        return self.words

    def outcome(self, castle):
        """The export, or `None` if there is none that passes for whole."""
        path = self.home.path / self.output
        lines = path.read_bytes().splitlines() if path.exists() else [b""]
        has_end = bool(lines) and lines[-1].startswith(b'{"type": "end"') and lines[-1].endswith(b"}")
        return lines if has_end else None


class MarkdownExport(Export):
    title = "Export as Markdown"
    output = None
    may_hold_text = (*Searched.may_hold_text, "exported/")
    words = ("export", "--format", "markdown", "exported")
    drawers = 20
    done_already = "export::folder_not_empty"

    def outcome(self, castle):
        files = self.home.files("exported")
        is_marked = (self.home.path / "exported/UNFINISHED-EXPORT.txt").exists()
        return files if files and not is_marked else None
