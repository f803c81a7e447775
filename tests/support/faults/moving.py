"""Scenarios of `move`, which changes the palace, the config file and the sources' consents."""

from support.faults.scenario import InPostgres, Scenario
from support.leaks import files_with
from support.prose import paragraphs


class Move(Scenario):
    title = "`move`, with a forgotten file, a note, a miner, a trigger and a consent"
    done_already = "move::not_found"

    SECRET = "zqsecretjxkw"

    def prepare(self):
        old = self.mine_old_folder()
        castle = self.home.castle
        castle.note("Written in the folder.", folder=old)
        castle.miners.set("notes", source="directory", locator=str(old))
        castle.triggers.set("edits", miner="notes", type="watch", settings={"path": str(old)})
        self.home.add_source(manifest='[permissions.filesystem]\nread = ["locator"]\n')
        with castle._context.catalog.editing("tested") as record:
            record["folders"] = [str(old)]
        self.remember_ids()
        return "move", old, old.rename(old.with_name("new"))

    def mine_old_folder(self):
        """Mine a folder outside the home folder, forget one of its files, and return the folder."""
        files = {f"{n}.md": paragraphs(n, 10) for n in range(3)} | {"secret.md": self.SECRET}
        old = self.home.write(files, "../old").resolve()
        self.home.mine(old)
        self.home.castle.forgetting.forget(str(old / "secret.md"))
        return old

    def outcome(self, castle):
        config_file = castle.config.file
        return {
            "palace": super().outcome(castle),
            "config": config_file.read_text() if config_file.exists() else None,
            "consent": castle._context.catalog.record("tested").get("folders"),
        }

    def check_meanwhile(self, outcome):
        """Each part is moved whole or not at all, and none before the palace."""
        for part, state in outcome.items():
            assert state in (self.before[part], self.after[part]), f"the {part} is half moved"
        assert outcome["palace"] == self.after["palace"] or outcome == self.before, "the palace is left behind"


class MoveAndMerge(Move):
    title = "`move` to a folder that was mined too, which erases a forgotten file again"

    def prepare(self):
        old = self.mine_old_folder()
        new = old.rename(old.with_name("new"))
        self.home.mine(new)
        assert files_with(self.home, self.SECRET)
        self.remember_ids()
        return "move", old, new, "--yes"

    def check_files(self, has_succeeded):
        if has_succeeded:
            assert files_with(self.home, self.SECRET[2:]) == [], "forgotten text is on the disk"


class MoveInPostgres(InPostgres, Move):
    pass
