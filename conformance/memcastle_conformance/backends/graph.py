"""The checks of the optional part `graph`."""

from contextlib import closing

import pytest

from memcastle.model.claims import Assertion, Claim, ClaimChange, ClaimLink, ClaimQuery, NamedEntity
from memcastle.model.drawers import Drawer, DrawerSource, NewDrawer
from memcastle.model.entities import EntityQuery
from memcastle.model.errors import NotFound
from memcastle.model.extraction import Extracted, Extraction, ExtractionTally, FoundName, FoundRelation
from memcastle.model.forgetting import Target
from memcastle.model.ids import new_id
from memcastle.model.jobs import Progress
from memcastle.model.queries import Filter
from memcastle.palace.graph_part import KnowledgeGraph
from memcastle.palace.optional import GRAPH
from memcastle_conformance.backends.clerk import CURRENT, HISTORY, Clerk, Opener, WithClerk, copy_palace

_EXTRACTOR = "suite"


def _read(clerk: Clerk, drawer: Drawer, extraction: Extraction | None) -> ExtractionTally:
    batch = [Extracted(drawer, extraction)]
    return GRAPH.require(clerk.palace, "").extractions.save(_EXTRACTOR, batch, clerk.job.fence, Progress(), typos=True)


def _mention(clerk: Clerk, *names: FoundName | str) -> Drawer:
    """Write a note, and extract these names from it."""
    drawer = clerk.note(new_id())
    _read(clerk, drawer, Extraction([FoundName(name) if isinstance(name, str) else name for name in names]))
    return drawer


def _state(clerk: Clerk, statement: str) -> Drawer:
    """Write a note of three words, and extract them as a fact."""
    drawer = clerk.note(statement)
    subject, predicate, object = statement.split()
    relation = FoundRelation(FoundName(subject), predicate, FoundName(object), 0.8, (0, len(statement)))
    _read(clerk, drawer, Extraction(relations=[relation]))
    return drawer


def _assertion(statement: str, project: str | None = None) -> Assertion:
    subject, predicate, object = statement.split()
    return Assertion(
        new_id(), NamedEntity(subject), predicate, NamedEntity(object), 1.0, 5, None, project, "user", None
    )


def _listed(graph: KnowledgeGraph, where: Filter = CURRENT, *, hidden: bool = False) -> list[tuple[object, ...]]:
    entities = graph.entities.matching(EntityQuery(where, hidden=hidden, by_name=True), 0, 100)
    return [(entity.name, entity.kind, *entity.aliases) for entity in entities]


def _claims(graph: KnowledgeGraph, query: ClaimQuery | None = None) -> dict[str, Claim]:
    claims = graph.claims.matching(query or ClaimQuery(), 100)
    return {f"{claim.subject.name} {claim.predicate} {claim.object.name}": claim for claim in claims}


def _id_of(graph: KnowledgeGraph, key: str) -> str:
    (entity,) = graph.entities.with_key(key)
    return entity.id


class KnowledgeGraphSuite(WithClerk):
    """Its tests are skipped for a backend that does not declare the part."""

    @pytest.fixture
    def graph(self, clerk: Clerk) -> KnowledgeGraph:
        return clerk.part_or_skip(GRAPH)

    def test_a_drawer_is_read_once_unless_its_extractor_failed(self, clerk: Clerk, graph: KnowledgeGraph) -> None:
        clerk.file("file", "one", "two", "three")
        one, two, three = map(clerk.drawer, ("one", "two", "three"))
        first, position = graph.extractions.unread(_EXTRACTOR, CURRENT, 0, 2)
        assert first + graph.extractions.unread(_EXTRACTOR, CURRENT, position, 2)[0] == [one.id, two.id, three.id]

        found = Extraction([FoundName("Ada")], [FoundRelation(FoundName("Ada"), "uses", FoundName("Vim"), 0.5)])
        assert _read(clerk, one, found) == (1, 2, 1)
        assert _read(clerk, one, found) == _read(clerk, two, None) == (0, 0, 0)
        assert graph.extractions.backlog(_EXTRACTOR, CURRENT) == (2, 1)
        assert graph.extractions.unread(_EXTRACTOR, CURRENT, 0, 9)[0] == [two.id, three.id]
        assert graph.extractions.unread(_EXTRACTOR, CURRENT, 0, 9, with_failed=False)[0] == [three.id]
        assert graph.extractions.backlog("another", CURRENT) == (3, 0)
        assert _read(clerk, two, found) == (1, 2, 1)
        assert graph.extractions.unread(_EXTRACTOR, CURRENT, 0, 9)[0] == [three.id]

        assert graph.extractions.clear(CURRENT) == 2
        assert (_listed(graph), _claims(graph)) == ([], {})

    def test_spellings_converge_and_namesakes_stay_apart(self, clerk: Clerk, graph: KnowledgeGraph) -> None:
        _mention(clerk, "SurealDB", "Maria", "Mario", "Paris")
        _mention(clerk, "SurrealDB", "Surreal DB", FoundName("Paris", "place"), FoundName("Paris", "person"), "PARIS")
        _mention(clerk, FoundName("SurrealDB", "tool"))
        assert sorted(_listed(graph)) == [
            ("Maria", "other"),
            ("Mario", "other"),
            ("PARIS", "other"),
            ("Paris", "person"),
            ("Paris", "place"),
            ("SurrealDB", "tool", "SurealDB", "Surreal DB"),
        ]
        (tool,) = graph.entities.matching(EntityQuery(CURRENT, key_part="sureal", kind="tool"), 0, 9)
        assert graph.entities.with_short_id(tool.short_id) == graph.entities.many([tool.id]) == [tool]
        assert tool.mentions == len(graph.entities.mentions(tool.id, CURRENT, 0, 9)) == 3

    def test_an_alias_merges_and_parts_again(self, clerk: Clerk, graph: KnowledgeGraph) -> None:
        drawer = _state(clerk, "Ada uses Vim")
        _mention(clerk, FoundName("Lovelace", "person"))
        lovelace = _id_of(graph, "lovelace")
        graph.entities.add_alias(lovelace, "Ada", _id_of(graph, "ada"))
        graph.entities.add_alias(lovelace, "Countess", None)
        _mention(clerk, "countess", "Ada")
        assert _listed(graph) == [("Lovelace", "person", "Ada", "Countess", "countess"), ("Vim", "other")]
        assert list(_claims(graph, ClaimQuery(subjects=(lovelace,)))) == ["Lovelace uses Vim"]
        assert _claims(graph)["Lovelace uses Vim"].spellings == ("Ada", "Vim")
        assert [entity.name for entity in graph.entities.mentioned_in([drawer.id])[drawer.id]] == ["Vim", "Lovelace"]

        assert graph.entities.remove_alias(lovelace, "ada") and not graph.entities.remove_alias(lovelace, "ada")
        assert list(_claims(graph)) == ["Ada uses Vim"]

    def test_a_hidden_name_stays_hidden_when_it_comes_back(self, clerk: Clerk, graph: KnowledgeGraph) -> None:
        drawer = _state(clerk, "Fix uses Vim")
        graph.entities.set_hidden(_id_of(graph, "fix"), True)
        assert (_listed(graph), _claims(graph)) == ([("Vim", "other")], {})
        clerk.palace.erasure.forget(Target("note", drawer_id=drawer.id))
        assert graph.entities.with_key("fix") == []

        _mention(clerk, FoundName("FIX", "tool"))
        assert (_listed(graph), _listed(graph, hidden=True)) == ([], [("FIX", "tool")])
        graph.entities.set_hidden(_id_of(graph, "fix"), False)
        assert _listed(graph) == [("FIX", "tool")]

    def test_a_claim_closes_with_its_drawer(self, clerk: Clerk, graph: KnowledgeGraph) -> None:
        drawer = _state(clerk, "Ada uses Vim")
        assert _claims(graph)["Ada uses Vim"].valid_to is None
        replacement = clerk.palace.drawers.supersede(drawer.id, "Nothing.", "suite", None).replacement
        claim = _claims(graph)["Ada uses Vim"]
        assert replacement and claim.valid_to and claim.drawer_successor == replacement.id
        assert (_claims(graph, ClaimQuery(is_open=True)), _listed(graph)) == ({}, [])
        assert len(_listed(graph, HISTORY)) == 2

    def test_changes_and_their_drawers_are_stored_all_or_none(self, clerk: Clerk, graph: KnowledgeGraph) -> None:
        new = NewDrawer("wing", "notes", "evidence", DrawerSource("manual"), "suite", project="pots")
        bad_link = ClaimChange(link=ClaimLink(None, "invalidates", new_id(), 9, "user", ends_at=9))
        with_drawer = ClaimChange(_assertion("Ada uses Vim"), drawer=0)
        with pytest.raises(NotFound):
            graph.claims.change([with_drawer, bad_link], [new])
        assert clerk.texts() == [] and _listed(graph) == []

        (id,), (written,) = graph.claims.change([with_drawer], [new])
        link = ClaimLink(None, "supersedes", id, 9, "user", "she changed", 9)
        changes = [with_drawer, ClaimChange(_assertion("Ada uses Emacs", "tiles"), link)]
        ids, _ = graph.claims.change(changes, [new])
        assert graph.claims.change(changes, [new])[0] == ids == [id, _claims(graph)["Ada uses Emacs"].id]
        assert graph.claims.links([id]) == [link._replace(start=ids[1])]
        assert graph.claims.with_short_id(id[-7:]) == [id]
        assert [claim.drawer for claim in _claims(graph, ClaimQuery(project="POTS")).values()] == [written.drawer.id]
        assert _listed(graph, Filter(project="tiles")) == [("Ada", "other"), ("Emacs", "other")]

        graph.claims.erase(ids[1])
        assert graph.claims.links([id]) == [link._replace(reason=None)]
        assert graph.entities.with_key("emacs") == []

    def test_both_ends_of_a_contradiction_are_contradicted(self, graph: KnowledgeGraph) -> None:
        changes = [ClaimChange(_assertion(f"Ada uses {editor}")) for editor in ("Vim", "Emacs", "Nano")]
        (vim, emacs, nano), _ = graph.claims.change(changes, [])
        links = [ClaimLink(vim, "contradicts", emacs, 9, "user"), ClaimLink(nano, "refines", emacs, 9, "user")]
        graph.claims.change([ClaimChange(link=link) for link in links], [])
        assert set(_claims(graph, ClaimQuery(is_contradicted=True))) == {"Ada uses Vim", "Ada uses Emacs"}

    def test_an_assertion_replaces_what_was_extracted_from_its_evidence(
        self, clerk: Clerk, graph: KnowledgeGraph
    ) -> None:
        note = NewDrawer("wing", "notes", "Ada uses Vim", DrawerSource("note"), "suite")
        _, (written,) = graph.claims.change([], [note])
        relation = FoundRelation(FoundName("Ada"), "uses", FoundName("Vim"), 0.8)
        _read(clerk, written.drawer, Extraction(relations=[relation]))
        (extracted,) = graph.claims.matching(ClaimQuery(), 9)

        graph.claims.change([ClaimChange(_assertion("Ada uses Vim"), drawer=0)], [note])
        (claim,) = graph.claims.matching(ClaimQuery(), 9)
        assert (claim.id, claim.asserted_by, claim.extractor) == (extracted.id, "user", None)
        assert (claim.confidence, claim.valid_from) == (1.0, 5)

    def test_forgetting_takes_the_names_that_nothing_else_has(self, clerk: Clerk, graph: KnowledgeGraph) -> None:
        drawer = _state(clerk, "Zed uses Node.js")
        _mention(clerk, "NodeJS")
        graph.entities.add_alias(_id_of(graph, "zed"), "Zeddy", None)
        graph.entities.add_alias(_id_of(graph, "nodejs"), "Node", None)
        clerk.palace.erasure.forget(Target("note", drawer_id=drawer.id))
        assert sorted(name for _, name in graph.entities.spellings()) == ["Node", "NodeJS"]
        assert (_listed(graph), _claims(graph)) == ([("NodeJS", "other", "Node")], {})
        assert clerk.faults() == []

    def test_redaction_reaches_names_claims_and_reasons(self, clerk: Clerk, graph: KnowledgeGraph) -> None:
        clerk.file("file", "Ada uses hunter2")
        relation = FoundRelation(FoundName("Ada"), "uses", FoundName("hunter2"), 0.8)
        _read(clerk, clerk.drawer("Ada uses hunter2"), Extraction(relations=[relation]))
        changes = [ClaimChange(_assertion(statement)) for statement in ("Bob owns hunter2", "Bob uses Vim")]
        (_, kept), _ = graph.claims.change(changes, [])
        graph.claims.change([ClaimChange(link=ClaimLink(None, "invalidates", kept, 9, "user", "see hunter2", 9))], [])

        clerk.palace.upkeep.rewrite(lambda texts: [text.replace("hunter2", "nothing") for text in texts], apply=True)
        assert sorted(name for _, name in graph.entities.spellings()) == ["Bob", "Vim"]
        assert [link.reason for link in graph.claims.links([kept])] == ["see nothing"]
        assert graph.extractions.backlog(_EXTRACTOR, CURRENT).unread == 1

    def test_an_export_carries_what_was_asserted(
        self, clerk: Clerk, graph: KnowledgeGraph, open_backend: Opener
    ) -> None:
        _state(clerk, "Ada located_in Paris")
        drawer = _state(clerk, "Fix uses Vim")
        link = ClaimLink(None, "supersedes", _claims(graph)["Ada located_in Paris"].id, 9, "agent", "she moved", 9)
        (new,), _ = graph.claims.change([ClaimChange(_assertion("Ada located_in Berlin"), link)], [])
        graph.entities.add_alias(_id_of(graph, "ada"), "Lovelace", None)
        graph.entities.set_hidden(_id_of(graph, "fix"), True)
        graph.entities.add_mention(drawer.id, FoundName("Editors", "concept"))

        with closing(Clerk(open_backend())) as copy:
            copied = copy.part_or_skip(GRAPH)
            for _ in range(2):
                copy_palace(clerk.palace, copy.palace)
            assert _claims(copied) == _claims(graph)
            assert copied.claims.links([new]) == graph.claims.links([new])
            _mention(copy, "Fix")
            assert _listed(copied) == [("Ada", "other", "Lovelace"), ("Berlin", "other"), ("Editors", "concept")]
