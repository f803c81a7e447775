"""Show what is ready to work: doctor's findings, sources, miners and providers. Each function here blocks."""

from collections.abc import Callable
from typing import NamedTuple

from rich.console import Group, RenderableType
from rich.text import Text

from memcastle.automation.miners import Miner
from memcastle.catalog.entries import SourceInfo
from memcastle.model.errors import MemcastleError
from memcastle.model.status import ProfileStatus
from memcastle.model.text import count
from memcastle.services.castle import Castle
from memcastle.tui.text import (
    ACCENT,
    BAD,
    GOOD,
    WARNING,
    error_text,
    facts_table,
    findings_table,
    one_line,
    plain,
    spread,
)
from memcastle.tui.widgets.picker import BLANK_ROW, Row, label_row
from memcastle.wording.automation import miner_facts
from memcastle.wording.common import Fact, abbreviate_home
from memcastle.wording.sources import sign_in_text

_STATE_STYLES = {"enabled": GOOD, "ready": GOOD, "unavailable": WARNING}


class Item(NamedTuple):
    """The value of a row."""

    details: RenderableType
    subject: SourceInfo | Miner | None = None
    """What the keys act on."""


def readiness_rows(castle: Castle) -> list[Row]:
    """Return the rows of each section. One that cannot be read says why, and keeps no other from being shown."""
    sections: dict[str, Callable[[Castle], list[Row]]] = {
        "Health": _doctor_rows,
        "Miners": _miner_rows,
        "Sources": _source_rows,
        "Providers": _provider_rows,
    }
    rows = []
    for title, read in sections.items():
        rows.append(label_row(Text(title, f"bold {ACCENT}")))
        try:
            rows += read(castle)
        except MemcastleError as error:
            rows.append(label_row(error_text(error)))
        rows.append(BLANK_ROW)
    return rows[:-1]


def _doctor_rows(castle: Castle) -> list[Row]:
    findings = castle.doctor()
    errors = [finding for finding in findings if finding.status == "error"]
    warnings = [finding for finding in findings if finding.status == "warning"]
    others = [finding for finding in findings if finding.status not in ("error", "warning")]
    if errors:
        state = Text(count(len(errors), "error"), BAD)
    elif warnings:
        state = Text(count(len(warnings), "warning"), WARNING)
    else:
        state = Text("all is well", GOOD)
    return [_row("health", "doctor", state, findings_table(errors + warnings + others))]


def _miner_rows(castle: Castle) -> list[Row]:
    rows = []
    for miner in castle.miners.list():
        has_failed = miner.state == "ready" and miner.last_error
        state = Text("last run failed", BAD) if has_failed else _state_text(miner.state)
        rows.append(_row("miner", miner.name, state, facts_table(miner_facts(miner)), miner))
    return rows or [label_row(Text("None. `memcastle mine PATH --watch` saves one.", "dim"))]


def _source_rows(castle: Castle) -> list[Row]:
    rows = []
    for source in sorted(castle.sources.list(), key=lambda source: source.state != "enabled"):
        state = _state_text(source.state)
        if source.auth:
            state = Text.assemble(("signed in · " if source.auth[0].signed_in else "not signed in · ", "dim"), state)
        details = Group(plain(source.description + "\n"), facts_table(_source_facts(source)))
        rows.append(_row("source", source.name, state, details, source))
    return rows


def _source_facts(source: SourceInfo) -> list[Fact]:
    options = ", ".join(option["name"] for option in source.options)
    return [
        ("Version", f"{source.version}, {source.origin}" + (", withdrawn" if source.yanked else "")),
        ("Cannot run", source.unavailable_reason),
        *(("Sign-in", sign_in_text(sign_in)) for sign_in in source.auth),
        ("Place", source.locator),
        ("Options", options),
        ("It may", "\n".join(f"• {line}" for line in source.allowed) or "nothing"),
        *(("Warning", warning) for warning in source.warnings),
    ]


def _provider_rows(castle: Castle) -> list[Row]:
    """Return the providers as they are configured. None is called."""
    rows = list(map(_profile_row, castle.status().embedding_profiles))
    extraction = castle.config.settings.extraction
    facts = [("Provider", extraction.provider), ("Model", extraction.model)]
    return [*rows, _row("provider", "extraction", Text(extraction.provider, "dim"), facts_table(facts))]


def _profile_row(profile: ProfileStatus) -> Row:
    facts = [
        ("Provider", profile.provider),
        ("Model", abbreviate_home(profile.model or "")),
        ("Embedded", count(profile.drawers, "drawer")),
        ("To try it", f"memcastle embed test --profile {profile.name}" if profile.provider != "none" else None),
    ]
    name = "embeddings" if profile.is_default else f"embeddings: {profile.name}"
    return _row("provider", name, one_line(profile.provider, "dim"), facts_table(facts))


def _state_text(state: str) -> Text:
    return Text(state, _STATE_STYLES.get(state, "dim"))


def _row(
    section: str, name: str, state: Text, details: RenderableType, subject: SourceInfo | Miner | None = None
) -> Row:
    heading = Text.assemble(one_line(name, "bold"), "  ", state, "\n")
    item = Item(Group(heading, details), subject)
    return Row(lambda width: [spread(one_line(name), state, width)], item, key=(section, name))
