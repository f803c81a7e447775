"""An integration in a plugin: `memcastle-integration.toml`, with the skills and programs that it adds to one agent."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from memcastle_registry.fields import Line, SourceName, VersionText, matching
from memcastle_registry.index import check_unique
from memcastle_registry.models import Strict
from memcastle_registry.plugins.files import digests_of, files_under, has_file_as_folder
from memcastle_registry.plugins.manifest import FORMAT, INTEGRATION_FILE, PlainPath, invalid_manifest, parse_toml

INTEGRATION_BYTES = 32 << 20

AgentId = Literal["claude-code", "codex", "gemini", "cursor", "opencode", "pi"]
Moment = Literal["start", "prompt", "turn_end", "compaction", "end"]

AGENTS_WITHOUT_HOOKS = ("opencode", "pi")
"""These run no commands at their events. They load JavaScript, which an integration adds under `[files]`."""


def _not_reserved(name: str) -> str:
    """Refuse a name, or a path with a part, that memcastle's own integration uses or may come to use."""
    if any(part.startswith("memcastle") for part in name.lower().split("/")):
        raise ValueError("must not start with `memcastle`, which is kept for memcastle's own integration")
    return name


Name = Annotated[SourceName, AfterValidator(_not_reserved)]
Command = Annotated[list[Annotated[str, matching(r".{1,500}", "1 to 500 characters")]], Field(min_length=1)]


class IntegrationAbout(Strict):
    """`[integration]`: the integration's id and version, and the agent that it is for."""

    id: SourceName
    version: VersionText
    description: Line
    agent: AgentId


class IntegrationManifest(Strict):
    """An integration's whole manifest, validated. Its skills are the folders in `skills/`."""

    format: int = Field(default=FORMAT, ge=1)
    integration: IntegrationAbout
    servers: dict[Name, Command] = {}
    """The command of each MCP server, by its name."""
    hooks: dict[Moment, Command] = {}
    files: dict[Annotated[PlainPath, AfterValidator(_not_reserved)], PlainPath] = {}
    """For each path in the agent's folder, the file of the integration that is copied there."""

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        agent = self.integration.agent
        if self.hooks and agent in AGENTS_WITHOUT_HOOKS:
            raise ValueError(f"{agent} runs no commands as hooks: add a script for it under [files]")
        check_unique([path.lower() for path in self.files])
        if has_file_as_folder(self.files):
            raise ValueError("[files] names one path as both a file and a folder")
        return self


@dataclass(frozen=True, slots=True)
class Integration:
    """An integration's files, by relative path, with its parsed manifest."""

    manifest: IntegrationManifest
    files: Mapping[str, bytes]

    @classmethod
    def of(cls, files: Mapping[str, bytes], where: object) -> Self:
        """Return the integration that these files make, or raise. `where` names it in errors."""
        if INTEGRATION_FILE not in files:
            raise invalid_manifest(f"{where} has no {INTEGRATION_FILE}")
        manifest = parse_toml(IntegrationManifest, files[INTEGRATION_FILE], f"{where}/{INTEGRATION_FILE}")
        integration = cls(manifest, files)
        if sum(map(len, files.values())) > INTEGRATION_BYTES:
            raise invalid_manifest(f"{where} is larger than {INTEGRATION_BYTES >> 20} MiB")
        for path in [*manifest.files.values(), *(f"skills/{skill}/SKILL.md" for skill in integration.skills)]:
            if path not in files:
                raise invalid_manifest(f"{where} has no {path}")
        for skill in integration.skills:
            try:
                _not_reserved(skill)
            except ValueError as error:
                raise invalid_manifest(f"{where}: the skill {skill} {error}") from None
        if not (manifest.servers or manifest.hooks or manifest.files or integration.skills):
            raise invalid_manifest(f"{where} adds nothing: it has no server, hook, file or skill")
        return integration

    @property
    def name(self) -> str:
        return self.manifest.integration.id

    @property
    def version(self) -> str:
        return self.manifest.integration.version

    @property
    def skill_files(self) -> dict[str, bytes]:
        """The files of its skills, by their paths below `skills/`."""
        in_skills = files_under(self.files, "skills")
        return {path: data for path, data in in_skills.items() if "/" in path}

    @property
    def program_files(self) -> dict[str, bytes]:
        """The files that its commands find under `{files}`, which are all but its manifest and its skills."""
        others = self.files.keys() - {INTEGRATION_FILE}
        return {path: self.files[path] for path in sorted(others) if not path.startswith("skills/")}

    @property
    def skills(self) -> list[str]:
        """The names of its skills, sorted."""
        return sorted({path.partition("/")[0] for path in self.skill_files})

    def consent_digest(self, plugin: str, plugin_version: str) -> str:
        """Return the digest with which a user agrees to it.

        An integration is not sandboxed, so this covers every byte of it, and is another in each version of its plugin.
        """
        whole = {"plugin": plugin, "version": plugin_version, "files": digests_of(self.files)}
        return hashlib.sha256(json.dumps(whole, separators=(",", ":")).encode()).hexdigest()
