"""The checks of the optional part `diaries`."""

from memcastle.model.drawers import Drawer, DrawerSource, NewDrawer
from memcastle.model.memories import DIARY_ROOM, DiarySummary
from memcastle.palace.optional import DIARIES
from memcastle_conformance.backends.clerk import Clerk, WithClerk


def _write(clerk: Clerk, agent: str | None, wing: str, text: str, room: str = DIARY_ROOM) -> Drawer:
    new = NewDrawer(wing, room, text, DrawerSource("manual", agent=agent), "suite")
    return clerk.palace.drawers.write([new])[0].drawer


class DiariesSuite(WithClerk):
    """Its tests are skipped for a backend that does not declare the part."""

    def test_diaries_go_by_agent_and_wing_and_the_latest_comes_first(self, clerk: Clerk) -> None:
        part = clerk.part_or_skip(DIARIES)
        _write(clerk, "claude", "rocket", "one")
        codex = _write(clerk, "codex", "rocket", "two")
        elsewhere = _write(clerk, "claude", "boat", "three")
        latest = _write(clerk, "claude", "rocket", "four")
        assert part.summaries() == [
            DiarySummary("claude", "rocket", 2, latest.valid_from),
            DiarySummary("claude", "boat", 1, elsewhere.valid_from),
            DiarySummary("codex", "rocket", 1, codex.valid_from),
        ]

    def test_only_an_agents_current_drawers_in_that_room_make_a_diary(self, clerk: Clerk) -> None:
        part = clerk.part_or_skip(DIARIES)
        _write(clerk, None, "rocket", "nobody's")
        _write(clerk, "claude", "rocket", "no entry", room="notes")
        deleted = _write(clerk, "claude", "rocket", "deleted")
        clerk.palace.drawers.supersede(deleted.id, None, "suite", None)
        assert part.summaries() == []
