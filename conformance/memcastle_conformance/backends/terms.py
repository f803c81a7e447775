"""The checks of the optional part `terms`."""

import pytest

from memcastle.model.queries import Filter, Match, Phrase
from memcastle.palace.optional import TERMS, Terms
from memcastle_conformance.backends.clerk import CURRENT, Clerk, WithClerk


class TermsSuite(WithClerk):
    """Its tests are skipped for a backend that does not declare the part."""

    @pytest.fixture
    def terms(self, clerk: Clerk) -> Terms:
        return clerk.part_or_skip(TERMS)

    def test_letters_are_folded_in_texts_and_in_phrases(self, clerk: Clerk, terms: Terms) -> None:
        clerk.file("one", "Łódź Straße ёлка", "Lodz STRASSE елка", "other")
        for word in ("lodz", "ŁÓDŹ", "straße", "ЕЛКА", "ёлка"):
            assert clerk.found(word) == ["Lodz STRASSE елка", "Łódź Straße ёлка"]

    def test_a_name_is_found_whole_and_by_its_parts(self, clerk: Clerk, terms: Terms) -> None:
        clerk.file("one", "call resetKilnTimer now", "other")
        for words in ("resetkilntimer", "kiln", "kiln timers", "resetkilntimer now"):
            assert clerk.found(words) == ["call resetKilnTimer now"]

    def test_present_keeps_the_phrases_that_some_drawer_has(self, clerk: Clerk, terms: Terms) -> None:
        clerk.file("one", "glazed pots")
        asked = [Phrase("gaze"), Phrase("glaze"), Phrase("po", prefix=True), Phrase("pots glazed")]
        assert terms.present(asked) == asked[1:3]
        assert terms.present([]) == []

    def test_a_verbatim_text_is_found_behind_better_matches(self, clerk: Clerk, terms: Terms) -> None:
        wanted = "after many other words, 100% Tested_Pots"
        clerk.file("one", *(f"test pot {number}" for number in range(30)), wanted)
        match = Match((), (Phrase("tested pots"),))

        def found(*texts: str, where: Filter = CURRENT) -> list[str]:
            return [drawer.content for drawer in terms.search_verbatim(match, [1.0], texts, where, 2)]

        assert found("tested_pots") == found("100%", "POTS") == [wanted]
        assert found("test_pot") == found("t%t") == found("tested_pots", where=Filter(wing="other")) == []
