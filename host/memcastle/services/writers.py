"""Tell whether the user or an agent makes a change, and clean the short texts that come with it."""

from memcastle.model import limits
from memcastle.model.authors import UNNAMED_AGENT
from memcastle.model.cleaning import Cleaner
from memcastle.model.drawers import Actor
from memcastle.model.errors import invalid
from memcastle.model.names import name_problem
from memcastle.model.text import one_line
from memcastle.services.context import Context


def acting_agent(context: Context, name: str | None) -> str | None:
    """Return the name of the agent that acts, or `None` if the user does. Over MCP it is always an agent."""
    if name:
        return check_agent(Cleaner(context.config.settings.mining.redact)(name))
    return UNNAMED_AGENT if context.requested_by == "mcp" else None


def actor_of(agent: str | None) -> Actor:
    """Return who acts, given what `acting_agent` has returned."""
    return "agent" if agent else "user"


def check_agent(name: str) -> str:
    """Return an agent's name, or raise if it is not valid."""
    problem = name_problem(name, "agent")
    if problem:
        raise invalid(f"the agent identity {problem}", "Give a short name, such as `claude`.")
    return name


def read_line(clean: Cleaner, text: str, what: str) -> str | None:
    """Return a description or a reason as one redacted line, or `None` for a blank one."""
    if len(text) > limits.DESCRIPTION_CHARS:
        raise invalid(f"the {what} is longer than {limits.DESCRIPTION_CHARS:,} characters", "Say it in one line.")
    return one_line(clean(text), limits.DESCRIPTION_CHARS) or None
