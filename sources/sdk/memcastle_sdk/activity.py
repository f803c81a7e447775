"""Lay out an agent's work between what was said, a short line for each step.

    [branch: fix-valve]
    [tool: Read] src/valve.py, src/pump.py
    [tool: Bash] make test ; git status
    [failed] Exit code 2 \\n valve.py:7: no such seal

Every such line starts with one of those three labels, so that a reader can tell it from speech.
"""

from collections.abc import Sequence
from functools import lru_cache

from memcastle_sdk._one_line import one_line
from memcastle_sdk.conversations import Step, Turn
from memcastle_sdk.values import Activity

SUBJECT_CHARS = 200
"""How much of a command, or of whatever else a tool was given, is kept."""
FAILURE_CHARS = 300
FAILURE_LINES = 4
"""With `FAILURE_CHARS`, how much of a failed call's output is kept."""

_NAME_CHARS = 100


@lru_cache
def label_of(tool: str) -> str:
    """Return how the line of a call to this tool starts."""
    return f"[tool: {one_line(tool, _NAME_CHARS) or 'unknown'}]"


def failure(output: str) -> Step:
    """Return the step for a call that failed, with the first lines of what it printed."""
    line = one_line(output, FAILURE_CHARS, FAILURE_LINES) or "no output"
    return Step("[failed]", [line], errors=[line])


def branch(name: str) -> Step:
    """Return the step that says on which branch the work goes on."""
    return Step(f"[branch: {one_line(name, SUBJECT_CHARS)}]")


def summary(turns: Sequence[Turn], branch: str | None) -> Activity | None:
    """Return all the work of these turns, each thing once, or `None` if there is nothing to tell."""
    steps = [step for turn in turns for step in turn.steps]
    if not steps and not branch:
        return None
    return Activity(
        read=list(dict.fromkeys(path for step in steps for path in step.read)),
        edited=list(dict.fromkeys(path for step in steps for path in step.edited)),
        commands=list(dict.fromkeys(command for step in steps for command in step.commands)),
        errors=list(dict.fromkeys(error for step in steps for error in step.errors)),
        branch=branch,
    )


def lay_out(turns: Sequence[Turn], with_steps: bool) -> list[Turn]:
    """Return turns that are only text: each turn's own, and then a line for each of its steps.

    Calls of one tool in a row share a line. A plan that the assistant repeats word for word is shown once.
    """
    laid_out: list[Turn] = []
    asides: set[str] = set()
    run: _Run | None = None
    for turn in turns:
        if turn.text and not (turn.outline == "" and turn.text in asides):
            laid_out.append(Turn(turn.key, turn.role, turn.text, turn.time, turn.kind))
            run = None
            if turn.outline == "" and turn.role != "user":
                asides.add(turn.text)
        for step in turn.steps if with_steps else ():
            if run is None or not run.takes(step, turn.role):
                run = _Run(step.label, Turn(turn.key, turn.role, step.label, turn.time))
                laid_out.append(run.line)
            run.add(step)
    return laid_out


class _Run:
    """Alike steps in a row, and the one line that tells of them."""

    def __init__(self, label: str, line: Turn) -> None:
        self.line = line
        self._label = label
        self._subjects: set[str] = set()
        self._has_open_quote = False

    def takes(self, step: Step, role: str) -> bool:
        """Return whether a step can join the line. After an open quote, the host would misread the next command."""
        if step.label != self._label or role != self.line.role:
            return False
        return not self._has_open_quote or self._subjects.issuperset(step.subjects)

    def add(self, step: Step) -> None:
        """Add those of a step's subjects that the line lacks."""
        separator = ", " if (step.read or step.edited) and not step.commands else " ; "
        for subject in step.subjects:
            if subject not in self._subjects:
                self.line.text += (separator if self._subjects else " ") + subject
                self._subjects.add(subject)
                self._has_open_quote = bool(subject.count('"') % 2 or subject.count("'") % 2)
