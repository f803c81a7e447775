"""The checks of the optional part `redaction_history`."""

import pytest

from memcastle.model import redaction
from memcastle.palace.optional import REDACTION_HISTORY, RedactionHistory
from memcastle_conformance.backends.clerk import Clerk, WithClerk


class RedactionHistorySuite(WithClerk):
    """Its tests are skipped for a backend that does not declare the part."""

    @pytest.fixture
    def history(self, clerk: Clerk) -> RedactionHistory:
        """Return the part, of an empty palace."""
        return clerk.part_or_skip(REDACTION_HISTORY)

    def test_a_new_palace_is_under_todays_rules_until_it_is_told_otherwise(self, history: RedactionHistory) -> None:
        assert history.rules_version() == redaction.VERSION
        history.set_rules_version(1)
        assert history.rules_version() == 1

    def test_a_palace_holds_redactable_text_once_it_is_mined(self, clerk: Clerk, history: RedactionHistory) -> None:
        assert not history.holds_redactable_text()
        clerk.commit(clerk.document("a", "text"))
        assert history.holds_redactable_text()
