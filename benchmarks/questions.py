"""How often search answers everyday questions about real transcripts, chats, GitHub threads and code.

The questions are model-labelled, and were written before any of them was asked. They are in two halves, in
`question_sets/`. Tune the ranking on `tune` alone: `check` tells the truth only while nobody studies its misses.

To ask many times of one palace, with `tests` on the import path:

    build_palace(folder)
    with open_palace(folder) as castle:
        outcomes = score(castle, load("tune"))
    report_outcomes("tune", outcomes)
"""

import json
import os
import shutil
import tomllib
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from statistics import fmean
from typing import Any

from benchmarks.harness import Bench, report, skip
from memcastle import Castle
from support.home import drawers_in, reaching_out
from support.server import Request, Server

SAMPLES = Path(__file__).parents[2] / "shared" / "samples"
QUESTION_SETS = Path(__file__).parent / "question_sets"
MEASURES = {"first": 1, "in the top five": 5}
TARGETS = {"tune": {}, "check": {"first": 0.75, "in the top five": 0.92}}
NO_ANSWER = "no answer"
KINDS = ("why", "paraphrase", "error", "file", "command", "misspelling", "part of a name", "time", "issue number")

# The code that is mined, as `constraints.txt` pins it. Read the labels again when one of these versions changes.
PACKAGES = {"httpx": "0.29.0", "rich": "15.0.0", "typer": "0.29.5"}

# What to mine with each source, as patterns below `SAMPLES`.
CONVERSATIONS = {
    "claude": "claude-code",
    "codex": "codex",
    "pi": "pi",
    "opencode": "opencode/*.json",
    "chatgpt": "chatgpt/*.json",
    "slack": "slack/export-*",
}

# For each repository, the recorded reply to each of its lists. Any other list is empty.
REPOSITORIES = {
    "simonw/datasette": {"issues": "issues", "pulls": "pull_requests"},
    "dogsheep/github-to-sqlite": {"issues/comments": "issue-comments", "releases": "releases"},
    "hub4j/github-api": {"issues": "issues-japanese"},
    "hub4j-test-org/github-api": {"pulls/comments": "review-comments-1"},
    "octokit-fixture-org/paginate-issues": {"issues": "paginate-issues"},
}


@dataclass(frozen=True)
class Question:
    """A question, with every place that answers it. One of the kind `NO_ANSWER` has none."""

    kind: str
    text: str
    answers: dict[str, list[str]]
    """For the end of each right address, the phrases of which a hit must hold one. Without any, every hit is right."""

    def is_answered_by(self, address: str, text: str) -> bool:
        """Return whether a drawer with this address and text is a right answer."""
        for ending, phrases in self.answers.items():
            if _has_ending(address, ending) and (not phrases or any(_holds(text, phrase) for phrase in phrases)):
                return True
        return False


@dataclass(frozen=True)
class Outcome:
    """What a search made of one question."""

    question: Question
    rank: int | None
    """The place of the first right hit, from 1, or `None` if there is none on the first page."""
    is_doubted: bool
    """Whether the search returned nothing, or called its hits weak."""

    def is_within(self, places: int) -> bool:
        """Return whether a right hit is among the first `places`."""
        return self.rank is not None and self.rank <= places


def run(bench: Bench) -> None:
    if not SAMPLES.is_dir():
        return skip("the recorded samples are not beside this checkout")
    folder = bench.scratch / "questions"
    build_palace(folder, cache=bench.scratch / "cache")
    with open_palace(folder, **reaching_out()) as castle:
        for half in TARGETS:
            report_outcomes(half, score(castle, load(half)))
        compare_rankings(castle)
    return None


def compare_rankings(castle: Castle) -> None:
    """Embed with the default model, and print how each ranking does on the `check` half, and on its paraphrases."""
    castle.embed()
    answerable = [question for question in load("check") if question.kind != NO_ANSWER]
    for ranking in ("lexical", "static", "semantic", "hybrid"):
        outcomes = [ask(castle, question, ranking) for question in answerable]
        paraphrases = [outcome for outcome in outcomes if outcome.question.kind == "paraphrase"]
        for measure, places in MEASURES.items():
            report(f"{ranking}: right answer {measure}", fmean(outcome.is_within(places) for outcome in outcomes))
            report("  paraphrase", sum(outcome.is_within(places) for outcome in paraphrases), f"of {len(paraphrases)}")


def load(half: str) -> list[Question]:
    """Return the questions of the half `tune` or `check`."""
    return parse_questions((QUESTION_SETS / f"{half}.toml").read_text(encoding="utf-8"))


def parse_questions(toml: str) -> list[Question]:
    """Return the questions of a TOML text that has a table for each kind, with each question's answers."""
    questions = []
    for kind, table in tomllib.loads(toml).items():
        for text, answers in table.items():
            if kind not in (*KINDS, NO_ANSWER) or bool(answers) == (kind == NO_ANSWER):
                raise ValueError(f"{text!r} has an unknown kind, or answers that do not fit the kind {kind!r}")
            questions.append(Question(kind, text, answers))
    return questions


def score(castle: Castle, questions: Sequence[Question]) -> list[Outcome]:
    """Check the labels, and then ask each question with the default settings."""
    check_labels(castle, questions)
    return [ask(castle, question) for question in questions]


def ask(castle: Castle, question: Question, ranking: str = "auto") -> Outcome:
    """Search for one question, and find the first right hit."""
    hits = castle.search(question.text, ranking=ranking)
    is_doubted = not hits or any("weak" in notice for notice in hits.notices)
    for rank, hit in enumerate(hits, start=1):
        if question.is_answered_by(hit.drawer.source.uri or "", hit.drawer.content):
            return Outcome(question, rank, is_doubted)
    return Outcome(question, None, is_doubted)


def check_labels(castle: Castle, questions: Iterable[Question]) -> None:
    """Raise `ValueError` if any address or phrase of a label matches no drawer, since it would pass for a miss."""
    drawers = drawers_in(castle.export())
    stale = []
    for question in questions:
        for ending, phrases in question.answers.items():
            texts = [drawer["content"] for drawer in drawers if _has_ending(drawer["source"]["uri"] or "", ending)]
            if not texts:
                stale.append(f"no address ends with {ending!r}")
            for phrase in phrases:
                if not any(_holds(text, phrase) for text in texts):
                    stale.append(f"{ending} does not hold {phrase!r}")
    if stale:
        raise ValueError("some labels match no drawer:\n" + "\n".join(stale))


def _has_ending(address: str, ending: str) -> bool:
    """Return whether an address ends with these whole parts. A comment has the address of its issue."""
    return address.partition("#")[0].endswith(f"/{ending}")


def _holds(text: str, phrase: str) -> bool:
    """Return whether a text has a phrase, however its lines are wrapped."""
    return phrase in " ".join(text.split())


def report_outcomes(half: str, outcomes: Sequence[Outcome]) -> None:
    """Print the figures of one half, in all and by kind. No question is shown."""
    answerable = [outcome for outcome in outcomes if outcome.question.kind != NO_ANSWER]
    unanswerable = [outcome for outcome in outcomes if outcome.question.kind == NO_ANSWER]
    report(f"{half}: questions with an answer", len(answerable))
    for measure, places in MEASURES.items():
        share = fmean(outcome.is_within(places) for outcome in answerable)
        report(f"{half}: right answer {measure}", share, at_least=TARGETS[half].get(measure))
        for kind in KINDS:
            of_kind = [outcome for outcome in answerable if outcome.question.kind == kind]
            report(f"  {kind}", sum(outcome.is_within(places) for outcome in of_kind), f"of {len(of_kind)}")
    report(f"{half}: questions with no answer", len(unanswerable))
    report("  that get nothing, or hits that are called weak", fmean(outcome.is_doubted for outcome in unanswerable))
    # A notice on every search would make the figure above perfect, so the false alarms stand beside it.
    report("  the same, of questions with an answer", fmean(outcome.is_doubted for outcome in answerable))


def open_palace(folder: Path, **variables: str) -> Castle:
    """Open the palace whose home folder this is, with default settings but for the environment `variables`."""
    return Castle(environ={"HOME": str(folder), "PATH": os.environ["PATH"], **variables})


def build_palace(folder: Path, cache: Path | None = None, packages: Iterable[str] = PACKAGES) -> None:
    """Make a home folder, and mine the samples and the code into its palace. `cache` may hold the compiled runtime."""
    folder.mkdir(parents=True)
    with closing(Server(_answer_as_github)) as github:
        variables = {
            "MEMCASTLE_ENDPOINTS_GITHUB": github.url,
            "MEMCASTLE_CREDENTIALS_BACKEND": "file",
            "XDG_CACHE_HOME": str(cache or folder / ".cache"),
        }
        with open_palace(folder, **variables) as castle:
            for source, pattern in CONVERSATIONS.items():
                castle.sources.enable(source)
                for path in sorted(SAMPLES.glob(pattern)):
                    castle.mine(source, path)
            castle.sources.enable("github")
            for repository in REPOSITORIES:
                castle.mine("github", repository, {"releases": "true"})
            for package in packages:
                castle.mine("directory", _copy_package(package, folder / "code" / package))


def _answer_as_github(request: Request) -> tuple[int, Any]:
    """Answer with the recorded replies of `REPOSITORIES`."""
    for number, (name, lists) in enumerate(REPOSITORIES.items(), start=1):
        if request.path == f"/repos/{name}":
            return 200, {"id": number, "full_name": name, "html_url": f"https://github.com/{name}"}
        for prefix in (f"/repos/{name}/", f"/repositories/{number}/"):
            if request.path.startswith(prefix):
                recording = lists.get(request.path.removeprefix(prefix))
                return 200, _recorded_items(recording) if recording else []
    return 404, {"message": "Not Found"}


def _recorded_items(name: str) -> list[dict[str, Any]]:
    """Return the items of a recorded list. One that was recorded page by page becomes a single page."""
    recorded = json.loads((SAMPLES / "github" / f"{name}.json").read_bytes())
    if "response" in recorded[0]:
        return [item for page in recorded for item in page["response"]]
    return list(recorded)


def _copy_package(name: str, checkout: Path) -> Path:
    """Lay out an installed package like a checkout, with its description as the README, and return that folder."""
    package = metadata.distribution(name)
    if package.version != PACKAGES[name]:
        raise ValueError(f"the questions are about {name} {PACKAGES[name]}, but {package.version} is installed")
    shutil.copytree(str(package.locate_file(name)), checkout / name, ignore=shutil.ignore_patterns("__pycache__"))
    (checkout / "README.md").write_text(package.metadata["Description"], encoding="utf-8")
    return checkout
