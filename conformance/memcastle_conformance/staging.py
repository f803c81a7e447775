"""Set up one case for the checks, in a scratch folder that stands for the user's home."""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from memcastle.catalog import origins, places
from memcastle.catalog.granting import make_grants
from memcastle.catalog.requests import make_request
from memcastle.config.config import Config
from memcastle.config.load import load_config
from memcastle.model.contract import Request
from memcastle.model.events import Observer
from memcastle.private_files import coded_os_errors
from memcastle.sandbox.grants import HttpGrant
from memcastle_conformance.cases import CASE_FILE, Case, invalid_case
from memcastle_conformance.cassette import RECORDING_FILE, Cassette
from memcastle_conformance.clock import CaseClock
from memcastle_conformance.harness import open_harness
from memcastle_conformance.origin.changes import Origin
from memcastle_conformance.scenario import BeforeStep, Scenario
from memcastle_registry.manifest import Manifest
from memcastle_registry.package import Package
from memcastle_registry.permissions import Http

# A source may distrust the times of a file that was written a moment ago.
_SETTLE_SECS = 0.03
_GIT_TRAFFIC = Http(methods=["GET", "POST"], user_origins=True)


@contextmanager
def open_scenario(
    package: Package,
    folder: Path,
    case: Case,
    config: Config,
    live: HttpGrant | None,
    before_step: BeforeStep | None,
    observer: Observer,
) -> Iterator[Scenario]:
    """Build a case's origin in a scratch home, and start the source there. With `live`, its requests are recorded."""
    manifest = package.manifest
    with ExitStack() as stack:
        scratch = stack.enter_context(TemporaryDirectory(prefix="memcastle-case-"))
        home = Path(scratch).resolve() / folder.name
        _copy_input(folder, home)
        origin = Origin(home)
        stack.callback(origin.close)
        origin.apply(case)
        copied_at = time.monotonic()

        case_config = _case_config(case, home, config)
        locator = _resolve_locator(manifest, case, folder, home)
        request = make_request(manifest, locator, case.options, case_config, "machine", observer)
        cassette = _open_cassette(manifest, request, folder, live)
        clock = CaseClock(folder / RECORDING_FILE if cassette else None, is_recording=bool(cassette and live))
        http_grant = cassette.grant if cassette and manifest.permissions.http else None
        grants = make_grants(manifest, request, http_grant, case_config)
        # Those grants protect only what lies in the scratch home. The user's real keys and palace need it too.
        protected = grants.files.protected + places.protected(config)
        grants = replace(grants, files=replace(grants.files, protected=protected))

        with open_harness(package, request, grants, cassette, config, observer) as harness:
            time.sleep(max(0, copied_at + _SETTLE_SECS - time.monotonic()))
            clock.start_stage(case.now)
            yield Scenario(
                manifest=manifest,
                case=case,
                home=home,
                origin=origin,
                harness=harness,
                cassette=cassette,
                clock=clock,
                chunk_chars=case_config.settings.mining.chunk_chars,
                before_step=before_step if cassette and live else None,
            )


def _open_cassette(manifest: Manifest, request: Request, folder: Path, live: HttpGrant | None) -> Cassette | None:
    """Return the stand-in for the network if the case's request could reach one, through `http` or through `git`."""
    permission = manifest.permissions.http
    remote = origins.git_remote(manifest, request, None)
    if permission is None:
        return Cassette(_GIT_TRAFFIC, folder, live) if remote else None
    live_remote = origins.git_grant(manifest, request, live) if live else None
    if live and live_remote:
        live = replace(live, methods=(*live.methods, *live_remote.methods))
    cassette = Cassette(permission, folder, live)
    seen_remote = origins.git_remote(manifest, request, cassette.grant)
    if seen_remote and live_remote and live_remote.base_url:  # A fixed one, which may follow the endpoint.
        cassette.live_remotes[seen_remote.origin] = live_remote
    return cassette


def as_recorded(manifest: Manifest) -> Manifest:
    """Return the manifest, with an HTTP permission for its requests if it makes them only through `git`."""
    permissions = manifest.permissions
    if permissions.http or not (permissions.git and permissions.git.remote):
        return manifest
    return manifest.replace(permissions=permissions.replace(http=_GIT_TRAFFIC))


def _copy_input(folder: Path, home: Path) -> None:
    """Copy all of a case's folder except the suite's own two files at its top."""

    def ignored(parent: str, names: list[str]) -> list[str]:
        return [CASE_FILE, RECORDING_FILE] if parent == str(folder) else []

    with coded_os_errors(folder):
        shutil.copytree(folder, home, symlinks=True, ignore=ignored)


def _case_config(case: Case, home: Path, config: Config) -> Config:
    """Return the configuration of a user who has this home and the case's variables."""
    # A case's `bin` holds stand-ins for the programs that the source runs.
    search_path = os.pathsep.join([str(home / "bin"), config.environ.get("PATH", os.defpath)])
    variables = {name: value.replace("~", str(home)) for name, value in case.env.items()}
    return load_config(environ={"PATH": search_path, **variables, "HOME": str(home)})


def _resolve_locator(manifest: Manifest, case: Case, folder: Path, home: Path) -> str | None:
    """Return the case's locator. One that is a path is resolved, and must exist inside the scratch home."""
    if case.locator is None or not manifest.takes_as_path(case.locator):
        return case.locator
    path = os.path.realpath(home / case.locator)
    if not Path(path).is_relative_to(home) or not os.path.exists(path):
        raise invalid_case(f"{folder / CASE_FILE}: the locator {case.locator} is not in the case's folder")
    return path
