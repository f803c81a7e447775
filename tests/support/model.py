"""A loopback stand-in for a language model, which follows a script in the four protocols that the agents speak."""

import json
import re
from itertools import count
from typing import NamedTuple

from support.server import Server

_ids = count(1)


class Call(NamedTuple):
    """A call of one of memcastle's tools."""

    tool: str
    arguments: dict


class Model:
    """Answers each request that offers memcastle's tools with the next step of `script`: a `Call`, or a text to say.

    Other requests, such as those for a session's title, get a word and are not recorded.
    """

    def __init__(self):
        self.script = []
        self.requests = []
        """The JSON text of each request that took a step."""
        self.server = Server(self._answer)
        self.url = self.server.url

    def _answer(self, request):
        speak = next((speak for ending, speak in _PROTOCOLS.items() if request.path.endswith(ending)), None)
        if speak is None:
            return 404, {"error": {"message": "the stand-in has no such route"}}
        body = json.loads(request.body)
        offered = re.findall(r'"name": "([\w-]*memcastle_\w+)"', json.dumps(body.get("tools", [])))
        step = "Untitled"
        if offered and self.script:
            self.requests.append(json.dumps(body, ensure_ascii=False))
            step = self.script.pop(0)
        if isinstance(step, Call):
            # Each agent puts a prefix of its own before the tool's name.
            (name,) = (name for name in offered if name.endswith(step.tool))
            step = Call(name, step.arguments)
        return 200, "".join(speak(step)).encode(), {"Content-Type": "text/event-stream"}


def _event(kind, **fields):
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n"


def _data(value):
    return f"data: {json.dumps(value)}\n\n"


def _anthropic_messages(step):
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{next(_ids)}", "type": "message", "role": "assistant", "model": "m", "content": []}
    if isinstance(step, Call):
        block = {"type": "tool_use", "id": f"toolu_{next(_ids)}", "name": step.tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(step.arguments)}
    else:
        block = {"type": "text", "text": ""}
        delta = {"type": "text_delta", "text": step}
    yield _event("message_start", message=message | {"usage": usage})
    yield _event("content_block_start", index=0, content_block=block)
    yield _event("content_block_delta", index=0, delta=delta)
    yield _event("content_block_stop", index=0)
    stop_reason = "tool_use" if isinstance(step, Call) else "end_turn"
    yield _event("message_delta", delta={"stop_reason": stop_reason}, usage=usage)
    yield _event("message_stop")


def _openai_responses(step):
    response = {"id": f"resp_{next(_ids)}"}
    if isinstance(step, Call):
        item = {"type": "function_call", "call_id": f"call_{next(_ids)}", "namespace": "mcp__memcastle"}
        item |= {"name": step.tool, "arguments": json.dumps(step.arguments)}
    else:
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": step}]}
    yield _event("response.created", response=response)
    yield _event("response.output_item.done", item=item)
    yield _event("response.completed", response=response)


def _openai_chat(step):
    chunk = {"id": f"chat_{next(_ids)}", "object": "chat.completion.chunk", "created": 1, "model": "m"}
    if isinstance(step, Call):
        function = {"name": step.tool, "arguments": json.dumps(step.arguments)}
        delta = {"tool_calls": [{"index": 0, "id": f"call_{next(_ids)}", "type": "function", "function": function}]}
    else:
        delta = {"content": step}
    finish_reason = "tool_calls" if isinstance(step, Call) else "stop"
    yield _data(chunk | {"choices": [{"index": 0, "delta": {"role": "assistant", **delta}}]})
    yield _data(chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": finish_reason}]})
    yield "data: [DONE]\n\n"


def _gemini(step):
    part = {"functionCall": {"name": step.tool, "args": step.arguments}} if isinstance(step, Call) else {"text": step}
    yield _data({"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]})


_PROTOCOLS = {
    "/v1/messages": _anthropic_messages,
    "/v1/responses": _openai_responses,
    "/v1/chat/completions": _openai_chat,
    ":streamGenerateContent": _gemini,
}
