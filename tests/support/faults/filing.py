"""Scenarios that add to a palace batch by batch: mining, and extraction."""

import os
from itertools import islice

from support.bulk import add_notes
from support.extraction import graph_in, minutes
from support.faults.contents import found, sound_records, texts_in
from support.faults.scenario import InPostgres, Scenario
from support.prose import paragraphs
from support.transcripts import Claude


class Mine(Scenario):
    title = "Mine, after files were edited, added and deleted"

    def prepare(self):
        files = self.write({f"{n}.md": paragraphs(n, 40) for n in range(4)}, when=1e9)
        self.home.mine(files)
        self.remember_ids()
        (files / "0.md").unlink()
        self.write({"1.md": "edited\n" + paragraphs(1, 40), "new.md": "new"}, when=1.1e9)
        return "mine", files

    def write(self, files, when):
        """Write files outside the home folder, where no round touches them."""
        folder = self.home.write({name: str(text) for name, text in files.items()}, "../files").resolve()
        for name in files:
            os.utime(folder / name, (when, when))
        return folder

    def check_meanwhile(self, outcome):
        """Some pages may be filed, and nothing is lost."""
        assert texts_in(self.before) <= texts_in(outcome) <= texts_in(self.after), "a text is lost or foreign"


class MineTranscripts(Mine):
    title = "Mine of transcripts that went on, were rewound, forked and added"

    def prepare(self):
        sessions = {name: _talk(Claude(name), 2) for name in ("unchanged", "continued", "rewound")}
        rewound = sessions["rewound"]
        branching_point = rewound.tip
        _talk(rewound, 1)
        self.home.castle.sources.enable("claude")
        self.home.mine("claude", self._write_sessions(sessions, when=1e9))
        self.remember_ids()

        del sessions["unchanged"]
        rewound.tip = branching_point
        _talk(rewound, 1)
        _talk(sessions["continued"], 2)
        sessions["fork"] = _talk(sessions["continued"].fork("fork"), 1)
        sessions |= {f"new-{n}": _talk(Claude(f"new-{n}"), 2) for n in range(4)}
        return "mine", "claude", self._write_sessions(sessions, when=1.1e9)

    def _write_sessions(self, sessions, when):
        return self.write({f"{name}.jsonl": session for name, session in sessions.items()}, when)

    def outcome(self, castle):
        by_activity = {"type": "found", "texts": found(castle, "pump", file="pump.py")}
        return [*super().outcome(castle), by_activity]


def _talk(session, exchanges):
    """Add exchanges, each of which edits a file and runs a command."""
    for _ in range(exchanges):
        label = f"{session.fields['sessionId']} {len(session.records)}"
        session.user(f"Why does the pump leak in {label}?")
        session.call("Edit", file_path="/work/rocket/pump.py")
        session.call("Bash", command="make test")
        session.assistant(f"Its gasket is worn in {label}.")
    return session


class Extract(Scenario):
    """With drawers enough for two saves. Its names recur from one to the next."""

    title = "Extraction"

    def prepare(self):
        add_notes(self.home, islice(minutes(0, sentences=2), 250))
        self.remember_ids()
        return ("extract",)

    def outcome(self, castle):
        entities, facts = graph_in(castle)
        return {"entities": entities, "facts": facts, "records": sound_records(castle, self.known)}

    def check_meanwhile(self, outcome):
        """Some drawers may be read, and nothing is found that does not belong."""
        fact_ids, all_fact_ids = ({fact[0] for fact in state["facts"]} for state in (outcome, self.after))
        assert all_fact_ids and fact_ids <= all_fact_ids, "a fact is foreign"
        assert texts_in(outcome["records"]) == texts_in(self.before["records"]), "a text is lost"


class MineInPostgres(InPostgres, Mine):
    pass


class MineTranscriptsInPostgres(InPostgres, MineTranscripts):
    pass


class ExtractInPostgres(InPostgres, Extract):
    pass
