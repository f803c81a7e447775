"""The palace on which recall is scored: a project's labelled memories, among a year of other sessions."""

import ast
import itertools
import random
import sysconfig
import tomllib
import warnings
from collections.abc import Iterator
from pathlib import Path
from pydoc_data.topics import topics
from typing import Any

from memcastle import Castle
from support.transcripts import Claude

PROJECT = "parcelhub"
ROUTINE_EXCHANGES = 1_500
PROSE_EXCHANGES = 4_500  # A third of them in the project.
_SESSION_EXCHANGES = 12

_THINGS = """order shipment label merchant invoice carrier warehouse return pickup manifest rate address parcel product
    webhook user tracking customer""".split()
_FIELDS = "status name reference country weight email currency date description price phone".split()
_PARTS = "model serializer endpoint form page table task service client query component".split()
_ROUTINE = [
    (
        "tidy up the {thing} {part}, it's hard to read",
        "I split the {thing} {part} into smaller functions and gave the variables clearer names. The tests pass.",
    ),
    (
        "show the {field} in the {thing} {part}",
        "The {thing} {part} now shows the {field}. It is blank where the {other} has none. I added a test for both.",
    ),
    (
        "mypy complains about the {thing} {part}",
        "The {field} can be None there. I added a check and a type annotation, and mypy is clean again.",
    ),
    (
        "where do we set the {field} of a {thing}?",
        "In `{thing}s/{part}.py`, when the {other} is saved. The API only reads it, and the front end formats it.",
    ),
    (
        "the {thing} {part} crashes when the {field} is empty",
        "It assumed that every {thing} has a {field}. It now returns a validation error, with a regression test.",
    ),
    (
        "review my change to the {thing} {part}",
        "It looks right. Two small things: the {field} is computed twice, and the error message names the {other}.",
    ),
    (
        "log how long the {thing} {part} takes",
        "I wrapped it in a timer, which logs the duration with the id of the {other}. Locally it takes 30 ms.",
    ),
    ("ok, commit that", "I committed the change to the {thing} {part}, and pushed the branch. CI is running."),
    ("yes, go on", "Done. I updated the {other} {part} in the same way, and ran the tests for the {thing}s."),
]


def labelled(half: str) -> dict[str, Any]:
    return tomllib.loads((Path(__file__).parent / "recall_sets" / f"{half}.toml").read_text(encoding="utf-8"))


def fill(home: dict[str, str], *, with_distractors: bool) -> Path:
    """File the memories of both halves, and return the project's folder."""
    project = Path(home["HOME"]) / PROJECT
    other_project = Path(home["HOME"]) / "toolbox"
    for folder in (project, other_project):
        (folder / ".git").mkdir(parents=True)
    memories = labelled("tune")["memories"] + labelled("held_out")["memories"]
    ours = [(memory["user"], memory["assistant"]) for memory in memories if "user" in memory]
    others = []
    if with_distractors:
        prose = list(itertools.islice(_prose_exchanges(), PROSE_EXCHANGES))
        random.Random(1).shuffle(prose)
        ours += [*_routine_exchanges(), *prose[: len(prose) // 3], *_long_exchanges()]
        others = prose[len(prose) // 3 :]
    random.Random(2).shuffle(ours)

    transcripts = Path(home["HOME"]) / ".claude/projects"
    _write_sessions(transcripts, project, ours)
    _write_sessions(transcripts, other_project, others)
    with Castle(environ=home) as castle:
        castle.sources.enable("claude")
        castle.mine("claude")
        for memory in memories:
            if "note" in memory:
                castle.note(memory["note"], folder=project)
    return project


def _routine_exchanges() -> Iterator[tuple[str, str]]:
    """Everyday work, in the project's own words."""
    choose = random.Random(3).choice
    for _ in range(ROUTINE_EXCHANGES):
        words = {"thing": choose(_THINGS), "other": choose(_THINGS), "field": choose(_FIELDS), "part": choose(_PARTS)}
        prompt, reply = choose(_ROUTINE)
        yield prompt.format(**words), reply.format(**words)


def _prose_exchanges() -> Iterator[tuple[str, str]]:
    """Programmers' real prose: the docstrings of the standard library, each as the answer to a question."""
    root = Path(sysconfig.get_path("stdlib"))
    for path in sorted(root.rglob("*.py")):
        if {"site-packages", "test", "tests", "idle_test"} & set(path.relative_to(root).parts):
            continue
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(path.read_bytes())
        for node in ast.walk(tree):
            if isinstance(node, ast.FunctionDef | ast.ClassDef):
                docstring = ast.get_docstring(node) or ""
                if len(docstring) > 80:
                    yield f"what does {path.stem}.{node.name} do?", docstring


def _long_exchanges() -> Iterator[tuple[str, str]]:
    """Answers of many pages, in which words meet by chance: the topics of Python's language reference."""
    for topic, text in topics.items():
        yield f"explain {topic} to me", text


def _write_sessions(transcripts: Path, folder: Path, exchanges: list[tuple[str, str]]) -> None:
    (transcripts / folder.name).mkdir(parents=True)
    for start in range(0, len(exchanges), _SESSION_EXCHANGES):
        name = f"{folder.name}-{start}"
        session = Claude(name, cwd=str(folder))
        for prompt, reply in exchanges[start : start + _SESSION_EXCHANGES]:
            session.user(prompt).assistant(reply)
        (transcripts / folder.name / f"{name}.jsonl").write_text(str(session))
