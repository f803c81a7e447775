"""Find the words of the user, and the plans, that Claude Code sends as the results of tools."""

import re

from memcastle_sdk import tools
from memcastle_sdk.conversations import joined
from memcastle_sdk.jsonstreams import object_of, text_of
from memcastle_sdk.transcripts import Record

_REFUSALS = (
    "The user doesn't want to proceed",
    "The user doesn't want to take this action",
    "Permission for this tool use was denied",
    "The agent proposed a plan that was rejected",
    "[Request interrupted by user",
)
_REASON = re.compile(r"[Tt]he user said:\s*(.*?)(?:\s*Note: The user's next message .*)?\Z", re.DOTALL)
# What the program says for a user who would rather talk about the questions. It lists the answers so far.
_WANTS_TO_CLARIFY = "The user wants to clarify these questions"
_ANSWER_SO_FAR = re.compile(r"^\s*Answer: (.+)", re.MULTILINE)
_NO_ANSWER = ("The user did not answer", "No response after")
_APPROVED_PLAN = re.compile(r"^## Approved Plan( \(edited by user\))?:\n", re.MULTILINE)
_ERROR_TAGS = re.compile(r"</?tool_use_error>")


def is_refusal(result: str) -> bool:
    """Return whether a failed call's result says that the user would not let it run."""
    return result.startswith(_REFUSALS)


def reason_for_refusal(result: str) -> str:
    """Return what the user typed when refusing a call, or the empty string."""
    found = _REASON.search(result)
    if not found:
        return ""
    return joined(_ANSWER_SO_FAR.findall(found[1])) if found[1].startswith(_WANTS_TO_CLARIFY) else found[1]


def error(result: str) -> str:
    """Return a failed call's output without the tags around it."""
    return _ERROR_TAGS.sub("", result)


def answer(result: str, details: Record) -> str:
    """Return the user's answers to questions, with any notes. `details` is the record's `toolUseResult`."""
    notes = [text_of(object_of(each).get("notes")) for each in object_of(details.get("annotations")).values()]
    given = joined([tools.answers(details.get("answers")), *notes, text_of(details.get("response"))])
    if given or result.startswith(_NO_ANSWER):
        return given
    return tools.quoted_answers(result)


def approved_plan(result: str, details: Record) -> tuple[str, bool]:
    """Return the plan that the user approved, and whether the user had edited it.

    Some versions keep the plan in a file, and then only the result has its text.
    """
    heading = _APPROVED_PLAN.search(result)
    plan = text_of(details.get("plan")) or (result[heading.end() :] if heading else "")
    return plan.strip(), bool(heading and heading[1])
