"""The tools. None administers anything: an agent can be talked into calling any of them."""

from typing import Annotated, Any

from pydantic import WithJsonSchema

from memcastle import arguments
from memcastle.arguments import Arguments, Count, SearchArguments, with_search_parameters
from memcastle.mcp import compact
from memcastle.mcp.schemas import flat_schema
from memcastle.mcp.toolbox import Call, Toolbox
from memcastle.model import limits
from memcastle.model.jobs import ACKNOWLEDGED
from memcastle.model.modes import Mode
from memcastle.services.memory.checkpoints import Payload

TOOLS = Toolbox()

_MINE_WAIT_SECS = 5
_DEFAULT_HITS = 10
_DEFAULT_LISTED = 20


# An answer to an agent is bounded, and has no place for a cursor.
@with_search_parameters(without=["cursor"])
class Search(SearchArguments):
    """A search."""


@with_search_parameters(without=["cursor", "room"])
class Recall(SearchArguments):
    """A search of every room."""


class ModeChoice(Arguments):
    """The mode that a session is to have."""

    mode: Mode


class DrawerId(Arguments):
    """Which drawer is meant."""

    drawer_id: str


class DrawerPart(DrawerId):
    """Which part of a drawer to read."""

    offset: Count = 0
    """The character to start at."""


class LinkQuery(DrawerId, arguments.LinkQuery):
    """Which drawer's links to follow, and how far."""


class Checkpoint(arguments.Checkpoint):
    """A checkpoint, with the form of its payload spelt out for the agent."""

    payload: Annotated[dict[str, Any] | str, WithJsonSchema({"anyOf": [flat_schema(Payload), {"type": "string"}]})]


class JobId(Arguments):
    """Which job is meant."""

    id: str


class JobQuery(Arguments):
    """Which jobs to list."""

    status: str | None = None
    limit: Count = _DEFAULT_LISTED


class Named(Arguments):
    """Which miner or trigger is meant."""

    name: str


@TOOLS.add("Set the memory mode", idempotent=True)
def set_mode(call: Call, args: ModeChoice) -> object:
    """Make memory read-only, or turn it off, for this session. Do so only when the user asks."""
    return {"mode": call.set_mode(args.mode)}


@TOOLS.add("Show the palace's status", read_only=True, idempotent=True)
def status(call: Call, _: Arguments) -> object:
    """How much the palace holds, which jobs are under way, and what is stale or signed out."""
    return call.castle.status()


@TOOLS.add("Search memory", read_only=True, idempotent=True, open_world=True)
def search(call: Call, args: Search) -> object:
    """Search the user's files, issues, past conversations and notes. Each hit says where it came
    from. One marked `truncated` can be read whole with memcastle_drawer_get."""
    return _hits(call, args)


@TOOLS.add("Recall from memory", read_only=True, idempotent=True, open_world=True)
def recall(call: Call, args: Recall) -> object:
    """Recall what is known of a subject, from every room. Use it before answering about past work
    or decisions."""
    return _hits(call, args)


def _hits(call: Call, args: SearchArguments) -> object:
    """Run a search, and return its hits in compact form, with any notices on the first."""
    values = args.model_dump()
    max_hits = limits.AGENT_RESULTS
    if values["expand"]:  # Expanding may double the hits.
        max_hits //= 2
    hits = args.run(call.castle, limit=min(values["limit"] or _DEFAULT_HITS, max_hits))
    shown = compact.drawers(hits)
    if shown and hits.notices:
        shown[0]["notice"] = " ".join(hits.notices)
    return shown


@TOOLS.add("Follow a drawer's links", read_only=True, idempotent=True)
def links(call: Call, args: LinkQuery) -> object:
    """What a drawer is linked to: replies, mentions, relations, other versions and duplicates."""
    limit = compact.bounded_limit(args.limit, limits.AGENT_RESULTS)
    graph = call.castle.drawers.links(args.drawer_id, to=args.to, depth=args.depth, limit=limit)
    return compact.graph(graph)


@TOOLS.add("Audit the palace", read_only=True, idempotent=True)
def audit(call: Call, _: Arguments) -> object:
    """Check the palace's indexes, if search seems to miss what is there. Only the user can repair them."""
    return compact.job(call.castle.audit())


@TOOLS.add("Read a drawer", read_only=True, idempotent=True)
def drawer_get(call: Call, args: DrawerPart) -> object:
    """Read a whole drawer by its id. If `truncated.next_offset` is given, ask again from there."""
    drawer = call.castle.drawers.get(args.drawer_id)
    return compact.excerpt(drawer, args.offset, limits.AGENT_TEXT_CHARS)


@TOOLS.add("Show a drawer's history", read_only=True, idempotent=True)
def history(call: Call, args: DrawerId) -> object:
    """The versions of a drawer, oldest first."""
    found = call.castle.drawers.history(args.drawer_id)
    versions = compact.drawers(found.versions[-limits.AGENT_RESULTS :])
    return {"drawer": found.drawer, "versions": versions, "omitted": len(found.versions) - len(versions)}


@TOOLS.add("Wake up", read_only=True, idempotent=True)
def wake_up(call: Call, args: arguments.WakeUpQuery) -> object:
    """Call this first in a session: your last diary entry, and the project's newest checkpoints,
    notes and conversations."""
    bounds = {
        "max_items": min(args.max_items, limits.AGENT_RESULTS // 3),  # The answer has three lists of that length.
        "max_bytes": min(args.max_bytes, limits.AGENT_TEXT_CHARS),
    }
    found = args.model_copy(update=bounds).run(call.castle)
    return found.to_json() | {
        "diary": compact.drawer(found.diary) if found.diary else None,
        "recent_highlights": compact.drawers(found.recent_highlights),
        "recent_notes": compact.drawers(found.recent_notes),
        "recent_conversations": compact.conversations(found.recent_conversations),
    }


@TOOLS.add("Write a diary entry")
def diary_write(call: Call, entry: arguments.DiaryEntry) -> object:
    """Write down what you did and what comes next, for your own later sessions."""
    written = call.castle.diary.write(**entry.model_dump())
    return {"created": written.created, **compact.drawer(written.drawer)}


@TOOLS.add("Read the diary", read_only=True, idempotent=True)
def diary_read(call: Call, args: arguments.DiaryQuery) -> object:
    """Your own diary entries, newest first."""
    limit = compact.bounded_limit(args.limit, _DEFAULT_LISTED)
    return compact.drawers(call.castle.diary.read(args.agent_identity, args.wing, limit))


@TOOLS.add("Save a checkpoint", destructive=True)
def checkpoint(call: Call, args: Checkpoint) -> object:
    """Save decisions, preferences and findings that should outlast this conversation. All items are
    saved, or none."""
    return compact.job(call.castle.checkpoint(args.payload, emergency=args.emergency))


@TOOLS.add("Mine a folder or a source", idempotent=True, open_world=True)
def mine(call: Call, args: arguments.Mine) -> object:
    """Bring memory up to date with the project's folder, a saved miner, a source's default place or
    a folder that the user has allowed. If the job has not finished yet, see memcastle_job_get."""
    job = args.run(call.castle)
    call.ensure_worker(job)
    return compact.job(call.castle.jobs.wait(job.id, _MINE_WAIT_SECS))


@TOOLS.add("List jobs", read_only=True, idempotent=True)
def job_list(call: Call, args: JobQuery) -> object:
    """Recent jobs, newest first."""
    jobs = call.castle.jobs.list(args.status, limit=compact.bounded_limit(args.limit, _DEFAULT_LISTED))
    return [compact.job(job, brief=True) for job in jobs]


@TOOLS.add("Show a job", read_only=True, idempotent=True)
def job_get(call: Call, args: JobId) -> object:
    """A job's status, progress and result."""
    return compact.job(call.castle.jobs.get(args.id))


@TOOLS.add("Pause a job", idempotent=True)
def job_pause(call: Call, args: JobId) -> object:
    """Pause a job. What it has filed stays."""
    return _steer(call, "pause", args.id)


@TOOLS.add("Resume a job", idempotent=True)
def job_resume(call: Call, args: JobId) -> object:
    """Let a paused job go on."""
    return _steer(call, "resume", args.id)


@TOOLS.add("Retry a job", idempotent=True)
def job_retry(call: Call, args: JobId) -> object:
    """Let a failed job go on from where it stopped."""
    return _steer(call, "retry", args.id)


@TOOLS.add("Cancel a job", destructive=True, idempotent=True)
def job_cancel(call: Call, args: JobId) -> object:
    """Cancel a job. What it has filed stays."""
    return _steer(call, "cancel", args.id)


def _steer(call: Call, action: str, id: str) -> object:
    """Pause, resume, retry or cancel a job, and see that it is run if that has queued it again."""
    steer = getattr(call.castle.jobs, action)
    job = steer(id)
    if job.status == "queued":
        call.ensure_worker(job)
    return {"status": ACKNOWLEDGED[action]}


@TOOLS.add("List miners", read_only=True, idempotent=True)
def miner_list(call: Call, _: Arguments) -> object:
    """The runs that the user has saved, and when each last completed."""
    return call.castle.miners.overview()


@TOOLS.add("Show a miner", read_only=True, idempotent=True)
def miner_get(call: Call, args: Named) -> object:
    """One saved miner."""
    return call.castle.miners.get(args.name)


@TOOLS.add("List triggers", read_only=True, idempotent=True)
def trigger_list(call: Call, _: Arguments) -> object:
    """What keeps memory fresh: when each trigger next fires, and what last failed."""
    return call.castle.triggers.overview()


@TOOLS.add("Show a trigger", read_only=True, idempotent=True)
def trigger_get(call: Call, args: Named) -> object:
    """One trigger."""
    return call.castle.triggers.get(args.name)
