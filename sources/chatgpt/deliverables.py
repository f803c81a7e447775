"""Read what the assistant wrote for the user but sent through a tool: a canvas, or a Deep Research report."""

from typing import Any

from memcastle_sdk import jsonstreams
from memcastle_sdk.conversations import joined
from memcastle_sdk.jsonstreams import object_of, objects_of, text_of


def is_canvas_call(message: dict[str, Any]) -> bool:
    """Return whether a message creates a canvas, edits one or comments on one."""
    is_assistant = object_of(message.get("author")).get("role") == "assistant"
    return is_assistant and text_of(message.get("recipient")).startswith("canmore")


def canvas_text(arguments: str) -> str:
    """Return the words in the JSON of a canvas call. Any that cannot be read, as after a stop, is kept as it is."""
    try:
        call = object_of(jsonstreams.loads(arguments))
    except ValueError:
        return arguments
    texts = [text_of(call.get("content"))]
    texts += [text_of(update.get("replacement")) for update in objects_of(call.get("updates"))]
    texts += [text_of(comment.get("comment")) for comment in objects_of(call.get("comments"))]
    if not call.keys() & {"content", "updates", "comments"}:
        return arguments
    if not joined(texts):
        return ""
    name = text_of(call.get("name"))
    label = f"[canvas: {name}]" if name else "[canvas]"
    return joined([label, *texts])


def report_in(message: dict[str, Any]) -> dict[str, Any]:
    """Return the report that a message's widget holds, itself a message, or an empty one.

    Raise `ValueError` if the widget seems to hold one, but cannot be read.
    """
    widget = object_of(object_of(message.get("metadata")).get("chatgpt_sdk"))
    state = widget.get("widget_state")
    if isinstance(state, str) and "report_message" in state:
        state = jsonstreams.loads(state)
    return object_of(object_of(state).get("report_message"))
