"""Scenarios that take text out of a palace: `forget`, and `prune` with its undo."""

from collections import defaultdict

from support.faults.scenario import InPostgres, Scenario
from support.leaks import files_with, leave_release_export, move_scratch_into
from support.prose import paragraphs
from support.pruning import old_files, prune


class Searched(Scenario):
    """After each run, every byte under the home folder is searched. The cache and temporary folders are there too."""

    KEPT = "vqkeptjxwz"
    may_hold_text = (".local/share/memcastle/default/palace.db",)
    """How the paths begin of the files in which the palace's text belongs."""

    def check_files(self, has_succeeded):
        holders = files_with(self.home, self.KEPT)
        assert holders, "the text is lost"
        strays = [path for path in holders if not path.startswith(self.may_hold_text)]
        assert not strays, f"text is left in {strays}"


class Forget(Searched):
    """The document has two versions."""

    title = "`forget`, with a copy that an export of version 0.1 left in the cache"
    done_already = "forget::not_found"

    SECRET = "zqsecretjxkw"

    def prepare(self):
        files = {f"{n}.md": f"{self.KEPT} {paragraphs(n, 10)}" for n in range(3)}
        folder = self.home.write(files | {"secret.md": f"{self.SECRET} at first"}, "../files").resolve()
        self.home.mine(folder)
        self.home.write({"secret.md": f"# {self.SECRET}\n{paragraphs(9, 40)}\n{self.SECRET}"}, "../files")
        self.home.mine(folder)
        self.remember_ids()
        move_scratch_into(self.home)
        leave_release_export(self.home, f"{self.KEPT} {self.SECRET}")
        return "forget", folder / "secret.md", "--yes"

    def check_files(self, has_succeeded):
        if has_succeeded:
            # The word index may store a word without the letters that it shares with the one before.
            assert files_with(self.home, self.SECRET[2:]) == [], "forgotten text is on the disk"
            super().check_files(has_succeeded)


class Prune(Scenario):
    title = "`prune` of old files, beside a new one and a note"

    OLD = "zqprunedjxkw"

    def prepare(self):
        folder = old_files(self.home, {f"{n}.md": f"{self.OLD} {paragraphs(n, 20)}" for n in range(4)}, "../files")
        self.home.write({"new.md": paragraphs(9, 10)}, "../files")
        self.home.mine(folder)
        self.home.castle.note("A note stays.", wing="notes")
        self.remember_ids()
        return "prune", "--older-than", "2021", "--yes"

    def check_files(self, has_succeeded):
        if has_succeeded:
            assert files_with(self.home, self.OLD[2:]) == [], "the palace has not shrunk"

    def check_meanwhile(self, outcome):
        """Each thread is either whole or pruned."""
        before, after, now = map(_by_address, (self.before, self.after, outcome))
        for address in before:
            assert now[address] in (before[address], after[address]), f"{address} is half pruned"


def _by_address(records):
    """Group the drawers and the documents by their files."""
    groups = defaultdict(list)
    for record in records:
        if record["type"] == "drawer":
            groups[record["source"]["uri"]].append(record)
        elif record["type"] == "document":
            groups[record["uri"]].append(record)
    return groups


class UndoPrune(Prune):
    title = "`prune --undo`"

    def prepare(self):
        super().prepare()
        prune(self.home, older_than="2021")
        self.remember_ids()
        return "prune", "--undo"

    check_meanwhile = Scenario.check_meanwhile


class PruneInPostgres(InPostgres, Prune):
    pass


class UndoPruneInPostgres(InPostgres, UndoPrune):
    pass
