"""How many of the built-in extractor's entities and facts are right, and how many names it misses.

There are two palaces: the recorded samples with the LoCoMo conversations, and the READMEs of npm packages.
The texts are not part of this project, so `graph_labels.toml` holds only hashes of the items, with model-labelled
verdicts. An item whose name, kind, aliases or evidence changes has a new hash, and is not right until it is labelled.

To label, with `tests` on the import path:

    build_conversations(folder, locomo_file)
    with open_palace(folder) as castle:
        show(draw_entities(castle) + draw_facts(castle), load_labels())
"""

import hashlib
import json
import re
import shutil
import tomllib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

from benchmarks.harness import Bench, report, skip
from benchmarks.locomo import write_sessions
from benchmarks.questions import SAMPLES, build_palace, open_palace
from memcastle import Castle
from memcastle.model.entities import Entity
from memcastle.model.paging import PagedList
from support.home import drawers_in

LABELS = Path(__file__).with_name("graph_labels.toml")
SEED = 18
ENTITIES = 200
FACTS = 100
CONTEXTS = 2  # Mentions that are shown for each entity.
CONTEXT_CHARS = 60  # On each side of a name.
PACKAGE_README = re.compile(r"/node_modules/(?P<name>(@[^/]+/)?[^/]+)/readme\.md$", re.IGNORECASE)

T = TypeVar("T")


@dataclass(frozen=True)
class Item:
    """An entity or a fact, as it is judged."""

    claim: str
    """All that the verdict is about."""
    contexts: Sequence[str] = ()

    @property
    def hash(self) -> str:
        """Its key in the label file."""
        return seeded_hash(self.claim)


class Labels(NamedTuple):
    """The label file. Every string in it is a `seeded_hash`."""

    right: set[str]
    wrong: set[str]
    identifiers: set[str]
    """The entities that are handles, repositories or issue numbers."""
    names: dict[str, list[str]]
    """For the text of each drawer that was read, the names in it, in lower case."""


def run(bench: Bench) -> None:
    if not SAMPLES.is_dir() or bench.locomo is None:
        return skip("it needs the recorded samples beside this checkout, and the path of a LoCoMo file")
    labels = load_labels()
    cache = bench.scratch / "cache"

    build_conversations(bench.scratch / "conversations", bench.locomo, cache)
    with open_palace(bench.scratch / "conversations") as castle:
        report_palace("conversations", castle, labels)
        report_names_found(castle, labels)

    if not bench.npm_folders:
        return skip("the READMEs need the path of a folder with npm packages")
    build_readmes(bench.scratch / "readmes", bench.npm_folders, cache)
    with open_palace(bench.scratch / "readmes") as castle:
        report_palace("READMEs", castle, labels)
    return None


def build_conversations(folder: Path, locomo: Path, cache: Path | None = None) -> None:
    """Make a home folder, mine the samples and the LoCoMo conversations into its palace, and extract."""
    build_palace(folder, cache, packages=())
    with open_palace(folder, XDG_CACHE_HOME=str(cache or folder / ".cache")) as castle:
        for sample in json.loads(locomo.read_bytes()):
            castle.mine("directory", write_sessions(sample["conversation"], folder / sample["sample_id"]))
        castle.extract()


def build_readmes(folder: Path, npm_folders: Iterable[Path], cache: Path | None = None) -> None:
    """Make a home folder, mine each npm package's README into its palace as a project of its own, and extract."""
    folder.mkdir(parents=True)
    with open_palace(folder, XDG_CACHE_HOME=str(cache or folder / ".cache")) as castle:
        for package, readme in find_readmes(npm_folders).items():
            project = folder / "packages" / package
            project.mkdir(parents=True)
            shutil.copy(readme, project / "README.md")
            castle.mine("directory", project)
        castle.extract()


def find_readmes(npm_folders: Iterable[Path]) -> dict[str, Path]:
    """Return the README of each package under some folders, by its name. Of several copies, the first counts."""
    readmes: dict[str, Path] = {}
    for npm_folder in npm_folders:
        for path in sorted(npm_folder.rglob("*.md")):
            package = PACKAGE_README.search(path.as_posix())
            if package:
                readmes.setdefault(package["name"], path)
    return readmes


def seeded_hash(text: str) -> str:
    """Return a short hash. Sorting by it is a shuffle in which adding or removing an item moves no other."""
    return hashlib.sha256(f"{SEED}\n{text}".encode()).hexdigest()[:12]


def load_labels() -> Labels:
    """Read the label file."""
    table = tomllib.loads(LABELS.read_text(encoding="utf-8"))
    return Labels(set(table["right"]), set(table["wrong"]), set(table["identifiers"]), table["names"])


def draw_entities(castle: Castle) -> list[Item]:
    """Draw `ENTITIES` entities, or all if there are fewer. One that is often mentioned is no more likely."""
    entities = sorted(_every(castle.graph.entities.list), key=lambda entity: seeded_hash(entity.name))
    return [_entity_item(castle, entity) for entity in entities[:ENTITIES]]


def draw_facts(castle: Castle) -> list[Item]:
    """Draw `FACTS` facts, or all if there are fewer."""
    facts = _every(castle.graph.facts.list)
    items = {Item(f"{fact.statement}: {fact.evidence.quote}") for fact in facts if fact.evidence}
    return sorted(items, key=lambda item: item.hash)[:FACTS]


def show(items: Iterable[Item], labels: Labels) -> None:
    """Print the items that have no label yet, with their hashes and contexts."""
    for item in items:
        if item.hash not in labels.right | labels.wrong:
            print(item.hash, item.claim, *(f"\n    {context}" for context in item.contexts))


def report_palace(what: str, castle: Castle, labels: Labels) -> None:
    """Print the figures for a palace's entities, for those that are not identifiers, and for its facts."""
    entities = draw_entities(castle)
    prose_names = [item for item in entities if item.hash not in labels.identifiers]
    report_verdicts(f"{what}: entities", entities, labels, at_least=0.9)
    report_verdicts(f"{what}: prose names", prose_names, labels)
    report_verdicts(f"{what}: facts", draw_facts(castle), labels, at_least=0.85)


def report_verdicts(what: str, items: Sequence[Item], labels: Labels, at_least: float | None = None) -> None:
    """Print how many items there are, and the share of them all that is labelled right."""
    right = sum(item.hash in labels.right for item in items)
    wrong = sum(item.hash in labels.wrong for item in items)
    report(f"{what} drawn", len(items))
    if items:
        report("  right", right / len(items), at_least=at_least)
        report("  wrong", wrong)
        report("  unlabelled", len(items) - right - wrong)


def report_names_found(castle: Castle, labels: Labels) -> None:
    """Print the share of the names, listed by reading some drawers, that were found in those same drawers."""
    mined = {seeded_hash(drawer["content"]) for drawer in drawers_in(castle.export())}
    if stale := labels.names.keys() - mined:
        raise ValueError(f"{len(stale)} of the drawers that were read have other text now: list their names again")
    found = set()
    for entity in _every(castle.graph.entities.list):
        for mention in _every(partial(castle.graph.entities.mentions, entity.id)):
            found.add((seeded_hash(mention.drawer.content), seeded_hash(mention.name.lower())))
    listed = {(drawer, name) for drawer, names in labels.names.items() for name in names}
    report(f"names in {len(labels.names)} drawers", len(listed))
    report("  found", len(listed & found) / len(listed))


def _entity_item(castle: Castle, entity: Entity) -> Item:
    """Describe an entity, with the words around a few of its mentions."""
    contexts = []
    for mention in castle.graph.entities.mentions(entity.id, limit=CONTEXTS):
        text = " ".join(mention.drawer.content.split())
        around = f".{{0,{CONTEXT_CHARS}}}"
        match = re.search(rf"{around}(?<!\w){re.escape(mention.name)}(?!\w){around}", text)
        contexts.append(match[0] if match else f"(known from the source) {mention.drawer.source.uri}")
    return Item(f"{entity.name} ({entity.kind}) {sorted(entity.aliases)}", contexts)


def _every(page_of: Callable[..., PagedList[T]]) -> Iterator[T]:
    """Yield the items of every page of a list."""
    page = page_of()
    yield from page
    while page.next_cursor:
        page = page_of(cursor=page.next_cursor)
        yield from page
