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
_MINE_PATIENCE_SECS = 5


# An answer to an agent is bounded, and has no place for a cursor.
@with_search_parameters(without=["cursor"])
class Search(SearchArguments):
    pass


@with_search_parameters(without=["cursor", "room"])
class Recall(SearchArguments):
    pass


class ModeChoice(Arguments):
    mode: Mode


class DrawerId(Arguments):
    drawer_id: str


class DrawerPart(DrawerId):
    offset: Count = 0
    """The character to start at."""


class Linking(DrawerId, arguments.Linking):
    pass


class Checkpoint(arguments.Checkpoint):
    payload: Annotated[dict[str, Any] | str, WithJsonSchema({"anyOf": [flat_schema(Payload), {"type": "string"}]})]


class JobId(Arguments):
    id: str


class JobQuery(Arguments):
    status: str | None = None
    limit: Count = 20


class Named(Arguments):
    name: str


@TOOLS.add("Set the memory mode", "I")
def set_mode(call: Call, asked: ModeChoice) -> object:
    """Make memory read-only, or turn it off, for this session. Do so only when the user asks."""
    return {"mode": call.set_mode(asked.mode)}


@TOOLS.add("Show the palace's status", "RI")
def status(call: Call, _: Arguments) -> object:
    """How much the palace holds, which jobs are under way, and what is stale or signed out."""
    return call.castle.status()


@TOOLS.add("Search memory", "RIO")
def search(call: Call, asked: Search) -> object:
    """Search the user's files, issues, past conversations and notes. Each hit says where it came
    from. One marked `truncated` can be read whole with memcastle_drawer_get."""
    return _hits(call, asked)


@TOOLS.add("Recall from memory", "RIO")
def recall(call: Call, asked: Recall) -> object:
    """Recall what is known of a subject, from every room. Use it before answering about past work
    or decisions."""
    return _hits(call, asked)


def _hits(call: Call, asked: SearchArguments) -> object:
    given = asked.model_dump()
    most = limits.AGENT_RESULTS // 2 if given["expand"] else limits.AGENT_RESULTS  # Expanding may double the hits.
    hits = asked.run(call.castle, limit=min(given["limit"] or 10, most))
    shown = compact.drawers(hits)
    if shown and hits.notices:
        shown[0]["notice"] = " ".join(hits.notices)
    return shown


@TOOLS.add("Follow a drawer's links", "RI")
def links(call: Call, asked: Linking) -> object:
    """What a drawer is linked to: replies, mentions, relations, other versions and duplicates."""
    limit = compact.at_most(asked.limit, limits.AGENT_RESULTS)
    return compact.graph(call.castle.drawers.links(asked.drawer_id, to=asked.to, depth=asked.depth, limit=limit))


@TOOLS.add("Audit the palace", "RI")
def audit(call: Call, _: Arguments) -> object:
    """Check the palace's indexes, if search seems to miss what is there. Only the user can repair them."""
    return compact.job(call.castle.audit())


@TOOLS.add("Read a drawer", "RI")
def drawer_get(call: Call, asked: DrawerPart) -> object:
    """Read a whole drawer by its id. If `truncated.next_offset` is given, ask again from there."""
    return compact.part(call.castle.drawers.get(asked.drawer_id), asked.offset, limits.AGENT_TEXT_CHARS)


@TOOLS.add("Show a drawer's history", "RI")
def history(call: Call, asked: DrawerId) -> object:
    """The versions of a drawer, oldest first."""
    found = call.castle.drawers.history(asked.drawer_id)
    versions = compact.drawers(found.versions[-limits.AGENT_RESULTS :])
    return {"drawer": found.drawer, "versions": versions, "omitted": len(found.versions) - len(versions)}


@TOOLS.add("Wake up", "RI")
def wake_up(call: Call, asked: arguments.Waking) -> object:
    """Call this first in a session: your last diary entry, and the project's newest checkpoints,
    notes and conversations."""
    bounds = {
        "max_items": min(asked.max_items, limits.AGENT_RESULTS // 3),
        "max_bytes": min(asked.max_bytes, limits.AGENT_TEXT_CHARS),
    }
    found = asked.model_copy(update=bounds).run(call.castle)
    return found.to_json() | {
        "diary": found.diary and compact.drawers([found.diary])[0],
        "recent_highlights": compact.drawers(found.recent_highlights),
        "recent_notes": compact.drawers(found.recent_notes),
        "recent_conversations": compact.conversations(found.recent_conversations),
    }


@TOOLS.add("Write a diary entry", "")
def diary_write(call: Call, entry: arguments.DiaryEntry) -> object:
    """Write down what you did and what comes next, for your own later sessions."""
    written = call.castle.diary.write(**entry.model_dump())
    return {"created": written.created, **compact.drawers([written.drawer])[0]}


@TOOLS.add("Read the diary", "RI")
def diary_read(call: Call, asked: arguments.DiaryQuery) -> object:
    """Your own diary entries, newest first."""
    limit = compact.at_most(asked.limit, 20)
    return compact.drawers(call.castle.diary.read(asked.agent_identity, asked.wing, limit))


@TOOLS.add("Save a checkpoint", "D")
def checkpoint(call: Call, asked: Checkpoint) -> object:
    """Save decisions, preferences and findings that should outlast this conversation. All items are
    saved, or none."""
    return compact.job(call.castle.checkpoint(asked.payload, emergency=asked.emergency))


@TOOLS.add("Mine a folder or a source", "IO")
def mine(call: Call, asked: arguments.Mine) -> object:
    """Bring memory up to date with the project's folder, a saved miner, a source's default place or
    a folder that the user has allowed. If the job has not finished yet, see memcastle_job_get."""
    call.attend(job := asked.run(call.castle))
    return compact.job(call.castle.jobs.wait(job.id, _MINE_PATIENCE_SECS))


@TOOLS.add("List jobs", "RI")
def job_list(call: Call, asked: JobQuery) -> object:
    """Recent jobs, newest first."""
    jobs = call.castle.jobs.list(asked.status, limit=compact.at_most(asked.limit, 20))
    return [compact.job(each, brief=True) for each in jobs]


@TOOLS.add("Show a job", "RI")
def job_get(call: Call, asked: JobId) -> object:
    """A job's status, progress and result."""
    return compact.job(call.castle.jobs.get(asked.id))


@TOOLS.add("Pause a job", "I")
def job_pause(call: Call, asked: JobId) -> object:
    """Pause a job. What it has filed stays."""
    return _steer(call, "pause", asked.id)


@TOOLS.add("Resume a job", "I")
def job_resume(call: Call, asked: JobId) -> object:
    """Let a paused job go on."""
    return _steer(call, "resume", asked.id)


@TOOLS.add("Retry a job", "I")
def job_retry(call: Call, asked: JobId) -> object:
    """Let a failed job go on from where it stopped."""
    return _steer(call, "retry", asked.id)


@TOOLS.add("Cancel a job", "DI")
def job_cancel(call: Call, asked: JobId) -> object:
    """Cancel a job. What it has filed stays."""
    return _steer(call, "cancel", asked.id)


def _steer(call: Call, action: str, id: str) -> object:
    if (job := getattr(call.castle.jobs, action)(id)).status == "queued":
        call.attend(job)
    return {"status": ACKNOWLEDGED[action]}


@TOOLS.add("List miners", "RI")
def miner_list(call: Call, _: Arguments) -> object:
    """The runs that the user has saved, and when each last completed."""
    return call.castle.miners.overview()


@TOOLS.add("Show a miner", "RI")
def miner_get(call: Call, asked: Named) -> object:
    """One saved miner."""
    return call.castle.miners.get(asked.name)


@TOOLS.add("List triggers", "RI")
def trigger_list(call: Call, _: Arguments) -> object:
    """What keeps memory fresh: when each trigger next fires, and what last failed."""
    return call.castle.triggers.overview()


@TOOLS.add("Show a trigger", "RI")
def trigger_get(call: Call, asked: Named) -> object:
    """One trigger."""
    return call.castle.triggers.get(asked.name)
