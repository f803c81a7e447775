"""Stand-ins for extraction providers, text to extract from, and the graph in a form that can be compared."""

import json
import random
import shlex
import sys
from itertools import count

from memcastle.graph.readers import PROBE

# It takes "a likes b" for a fact, which no built-in rule does. Some words in a text make it misbehave.
SCRIPT = """
import json, os, re, sys, time
request = json.load(sys.stdin)
with open(sys.argv[1], "a") as log:
    print(json.dumps(request | {"variables": list(os.environ), "pid": os.getpid()}), file=log)
words = " ".join(request["texts"]) if not os.path.exists(sys.argv[1] + ".mended") else ""
if "CRASH" in words:
    sys.exit("out of memory")
if "STALL" in words:
    time.sleep(60)
while "FLOOD" in words:
    print("x" * 100_000)
if "GARBLE" in words:
    sys.exit(print("[" * 100_000))
def read(text):
    pairs = re.findall(r"(\\w+) likes (\\w+)", text)
    entities = [{"name": name, "kind": "concept"} for pair in pairs for name in pair]
    relations = [{"subject": a, "predicate": "likes", "object": b, "confidence": 0.7} for a, b in pairs]
    return 7 if "MISSHAPE" in text and words else {"entities": entities, "relations": relations}
print(json.dumps({"extractions": [read(text) for text in request["texts"]]}))
"""


def configure(home, **settings):
    home.environ |= {f"MEMCASTLE_EXTRACTION_{key.upper()}": str(value) for key, value in settings.items()}


class Script:
    """A `command` provider."""

    def __init__(self, home):
        folder = home.write({"extract.py": SCRIPT, "requests": ""}, "../provider")
        self._log = folder / "requests"
        command = [sys.executable, "-S", str(folder / "extract.py"), str(self._log)]
        configure(home, provider="command", command=shlex.join(command))

    @property
    def requests(self):
        """Those that were about drawers."""
        requests = map(json.loads, self._log.read_text().split("\n")[:-1])
        return [request for request in requests if request["texts"] != [PROBE]]

    def mend(self):
        self._log.with_suffix(".mended").touch()


class Chat:
    """An `http` provider. `answer(text, request)` may return a reply to send in place of the usual one."""

    def __init__(self, home, serve):
        self.answer = lambda text, request: None
        self.server = serve(self._handle)
        configure(home, provider="http", url=f"{self.server.url}/v1", model="toy")

    @property
    def texts(self):
        return [json.loads(request.body)["messages"][-1]["content"] for request in self.server.requests]

    def _handle(self, request):
        asked = json.loads(request.body)
        text = asked["messages"][-1]["content"]
        return self.answer(text, asked) or message(json.dumps({"entities": [{"name": text.split()[0]}]}))


def message(content):
    return 200, {"choices": [{"message": {"role": "assistant", "content": content}}]}


def names_in(castle):
    return sorted(entity.name for entity in castle.graph.entities.list(limit=100))


def statements_in(castle):
    return sorted(fact.statement for fact in castle.graph.facts.list(limit=100))


def graph_in(castle):
    """All that is listed of the graph, but for when it was extracted and by which job."""
    entities = [entity.to_json() for entity in castle.graph.entities.list(limit=100)]
    facts = castle.graph.facts.list(limit=100)
    return entities, [(fact.id, fact.statement, fact.valid_from, fact.evidence, fact.lifecycle.state) for fact in facts]


_SYLLABLES = (
    "ka lo mi ren tu vas po shi nel dor ia quen bri zu fa ther on el an ma jo sa de ar li co ha wen gi ne".split()
)
_FACTS = (
    "{person} lives in {place}.",
    "{person} works on {tool}.",
    "Since the spring, {person} works at {tool} Labs.",
    "Our {tool} depends on {other_tool}.",
)
_MENTIONS = (
    "We talked it over with {person} on the way back, and agreed to wait for the next release.",
    "The build broke again after the upgrade of {tool}, so the change was taken back for now.",
    "Somebody from the office in {place} asked whether the numbers could be ready by the end of the week.",
)
_PLAIN = (
    "Nobody has looked at the logs yet, although the alert has been firing since the morning.",
    "It would be simpler to keep one copy of the settings, and to read it when the service starts.",
    "The tests pass on a laptop, but two of them time out when the machine is busy.",
    "Fix the spelling in the guide, and say what happens when the disk is full.",
    "After lunch we went through the open questions, and closed all but the one about backups.",
    "That leaves the migration, which has to run before the old column can be dropped.",
)
_NEW_NAME_CHANCE = 0.2


def minutes(seed, sentences, with_names=1 / 3):
    """Yield notes of meetings without end. `with_names` is a share of the sentences. One name in five is new."""
    rng = random.Random(seed)
    weights = (with_names / 4, with_names * 3 / 4, 1 - with_names)
    known = {"person": [], "place": [], "tool": []}

    def name(kind):
        if not known[kind] or rng.random() < _NEW_NAME_CHANCE:
            words = ("".join(rng.choices(_SYLLABLES, k=rng.randint(2, 4))) for _ in range(1 + (kind == "person")))
            known[kind].append(" ".join(words).title())
            return known[kind][-1]
        return rng.choice(known[kind])

    class Names(dict):
        def __missing__(self, key):
            return name(key.removeprefix("other_"))

    for number in count(1):
        groups = rng.choices((_FACTS, _MENTIONS, _PLAIN), weights=weights, k=sentences)
        said = [rng.choice(group).format_map(Names()) + rng.choice((" ", " ", " ", "\n\n")) for group in groups]
        yield f"# Meeting {number}\n\n{''.join(said)}\n"
