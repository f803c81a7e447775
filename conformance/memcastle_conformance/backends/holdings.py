"""The checks of the optional part `holdings`."""

from dataclasses import replace

from memcastle.palace.optional import HOLDINGS
from memcastle_conformance.backends.clerk import FILER, Clerk, WithClerk

_STRANGER = replace(FILER, source_id="another identity")


class HoldingsSuite(WithClerk):
    """Its tests are skipped for a backend that does not declare the part."""

    def test_holdings_by_id_are_those_of_the_whole_collection(self, clerk: Clerk) -> None:
        part = clerk.part_or_skip(HOLDINGS)
        clerk.commit(clerk.document("a", "one", "two"), clerk.document("b", "three"), clerk.document("gone", "four"))
        clerk.commit(removed=["gone"])
        whole = {holding.id: holding for holding in clerk.palace.documents.holdings(FILER)}
        assert part.with_ids(FILER, ["a", "gone", "unknown"]) == [whole["a"]]
        assert part.with_ids(FILER, []) == []
        assert part.with_ids(replace(FILER, collection="another"), ["a"]) == []

    def test_a_filer_gets_what_it_owns_and_what_lies_under_its_addresses(self, clerk: Clerk) -> None:
        part = clerk.part_or_skip(HOLDINGS)
        deep = "deep/" * 100
        clerk.commit(*(clerk.document(id, id) for id in ("docs", "docs/a", "src/b", f"{deep}c")))

        def under(*addresses: str) -> set[str]:
            return {holding.id for holding in part.owned_or_under(_STRANGER, addresses)}

        assert sorted(part.owned_or_under(FILER, [])) == sorted(clerk.palace.documents.holdings(FILER))
        assert under("/files/docs") >= {"docs", "docs/a"}
        assert under("/files/src/", f"/files/{deep}") >= {"src/b", f"{deep}c"}
        assert part.owned_or_under(replace(FILER, collection="another"), ["/files"]) == []
