"""One case, set up in a scratch folder that stands for the user's home."""

import os
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from memcastle.catalog import places
from memcastle.catalog.granting import make_grants
from memcastle.catalog.requests import make_request
from memcastle.config.config import Config
from memcastle.config.load import load_config
from memcastle.model.contract import Document, Page, Skip
from memcastle.model.events import Observer
from memcastle.private_files import coded_os_errors
from memcastle.sandbox.grants import HttpGrant
from memcastle_conformance.cases import CASE_FILE, Case, Step, invalid_case
from memcastle_conformance.rig import Ledger, Rig, rigged
from memcastle_conformance.tapes import RECORDING_FILE, Tape
from memcastle_registry.manifest import Manifest
from memcastle_registry.package import Package
from memcastle_sdk.offsets import to_chars

BeforeStep = Callable[[Case, Step], None]
"""While recording, makes a step's change at the real server, or asks the author to."""

# A source may distrust the times of a file that was written a moment ago.
_SETTLE_SECS = 0.03


class Stage(NamedTuple):
    """The origin after a step, as a run from the cursor saw it and as a first run does."""

    followed: Ledger
    fresh: Ledger


@dataclass
class Trial:
    manifest: Manifest
    case: Case
    home: Path
    rig: Rig
    tape: Tape | None
    before_step: BeforeStep | None

    @cached_property
    def first_run(self) -> tuple[Ledger, list[Page]]:
        ledger = Ledger()
        return ledger, list(self.rig.pages(ledger, self.case.limit))

    @property
    def baseline(self) -> Ledger:
        return self.first_run[0].copy()

    @cached_property
    def stages(self) -> list[Stage]:
        """Changes the origin, so the checks that use it come last."""
        stages, followed = [], self.baseline
        for step in self.case.steps:
            self._apply(step)
            self.rig.sandbox.restart()
            self.rig.run(followed := followed.copy(), self.case.limit, full=step.full)
            self.rig.run(fresh := Ledger())
            stages.append(Stage(followed, fresh))
        return stages

    def _apply(self, step: Step) -> None:
        if self.tape:
            self.tape.step += 1
        if self.before_step:
            self.before_step(self.case, step)
        with coded_os_errors(self.home):
            for name in step.delete:
                shutil.rmtree(path) if (path := self.home / name).is_dir() else path.unlink()
            for mode, texts in (("wb", step.write), ("ab", step.append)):
                for name, text in texts.items():
                    (self.home / name).parent.mkdir(parents=True, exist_ok=True)
                    with open(self.home / name, mode) as file:
                        file.write(text.encode(errors="replace"))

    def touch_files(self) -> None:
        """New times, and the same contents."""
        for path in filter(Path.is_file, self.home.rglob("*")):
            os.utime(path, (later := path.stat().st_mtime + 60, later))

    def portable(self, text: str) -> str:
        """Without the scratch folder's path, which differs from run to run."""
        place = self.rig.request.locator if self.rig.request.places else None
        for folder in filter(None, (place, str(self.home))):
            text = text.replace(f"{folder}/", "")
        return text.replace(str(self.home), "~")

    def shown(self, id: str, document: Document) -> dict[str, Any]:
        """A document in the form that `case.json` has."""
        try:
            starts = to_chars(document.text, document.boundaries)
        except ValueError:
            starts = []  # The check of cuts reports that.
        segments = [document.text[a:b] for a, b in pairwise([0, *starts, len(document.text)]) if a < b]
        return {
            "external_id": self.portable(id),
            "title": document.title and self.portable(document.title),
            "kind": document.kind,
            "tags": document.tags,
            "room": document.room,
            "superseded": document.superseded,
            "links": [f"{kind} {self.portable(target)}" for kind, target in document.links],
            "segments": [*map(self.portable, segments)],
        }

    def documents(self, ledger: Ledger) -> tuple[list[dict[str, Any]], list[Skip]]:
        """What would be filed, and what `normalize` skipped."""
        answers = self.rig.normalized(ledger)
        shown = [self.shown(id, each) for id, each in answers.items() if isinstance(each, Document)]
        return shown, [each for each in answers.values() if isinstance(each, Skip)]

    def skipped(self) -> list[str]:
        skips = [*(skip for page in self.first_run[1] for skip in page.skipped), *self.documents(self.baseline)[1]]
        return sorted({self.portable(skip.item) for skip in skips})


@contextmanager
def set_up(
    package: Package,
    folder: Path,
    case: Case,
    config: Config,
    live: HttpGrant | None,
    before_step: BeforeStep | None,
    user: Observer,
) -> Iterator[Trial]:
    manifest = package.manifest
    with TemporaryDirectory(prefix="memcastle-case-") as scratch:
        home = Path(scratch).resolve() / folder.name
        with coded_os_errors(folder):
            shutil.copytree(
                folder, home, symlinks=True, ignore=lambda at, _: [CASE_FILE, RECORDING_FILE] * (at == str(folder))
            )
        copied = time.monotonic()
        # A case's `bin` holds stand-ins for the programs that the source runs.
        path = os.pathsep.join([str(home / "bin"), config.environ.get("PATH", os.defpath)])
        variables = {name: value.replace("~", str(home)) for name, value in case.env.items()}
        inside = load_config(environ={"PATH": path, **variables, "HOME": str(home)})
        locator = case.locator
        if locator is not None and manifest.reads_locator:
            locator = os.path.realpath(home / locator)
            if not Path(locator).is_relative_to(home) or not os.path.exists(locator):
                raise invalid_case(f"{folder / CASE_FILE}: the locator {case.locator} is not in the case's folder")
        request = make_request(manifest, locator, case.options, inside, "machine", user)
        tape = Tape(manifest.permissions.http, folder, live) if manifest.permissions.http else None
        grants = make_grants(manifest, request.places, tape.grant if tape else None, inside)
        grants = replace(
            grants, files=replace(grants.files, protected=grants.files.protected + places.protected(config))
        )
        with rigged(package, request, grants, tape, config, user) as rig:
            time.sleep(max(0, copied + _SETTLE_SECS - time.monotonic()))
            yield Trial(manifest, case, home, rig, tape, before_step if live else None)
