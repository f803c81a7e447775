"""Mine OpenCode sessions, from exported files or from the live history through the `opencode` program."""

import re
from collections.abc import Iterator
from typing import Any, TypeGuard

from sessions import read_session

from memcastle_sdk import (
    STILL_WORKING,
    Document,
    Failed,
    HostError,
    Identity,
    Item,
    Position,
    Raw,
    Removed,
    Request,
    Run,
    Skip,
    Source,
    conversations,
    filed,
    files,
    log,
    places,
    process,
)
from memcastle_sdk.conversations import instant
from memcastle_sdk.exchanges import Wanted, only_new
from memcastle_sdk.jsonstreams import MAX_VALUE_CHARS, Bad, loads, objects_of, text_of, values

_TABLES = ("session", "session_v2")  # Both may be there; the later one has the last word.
_LIVE = "live"  # The locator of the live history.
_SESSION_ID = re.compile(r"\w[\w-]*")  # An id becomes an argument of the program, so it must not look like a flag.


class OpenCode(Source):
    """Files each exchange of a session as a document. Without a path, it reads the live history."""

    def identify(self, request: Request) -> Identity:
        account = Wanted.of(request).account
        if request.places:
            return places.identify(request, "opencode", "sessions", account)
        return Identity(_LIVE, collection="opencode", wing="opencode", room="sessions", account=account)

    def acquire(self, run: Run) -> Iterator[Item]:
        wanted = Wanted.of(run.request)
        if run.request.places:
            return only_new(_read_exports(run.request, wanted))
        if run.request.locator:  # An agent's hook names one session of the live history.
            return only_new(_read_live_session(run.request.locator, wanted))
        return only_new(_read_live_history(wanted))

    def normalize(self, raw: Raw) -> Document:
        return conversations.normalize(raw)


def _read_exports(request: Request, wanted: Wanted) -> Iterator[Item]:
    parts = yield from places.json_parts(request)
    yield from places.each_changed(request, parts, lambda part: _read_part(request, wanted, part))


def _read_part(request: Request, wanted: Wanted, part: places.Part) -> Iterator[Item]:
    found = list(values(part.path, part.member))
    if found == [Bad("not JSON")] and part.member is None:
        # The file may be all that the program printed, with its line of status.
        first_piece = next(files.read_pieces(part.path, piece_bytes=MAX_VALUE_CHARS))
        found = [_parse_output(first_piece.text)]
    sessions = [value for value in found if _is_session(value)]
    skips = [Skip(part.name, value.reason) for value in found if isinstance(value, Bad)]
    yield from skips
    if not sessions and not skips:
        yield places.wrong_kind(request, part.name, "an OpenCode export")
    for session in sessions:
        yield from read_session(session, wanted, part.name, is_live=False)


def _read_live_history(wanted: Wanted) -> Iterator[Item]:
    """Have the program export each session that was updated since an earlier run saved its position."""
    sessions = _list_sessions()
    saved = filed.positions(list(sessions))
    for number, (id, updated) in enumerate(sorted(sessions.items())):
        log.progress(number, len(sessions))
        updated_at = instant(updated)
        if updated_at and updated_at < wanted.since:
            continue
        state = f"{updated} {wanted.since}"
        if saved.get(id) == state:
            yield STILL_WORKING
            continue
        uri = f"opencode://session/{id}"
        try:
            exported = _run_opencode("export", id)
        except (Failed, HostError) as error:
            yield Skip(uri, "export failed", str(error))
            continue
        items: list[Item] = [Skip(uri, "export failed")]
        if _is_session(exported):
            items = list(read_session(exported, wanted, uri, is_live=True))
        yield from items
        # Removals wait for the end of the run. If it never gets there, the next must find them again.
        if not any(isinstance(item, Removed) for item in items):
            yield Position(id, state)


def _read_live_session(id: str, wanted: Wanted) -> Iterator[Item]:
    """Have the program export one session."""
    exported = _run_opencode("export", id) if _SESSION_ID.fullmatch(id) else None
    if not _is_session(exported):
        raise Failed("OpenCode did not export the session", "Check that `opencode export` works.")
    yield from read_session(exported, wanted, f"opencode://session/{id}", is_live=True)


def _list_sessions() -> dict[str, Any]:
    """Return when each session of the live history was last updated, by id. It fails only if no table can be read."""
    sessions: dict[str, Any] = {}
    failures = []
    for table in _TABLES:
        try:
            rows = objects_of(_run_opencode("db", "--format", "json", f"SELECT id, time_updated FROM {table}"))
        except Failed as error:
            failures.append(error)
        except HostError as error:
            raise Failed(str(error), "Install OpenCode, or name a file that `opencode export` wrote.") from None
        else:
            for row in rows:
                if _SESSION_ID.fullmatch(text_of(row.get("id"))):
                    sessions[row["id"]] = row.get("time_updated")
    if len(failures) == len(_TABLES):
        raise failures[0]
    return sessions


def _run_opencode(*arguments: str) -> Any:
    """Run the program without its plugins, and return the JSON that it prints, or raise `Failed`."""
    output = process.run("opencode", *arguments, "--pure")
    value = _parse_output(output.stdout) if output.status == 0 else None
    if value is not None:
        return value
    if _lacks_pure_flag(output):
        raise Failed(
            "this OpenCode is too old: it has no `--pure`, without which it would run plugins",
            "Run `opencode upgrade`, or name a file that `opencode export` wrote.",
        )
    cause = output.stderr.strip()[:200] or "it did not print JSON"
    raise Failed(f"`opencode {arguments[0]}` failed: {cause}", "Check that `opencode` works, and is up to date.")


def _lacks_pure_flag(output: process.Output) -> bool:
    """Return whether the program refused `--pure`, by naming it as unknown or by printing a help that lacks it."""
    printed = output.stdout + output.stderr
    if re.search(r"(?i)unknown (argument|option|flag).*\bpure\b", printed):
        return True
    return "--help" in printed and "--pure" not in printed


def _parse_output(text: str) -> Any:
    """Return the JSON in what the program printed, or `None`. A line of status may come before it."""
    start = re.search(r"^[\[{]", text, re.MULTILINE)
    try:
        return loads(text[start.start() :], trailing=True) if start else None
    except ValueError:
        return None


def _is_session(value: Any) -> TypeGuard[dict[str, Any]]:
    return isinstance(value, dict) and isinstance(value.get("info"), dict) and isinstance(value.get("messages"), list)
