"""OpenCode sessions: exported files, or the live history through the `opencode` program."""

import re
from collections.abc import Iterator
from typing import Any

from memcastle_sdk import (
    STILL_WORKING,
    Document,
    Failed,
    HostError,
    Identity,
    Item,
    Position,
    Raw,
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
from memcastle_sdk.conversations import Turn, instant, joined, tool_output
from memcastle_sdk.exchanges import Session, Wanted, only_new
from memcastle_sdk.jsonstreams import MAX_VALUE_CHARS, Bad, loads, object_of, objects_of, text_of, values

_TABLES = ("session", "session_v2")  # Both may be there; the later one has the last word.
_NOISE = set("reasoning step-start step-finish compaction snapshot patch agent retry subtask".split())
_LIVE = "live"


class OpenCode(Source):
    def identify(self, request: Request) -> Identity:
        account = Wanted.of(request).account
        if request.places:
            return places.identify(request, "opencode", "sessions", account)
        return Identity(_LIVE, "opencode", "opencode", "sessions", account)

    def acquire(self, run: Run) -> Iterator[Item]:
        wanted = Wanted.of(run.request)
        return only_new(_exported(run.request, wanted) if run.request.places else _live(wanted))

    def normalize(self, raw: Raw) -> Document:
        return conversations.normalize(raw)


def _exported(request: Request, wanted: Wanted) -> Iterator[Item]:
    def read(part: places.Part) -> Iterator[Item]:
        found = list(values(part.path, part.member))
        if found == [Bad("not JSON")] and part.member is None:
            found = [_after_status(next(files.read_pieces(part.path, piece_bytes=MAX_VALUE_CHARS)).text)]
        sessions = [each for each in found if _is_session(each)]
        damage = [Skip(part.name, each.reason) for each in found if isinstance(each, Bad)]
        yield from damage
        if not sessions and not damage:
            yield places.wrong_kind(request, part.name, "an OpenCode export")
        for each in sessions:
            yield from _session(each, wanted, part.name)

    yield from places.each_changed(request, (yield from places.json_parts(request)), read)


def _live(wanted: Wanted) -> Iterator[Item]:
    sessions = _list_sessions()
    saved = filed.positions([*sessions])
    for number, (id, updated) in enumerate(sorted(sessions.items())):
        log.progress(number, len(sessions))
        if (instant(updated) or "~") < wanted.since:
            continue
        if saved.get(id) == (state := f"{updated} {wanted.since}"):
            yield STILL_WORKING
            continue
        uri = f"opencode://session/{id}"
        try:
            exported = _json_from("export", id)
        except (Failed, HostError) as error:
            yield Skip(uri, "export failed", str(error))
            continue
        yield from (_session(exported, wanted, uri) if _is_session(exported) else [Skip(uri, "export failed")])
        yield Position(id, state)


def _list_sessions() -> dict[str, Any]:
    sessions: dict[str, Any] = {}
    failures = []
    for table in _TABLES:
        try:
            rows = objects_of(_json_from("db", "--format", "json", f"SELECT id, time_updated FROM {table}"))
        except Failed as error:
            failures.append(error)
        except HostError as error:
            raise Failed(str(error), "Install OpenCode, or name a file that `opencode export` wrote.") from None
        else:
            sessions |= {
                row["id"]: row.get("time_updated") for row in rows if re.fullmatch(r"\w[\w-]*", text_of(row.get("id")))
            }
    if len(failures) == len(_TABLES):
        raise failures[0]
    return sessions


def _json_from(*arguments: str) -> Any:
    output = process.run("opencode", *arguments)
    if output.status == 0 and (value := _after_status(output.stdout)) is not None:
        return value
    cause = output.stderr.strip()[:200] or "it did not print JSON"
    raise Failed(f"`opencode {arguments[0]}` failed: {cause}", "The live history needs OpenCode 1.2 or later.")


def _after_status(text: str) -> Any:
    """The JSON in what the program printed, which a line of status may come before."""
    start = re.search(r"^[\[{]", text, re.MULTILINE)
    try:
        return loads(text[start.start() :], trailing=True) if start else None
    except ValueError:
        return None


def _is_session(value: Any) -> bool:
    return isinstance(value, dict) and isinstance(value.get("info"), dict) and isinstance(value.get("messages"), list)


def _session(exported: dict[str, Any], wanted: Wanted, uri: str) -> Iterator[Item]:
    info = exported["info"]
    folder = text_of(info.get("directory") or object_of(info.get("location")).get("directory"))
    facts = {"session_id": info.get("id"), "cwd": folder, "parent_id": info.get("parentID")}
    session = Session("opencode", uri, wanted, facts)
    # From 2.0 a message is flat; before, its facts are under `info`.
    messages = [object_of(each.get("info")) | each for each in objects_of(exported["messages"])]
    messages.sort(key=lambda message: instant(object_of(message.get("time")).get("created")) or "")
    turns = [turn for number, message in enumerate(messages) for turn in _turns(message, number, session)]
    yield from (session.whole(turns) if any(turn.text for turn in turns) else [Skip(uri, "nothing was said")])


def _turns(message: dict[str, Any], number: int, session: Session) -> Iterator[Turn]:
    role = message.get("role") or message.get("type")
    if role not in ("user", "assistant") or message.get("summary") is True:
        return
    said, outputs = [text_of(message.get("text"))], []
    for part in objects_of(message.get("parts") or message.get("content")):
        if (kind := text_of(part.get("type"))) == "text":
            said += [] if part.get("synthetic") or part.get("ignored") else [text_of(part.get("text"))]
        elif kind == "tool":
            said.append(f"[tool: {part.get('tool') or part.get('name')}]")
            state = object_of(part.get("state"))
            outputs.append(text_of(state.get("output") or state.get("error")))
        elif kind == "file":
            said.append(f"[file: {text_of(part.get('filename'))}]")
        elif kind not in _NOISE:
            session.skipped[f"unknown record type {kind[:40]}"] += 1
    key = f"{session.facts['session_id']}/{message.get('id') or number}"
    time = instant(object_of(message.get("time")).get("created"))
    yield Turn(key, role, joined(said), time, "prompt" if role == "user" else "reply")
    yield from map(tool_output, outputs)
