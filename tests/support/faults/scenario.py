"""Play one round: restore a home folder, break a command in it, check what is left, and run the command again."""

import json
import random
import shutil
from collections import defaultdict
from contextlib import contextmanager
from itertools import zip_longest
from urllib.parse import urlsplit

from memcastle import Castle
from support.faults.contents import export_lines, ids_and_times, sound_records
from support.home import Home


class Scenario:
    """A subclass has `prepare`, which fills the home folder and returns the command."""

    title = ""
    """Its row in the benchmark's table."""
    kinds = ("kill", "io", "full")
    needs_server = False
    output = None
    """The file in the home folder that takes the command's output, if any."""
    done_already = None
    """The error with which the command, run again, may say that nothing is left to do."""
    known = frozenset()
    """The ids and times that the command must keep."""

    def __init__(self, folder, cache, injector, cluster=None):
        self.folder = folder
        self.cluster = cluster
        self.home = Home(folder / "home", cache)
        self._injector = injector
        self.words = self._set_up()
        self.home.close()
        shutil.copytree(self.home.path, folder / "before")

        self._reset()
        self.before = self._outcome()
        self._reset()
        status, _, said = self._run_broken("none", 0)
        assert status == 0, said
        self.steps = self._injector.steps()
        assert self.steps, "the library has seen no step"
        self.after = self._outcome()

    def outcome(self, castle):
        """Return all that must be the same as after an undisturbed run."""
        return sound_records(castle, self.known)

    def check_files(self, has_succeeded):
        """Check the bytes that the command has left under the home folder."""

    def check_meanwhile(self, outcome):
        """Check what a command that failed has left. By default, that is all or nothing."""
        assert outcome in (self.before, self.after), "it is half done"

    def remember_ids(self):
        """Note the ids and times that the palace has now, so that the outcome shows whether they stay."""
        self.known = ids_and_times(export_lines(self.home.castle))

    @contextmanager
    def trying_out(self):
        """Give a castle for a check that changes the home folder, and put the folder back afterwards."""
        kept = shutil.copytree(self.home.path, self.folder / "kept")
        try:
            with Castle(environ=self.home.environ) as castle:
                yield castle
        finally:
            shutil.rmtree(self.home.path)
            kept.rename(self.home.path)

    def faults(self, seed):
        """Every kind at every step. The rarer calls, such as a rename, come early."""
        by_call, rng = defaultdict(list), random.Random(seed)
        for step, call in enumerate(self.steps, 1):
            by_call[call] += ((kind, step) for kind in self.kinds)
        turns = zip_longest(*(rng.sample(faults, len(faults)) for faults in by_call.values()))
        return [fault for turn in turns for fault in turn if fault]

    def survive(self, kind, step):
        """Play one round, and return whether the command noticed the fault."""
        self._reset()
        status, _, said = self._run_broken(kind, step)
        try:
            self._check_broken_run(status, said)
            self._check_next_run()
        except Exception as error:
            error.add_note(f"{type(self).__name__}: {kind} at step {step}, {self.steps[step - 1]}: {said}")
            raise
        return status != 0

    def _check_broken_run(self, status, said):
        if status > 0:
            assert "internal" not in _error_code(said), "the error has no code of its own"
        self.check_files(has_succeeded=status == 0)  # First, since opening the palace tidies it.
        outcome = self._outcome()
        if status == 0:
            assert outcome == self.after, "it claims a success that it did not have"
        else:
            self.check_meanwhile(outcome)

    def _check_next_run(self):
        status, _, said = self._run()
        assert status == 0 or _error_code(said) == self.done_already, f"the next run fails: {said}"
        self.check_files(has_succeeded=True)
        assert self._outcome() == self.after, "the next run ends differently"

    def _run_broken(self, kind, step):
        with self._redirection() as popen:
            return self._injector.run(self.home, self.words, kind, step, **popen)

    def _run(self):
        with self._redirection() as popen:
            return self.home.run(*self.words, **popen)

    @contextmanager
    def _redirection(self):
        if self.output:
            with (self.home.path / self.output).open("wb") as file:
                yield {"stdout": file}
        else:
            yield {}

    def _set_up(self):
        return self.prepare()

    def _reset(self):
        shutil.rmtree(self.home.path)
        shutil.copytree(self.folder / "before", self.home.path)

    def _outcome(self):
        with Castle(environ=self.home.environ) as castle:
            return self.outcome(castle)


class InPostgres(Scenario):
    """Put this before another scenario's class. Each round gets a copy of the database that `prepare` has filled."""

    kinds = ("kill", "io")
    needs_server = True
    starts_migrated = True

    def _set_up(self):
        self._original = self.cluster.new_database()
        self._copy = self.cluster.new_database()
        self.home.environ["MEMCASTLE_STORE_URL"] = self._original
        if self.starts_migrated:
            self.home.castle.migrate()
        return self.prepare()

    def _reset(self):
        super()._reset()
        original, copy = (urlsplit(url).path.removeprefix("/") for url in (self._original, self._copy))
        self.cluster.execute(f"DROP DATABASE {copy} WITH (FORCE)")
        self.cluster.execute(f"CREATE DATABASE {copy} TEMPLATE {original}")
        self.home.environ["MEMCASTLE_STORE_URL"] = self._copy


def _error_code(said):
    return json.loads(said[said.rindex('{\n  "error"') :])["code"].removeprefix("memcastle::")
