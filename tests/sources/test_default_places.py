"""A mine of an agent's default places stays one entry of `memcastle sources` when further places appear."""

import pytest

PLACES = {
    "cline": [
        ".config/Code/User/globalStorage/saoudrizwan.claude-dev/tasks",
        ".config/VSCodium/User/globalStorage/rooveterinaryinc.roo-cline/tasks",
        ".cline/data/sessions",
    ],
    "copilot": [
        ".config/Code/User/workspaceStorage/one/chatSessions",
        "Library/Application Support/Code/User/globalStorage/emptyWindowChatSessions",
        ".copilot/session-state",
    ],
    "cursor": [".cursor/projects/one/agent-transcripts", ".config/Cursor/User/workspaceStorage/one"],
}


@pytest.mark.parametrize("source", PLACES)
def test_a_new_editor_or_store_makes_no_second_entry(home, source):
    home.castle.sources.enable(source)
    for place in PLACES[source]:
        home.write({"workspace.json": "{}"}, under=place)
        home.mine(source)
    assert [mined.locator for mined in home.castle.sources.mined()] == [str(home.path)]
