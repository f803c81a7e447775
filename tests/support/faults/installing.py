"""Scenarios that change files beside the palace: the config, sources, plugins, and the settings of agents."""

import json

from memcastle.services.integrations.receipts import RECEIPT_FILE
from support.faults.scenario import Scenario
from support.integrations import snapshot
from support.leaks import files_with
from support.plugins import READS_AND_SEES, install_agreed, install_files, integration_files, publish_plugin
from support.registry import Publisher, agree

_HOOK = {"hooks": [{"type": "command", "command": "say done"}]}
_USERS_SETTINGS = {
    ".claude.json": json.dumps({"numStartups": 7, "mcpServers": {"other": {"command": "other"}}}, indent=2),
    ".claude/settings.json": json.dumps({"theme": "dark", "hooks": {"Stop": [_HOOK]}}),
    ".codex/config.toml": '# Mine.\nmodel = "large"\n',
    ".gemini/settings.json": '{\n\t// Mine.\n\t"theme": "dark"\n}\n',
}
_AGENTS = ("claude-code", "codex", "gemini")


def _users_files(home):
    """Folders are left out, since a command that cannot delete an empty one goes on."""
    return {path: found for path, found in snapshot(home).items() if found != "a folder"}


class ConfigEdit(Scenario):
    title = "Config edit"

    def prepare(self):
        self.home.write({"config.toml": "# Mine.\n[mining]\nchunk_chars = 900 # Short.\n"}, ".config/memcastle")
        return "miner", "set", "notes", "--source", "directory", "--locator", self.home.write({})

    def outcome(self, castle):
        return castle.config.file.read_text()


class SourceUpdate(Scenario):
    title = "Update of an installed source"

    def prepare(self):
        publisher = Publisher(self.home)
        publisher.publish("1.0.0")
        castle = self.home.castle
        castle.registries.add(str(publisher.site), keys=[publisher.key])
        castle.packages.install("demo", consent=agree, enable=True)
        publisher.publish("2.0.0", methods='def acquire(self, run):\n    yield Raw("a", "1")\n    yield Raw("b", "2")')
        return "source", "install", "demo", "--yes"

    def outcome(self, castle):
        info = castle.sources.show("demo")
        return info.version, info.state, castle.mine("demo", dry_run=True).result["documents"]


class PluginInstall(Scenario):
    title = "`plugin install`, of two sources and an integration"

    def prepare(self):
        self.publisher = Publisher(self.home)
        publish_plugin(self.publisher)
        self.home.castle.registries.add(str(self.publisher.site), keys=[self.publisher.key])
        return "plugin", "install", "acme", "--yes"

    def outcome(self, castle):
        names = castle.sources.names()
        return {
            "plugins": [plugin.to_json() for plugin in castle.plugins.list()],
            "sources": {name: castle.sources.show(name).state for name in ("notes", "tickets") if name in names},
            "integrations": [info.to_json() for info in castle.integrations.list(with_plugins=True)],
            "agents' files": _users_files(self.home),
        }


class PluginUpdate(PluginInstall):
    """To a version with a wider permission and another program, while the agent has the one before."""

    title = "`plugin update`"

    def prepare(self):
        super().prepare()
        install_agreed(self.home, "acme")
        self.home.castle.integrations.install("acme-claude")
        integrations = {"acme-claude": integration_files(greeting="Howdy")}
        publish_plugin(self.publisher, "2.0.0", "acme", {"notes": READS_AND_SEES, "tickets": ""}, integrations)
        return "plugin", "update", "acme", "--yes"

    def check_files(self, has_succeeded):
        agents_files = b"".join(self.home.files(".local/share/memcastle/agents").values())
        assert b"Howdy" not in agents_files, "the agent has the new program before its integration is updated"


class PluginUninstall(PluginInstall):
    """One of whose sources has a credential."""

    title = "`plugin uninstall`"
    done_already = "plugin::not_found"

    SECRET = "zqsecretjxkw"

    def prepare(self):
        needs_token = '[permissions.http]\nbase_url = "https://api.example.com"\nauth = "bearer"\n'
        install_files(self.home, sources={"tickets": needs_token})
        self.home.castle.auth.with_token("tickets", self.SECRET)
        return "plugin", "uninstall", "acme", "--yes"

    def check_files(self, has_succeeded):
        if has_succeeded:
            assert files_with(self.home, self.SECRET) == [], "the credential is left"


class IntegrationInstall(Scenario):
    """The agents have settings of the user's, in JSON and in TOML, and two of them share their skills."""

    title = "`integration install`, for three agents"

    def prepare(self):
        self.home.write(_USERS_SETTINGS, ".")
        self.untouched = _users_files(self.home)
        return "integration", "install", *_AGENTS, "--recall"

    def outcome(self, castle):
        own_files = self.home.files(".local/share/memcastle/agents")
        return {
            "files": _users_files(self.home),
            # A receipt lists the folders that its own run has made. `check_files` tests it by what it is for.
            "own files": {path: None if path.name == RECEIPT_FILE else data for path, data in own_files.items()},
            "states": [info.state for info in castle.integrations.list()],
        }

    def check_meanwhile(self, outcome):
        """No settings file is half written or gone."""
        for name in _USERS_SETTINGS:
            assert outcome["files"][name] in (self.before["files"][name], self.after["files"][name]), f"{name} is torn"

    def check_files(self, has_succeeded):
        """From any state, a removal leads back to the user's own files."""
        with self.trying_out() as castle:
            for agent in _AGENTS:
                castle.integrations.remove(agent)
            assert _users_files(self.home) == self.untouched, "a removal does not restore the user's files"


class IntegrationRemoval(IntegrationInstall):
    title = "`integration remove`, for three agents"

    def prepare(self):
        super().prepare()
        for agent in _AGENTS:
            self.home.castle.integrations.install(agent, recall=True)
        return "integration", "remove", *_AGENTS
