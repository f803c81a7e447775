"""The tools behind the SDK's server, whichever transport carries it."""

import asyncio
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import mcp_types as types
from mcp.server import Server, ServerRequestContext
from pydantic import ValidationError

from memcastle import __version__
from memcastle.arguments import invalid_arguments
from memcastle.mcp.listing import describe_tools
from memcastle.mcp.toolbox import Call, Toolbox
from memcastle.mcp.tools import TOOLS
from memcastle.model.authors import UNNAMED_AGENT
from memcastle.model.errors import MemcastleError, NotFound, invalid
from memcastle.model.installation import import_failure
from memcastle.model.jobs import Job
from memcastle.model.text import did_you_mean, one_line, shorten
from memcastle.services.castle import Castle

_SESSIONS_REMEMBERED = 10_000
_THREADS = 40
_STDIO_SESSION = "the only one"
_AGENT_NAME_CHARS = 60

log = logging.getLogger("memcastle")


def make_server(
    castle: Castle,
    ensure_worker: Callable[[Job], None] = lambda job: None,
    *,
    tools: Toolbox = TOOLS,
    agent: str | None = None,
) -> Server[Any]:
    """Return a server of the tools. `ensure_worker` is called with each job that a client queues.

    What a client writes is recorded as written by `agent` or, without that, under the name that the client gives.
    """
    session_modes: dict[str, str] = {}
    # The loop's own pool is small, and a few calls that wait for a mine would hold up all others.
    threads = ThreadPoolExecutor(_THREADS, "mcp")

    def prepare(context: ServerRequestContext[Any]) -> Call:
        """Return what a tool works with: the castle in the session's mode, as the request's header limits it."""
        headers = context.request.headers if context.request else {}
        session = headers.get("mcp-session-id") if context.request else _STDIO_SESSION
        ceiling = castle.for_client("mcp", headers.get("x-memcastle-mode", ""))

        def set_mode(mode: str) -> str:
            if session is None:
                raise _no_session(mode)
            session_modes[session] = mode
            if len(session_modes) > _SESSIONS_REMEMBERED:
                oldest = next(iter(session_modes))
                del session_modes[oldest]
            return ceiling.for_client("mcp", mode).mode

        session_mode = session_modes.get(session or "", "")
        return Call(ceiling.for_client("mcp", session_mode), _agent_name(context, agent), set_mode, ensure_worker)

    async def call_tool(
        context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        loop = asyncio.get_running_loop()
        try:
            text = await loop.run_in_executor(threads, lambda: _run(tools, prepare(context), params))
        except Exception as error:
            error = import_failure(error) or error
            if not isinstance(error, MemcastleError):
                log.exception("%s failed", params.name)
                error = MemcastleError(
                    "internal", f"{type(error).__name__} in {params.name}", "This is a bug: report it."
                )
            return _result(tools.error_text(error), is_error=True)
        return _result(text, is_error=False)

    async def list_tools(*_: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=describe_tools(tools))

    return Server(
        "memcastle",
        version=__version__,
        instructions=tools.instructions,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


def _agent_name(context: ServerRequestContext[Any], chosen: str | None) -> str:
    """Return the name of the agent that is calling. It is never empty, since a memory without one is the user's."""
    client = context.session.client_params
    name = chosen or (client.client_info.name if client else "")
    return one_line(name, _AGENT_NAME_CHARS) or UNNAMED_AGENT


def _no_session(mode: str) -> MemcastleError:
    return invalid(
        "this connection has no session in which to keep a mode, so the mode is unchanged",
        f"Ask the user to add the header `X-MemCastle-Mode: {mode}` to this server in your MCP settings, or to run it "
        f"as `memcastle mcp --mode {mode}`. Until then, keep to that mode yourself.",
    )


def _run(tools: Toolbox, call: Call, params: types.CallToolRequestParams) -> str:
    """Check a call's arguments, run its tool, and return the text of the answer."""
    tool = tools.get(params.name)
    if tool is None:
        help = f"{did_you_mean(params.name, tools)}List the tools to see their names."
        raise NotFound("mcp::tool_not_found", f"there is no tool {shorten(params.name, 80)!r}", help)
    # A null stands for an argument that is left out.
    given = {key: value for key, value in (params.arguments or {}).items() if value is not None}
    try:
        arguments = tool.arguments.model_validate(given)
    except ValidationError as error:
        names = ", ".join(field.alias or name for name, field in tool.arguments.model_fields.items())
        raise invalid_arguments(error, f"The arguments are: {names or 'none'}.") from None
    return tools.answer_text(tool.run(call, arguments))


def _result(text: str, *, is_error: bool) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=text)], is_error=is_error)
