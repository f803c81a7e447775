"""Files that the real programs wrote, with the phrases that must and must not be stored."""

import json
import re

import pytest

SOURCES = {
    "claude-code": "claude",
    "codex": "codex",
    "pi": "pi",
    "opencode": "opencode",
    "chatgpt": "chatgpt",
    "slack": "slack",
}


@pytest.mark.parametrize(("folder", "source"), SOURCES.items())
def test_every_phrase_that_was_said_is_found_and_no_noise_is_stored(home, samples, folder, source):
    table = [line.split(" | ") for line in (samples / "README.md").read_text(encoding="utf-8").splitlines()]
    rows = [row for row in table if row[0].startswith(f"| `{folder}/")]
    assert rows
    home.castle.sources.enable(source)
    for number, (file, *_, must, must_not) in enumerate(rows):
        home.environ["MEMCASTLE_PALACE_PATH"] = str(home.path / f"palace-{number}")
        for options in [{}, {"tools": "true"}][: 1 if source in ("chatgpt", "slack") else 2]:
            result = home.mine(source, samples / file.strip("|` "), options)
            assert not [skip for skip in result["skips"] if "malformed" in skip["reason"] or "failed" in skip["reason"]]
            for phrase in re.findall(r"`(.+?)`", must):
                assert any(phrase in hit.drawer.content for hit in home.castle.search(phrase)), (file, phrase)
            exported = json.dumps(home.drawers(), ensure_ascii=False)
            for phrase in re.findall(r"`(.+?)`", must_not):
                assert phrase not in exported, (file, phrase)
