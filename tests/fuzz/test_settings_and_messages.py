"""Whatever a settings file, a plugin, an agent or a provider gives us, we answer or refuse with a code."""

import io
import json
from pathlib import Path

import pytest

from memcastle import Castle
from memcastle.config.load import load_config
from memcastle.graph.providers.cleaning import clean
from memcastle.graph.providers.remote import open_provider
from memcastle.services.integrations.additions import Entry, SettingsFile
from memcastle.services.integrations.entries import with_entries, without_entries
from memcastle.services.integrations.receipts import SettingsRecord
from memcastle_registry.index import parse_json
from memcastle_registry.plugins.catalogue import Catalogue
from memcastle_registry.plugins.integration import Integration
from memcastle_registry.plugins.plugin import PLUGIN_MANIFEST, Plugin, unpack_plugin
from support import extraction
from support.hooks import Agent
from support.mutation import assert_answers_and_refuses, mutants, stuttered
from support.plugins import integration_files, packaged, plugin_files, publish_plugin

pytestmark = pytest.mark.slow

SERVER = Entry("the server", ("servers", "memcastle"), {"command": "/bin/ours"}, "/bin/ours")
HOOK = Entry("the hook", ("hooks", "Stop"), {"hooks": [{"command": "/bin/ours hook"}]}, "/bin/ours", in_list=True)
JSON_SETTINGS = b'{"servers": {"theirs": {"args": ["a"]}}, "hooks": {"Stop": [{"hooks": [{"command": "x"}]}]}, "n": 1}'
SETTINGS = {
    "json": [JSON_SETTINGS],
    "jsonc": [JSON_SETTINGS, b'// Mine.\n{\n  "servers": { /* none */ },\n  "hooks": {"Stop": [1,],}, // Why.\n}\n'],
    "toml": [
        b'# Mine.\nmodel = "a"\nnote = """\n[servers.x]\n"""\n\n[servers.theirs]\nargs = [\n  "a",\n]\n[[more]]\nn = 1',
        b"servers = { theirs = 1 }\nwait = 2\n",
        b"servers.theirs.command = 'a' # Why.\n",
    ],
}


@pytest.mark.parametrize("syntax", SETTINGS)
def test_an_agents_settings_come_back_byte_for_byte(syntax):
    path = Path("settings")
    if syntax == "toml":
        wanted = SettingsFile(path, syntax, [SERVER], defaults={"wait": 5})
    else:
        wanted = SettingsFile(path, syntax, [SERVER, HOOK])

    def install_and_remove(data):
        installed = with_entries(wanted, data, SettingsRecord(syntax=syntax))
        record = SettingsRecord.model_validate_json(installed.record.model_dump_json())
        assert without_entries(path, installed.content, record, was_created=False).content == data

    seeds = SETTINGS[syntax]
    assert_answers_and_refuses(install_and_remove, [*mutants(seeds, 100), *mutants(seeds, 30, stuttered)])


def test_an_integrations_receipt(home):
    integrations = home.castle.integrations
    receipt = Path(integrations.install("codex").directory) / ".memcastle-install.json"

    def read(data):
        receipt.write_bytes(data)
        integrations.show("codex")
        integrations.remove("codex", dry_run=True)
        integrations.update("codex", dry_run=True)

    assert_answers_and_refuses(read, mutants([receipt.read_bytes()], 40))


def test_plugin_manifests(home):
    needs = '[[dependencies]]\nid = "base"\nversion = ">=1.0"\n'
    files = unpack_plugin(packaged(home, plugin_files(rest=needs)).read_bytes(), "archive").files
    manifests = [files[PLUGIN_MANIFEST], *mutants([files[PLUGIN_MANIFEST]], 150)]
    assert_answers_and_refuses(lambda data: Plugin.of(files | {PLUGIN_MANIFEST: data}, "archive"), manifests)


def test_integration_manifests():
    name = "memcastle-integration.toml"
    files = {path: text.encode() for path, text in integration_files().items()}
    manifests = [files[name], *mutants([files[name]], 150), *mutants([files[name]], 50, stuttered)]
    assert_answers_and_refuses(lambda data: Integration.of(files | {name: data}, "folder"), manifests)


def test_plugin_catalogues(publisher):
    publish_plugin(publisher)
    (path,) = publisher.site.glob("*plugins*.json")

    def parse(data):
        for listing in parse_json(Catalogue, data, "catalogue").plugins:
            for release in listing.versions:
                listing.modules_of(release.version)

    assert_answers_and_refuses(parse, mutants([path.read_bytes()], 300))


PREFERENCES = b"""
[hooks]
authors = "own"
[preferences]
default = "normal"
[preferences.sources]
slack = "low"
[preferences.sources.github]
level = "high"
[[preferences.sources.github.criteria]]
path = "labels"
equals = "decision"
level = "high"
[palace]
path = "~/palace"
[palace.preferences]
default = "low"
"""


def test_preferences(home):
    def read(data):
        path = home.write({"config.toml": data}) / "config.toml"
        assert load_config(path, None, home.environ).preferences.highest

    assert_answers_and_refuses(read, mutants([PREFERENCES], 200))


@pytest.mark.parametrize("agent_id", ["claude-code", "cursor"])
def test_hook_events(home, agent_id):
    agent = Agent(home, agent_id)
    home.castle.memories.remember("The pump leaks at its gasket.", project="rocket")
    events = [agent.event("start", source="startup"), agent.event("prompt", prompt="Why does the pump leak?")]
    replies = []
    for event in [*events, *mutants(events, 8)]:
        status, out, err = home.run("hook", agent_id, "--recall", stdin=event)
        assert status == 0 and "internal" not in err, event
        replies += [json.loads(out)] if out else []
    assert replies


def test_checkpoints(home):
    castle = home.castle
    fact = {"op": "add", "subject": "Ada", "predicate": "located_in", "object": "Berlin", "valid_from": "2026-03"}
    item = {"destination": "project", "content": "Ada moved.", "tags": ["a"], "source": {"uri": "x:y", "agent": "pi"}}
    (id,) = castle.checkpoint({"items": [item | {"fact": fact}]}).result["facts"]
    items = [
        item | {"wing": "w", "project": "rocket"},
        item | {"name": "n"},
        item | {"fact": fact | {"confidence": 0.5, "valid_to": "2027", "subject_kind": "person"}},
        item | {"fact": {"op": "supersede", "relationship_id": id, "to": "Paris", "reason": "She moved."}},
        item | {"fact": {"op": "invalidate", "relationship_id": id, "valid_to": "2026-04"}},
    ]
    payloads = [json.dumps({"items": [item]}).encode() for item in items]
    texts = (data.decode(errors="surrogateescape") for data in mutants(payloads, 150))
    assert_answers_and_refuses(castle.checkpoint, texts)
    json.dumps(list(castle.export(include_historical=True)), allow_nan=False)
    assert {finding["status"] for finding in castle.audit().result["findings"]} == {"ok"}


def test_an_extractors_replies(home, serve):
    chat = extraction.Chat(home, serve)
    config = home.castle.config
    entities = [{"name": "Ada", "kind": "person"}, {"name": "Berlin", "kind": "place"}]
    relations = [{"subject": "Ada", "predicate": "located_in", "object": "Berlin", "confidence": 0.7}]
    answer = json.dumps({"entities": entities, "relations": relations}).encode()
    answers = [*mutants([answer], 40), *mutants([b"<think>{}</think>```json\n%s\n```" % answer], 20, stuttered)]
    replies = [extraction.message(data.decode(errors="replace")) for data in answers]
    replies += [(200, body) for body in mutants([json.dumps(replies[0][1]).encode()], 20)]
    provider = open_provider(config, sleep=lambda seconds: None)

    def ask(reply):
        chat.answer = lambda text, request: reply
        (value,) = provider.ask(["Ada lives in Berlin."], None)
        repr(clean(value, "Ada lives in Berlin.", config.settings.extraction)).encode()

    assert_answers_and_refuses(ask, replies)
    provider.close()


def test_exports_with_memories_and_a_graph(home):
    castle = home.castle
    home.mine(home.write({"a.md": "Ada lives in Berlin.", "b.md": "Forget this."}))
    castle.forgetting.forget(str(home.path / "project/b.md"))
    castle.memories.remember("Use `make test` for the pump.", type="preference", project="project", name="pump")
    castle.graph.facts.add("Ada", "works_on", "Rocket")
    castle.extract()
    castle.graph.entities.add_alias("Ada", "Ada L")
    export = "".join(json.dumps(record) + "\n" for record in castle.export(include_historical=True)).encode()

    def import_and_read(data):
        with Castle(home.path / str(hash(data)), environ=home.environ) as empty:
            empty.import_(io.BytesIO(data))
            json.dumps(list(empty.export(include_historical=True)), allow_nan=False)
            for group in (empty.memories, empty.graph.entities, empty.graph.facts):
                json.dumps([listed.to_json() for listed in group.list()], allow_nan=False)
            empty.threads.timeline()
            empty.search("Ada pump", expand=True)
            empty.digest("project")

    assert_answers_and_refuses(import_and_read, mutants([export], 20))
