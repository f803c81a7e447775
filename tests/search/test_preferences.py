"""Preferences for sources: how they are read and merged, and what they do to a ranking."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memcastle.config.load import load_config
from memcastle.model.drawers import Drawer, DrawerSource, Origin
from memcastle.model.preferences import RANKS, Criterion, Preference, Preferences, SourcePreference
from memcastle.model.queries import Filter
from memcastle.search.authority import Authority
from memcastle.search.fusion import Candidate
from support.clients import ok, over_stdio
from support.core_answers import CoreAgent, ids_in
from support.home import fails
from support.hooks import Agent

FILES = """
def identify(self, request):
    return Identity("all", "things", "tests", "things")
def acquire(self, run):
    for id, (text, metadata) in {documents!r}.items():
        yield Raw(id, text, metadata=metadata)
def normalize(self, raw):
    return Document(raw.body, uri=raw.id, metadata=raw.metadata, project="rocket")
"""
RULE = "The Zephyr valve is torqued to {} Nm, or its gasket leaks."
QUESTION = "zephyr valve torqued gasket"


def mine(home, source, **documents):
    """Each document is a text, or a text and its metadata."""
    documents = {id: (each, {}) if isinstance(each, str) else each for id, each in documents.items()}
    home.add_source(FILES.format(documents=documents), name=source)
    home.mine(source)


def configure(home, text):
    home.write({"config.toml": text}, ".config/memcastle")


def prefer(home, text):
    home.write({"preferences.toml": text}, home.palace)


def found(castle, query=QUESTION, **options):
    return [hit.drawer.source.uri for hit in castle.search(query, **options)]


def read(home, palace=None):
    return load_config(None, palace, home.environ).preferences


def drawer_of(source, metadata=None):
    """Only what preferences look at is filled in."""
    origin = Origin("", source, "", "", 0, "", None, metadata or {}, None) if source else None
    blank = Drawer("0" * 32, *[None] * 16)
    return replace(blank, source=DrawerSource("other", origin=origin))


@pytest.fixture
def rivals(home):
    mine(home, "chat", chat=RULE.format(35))
    mine(home, "wiki", wiki=(RULE.format(40), {"review": {"state": "Approved"}}), aside="A valve.")


def test_the_three_places_merge_field_by_field(home):
    configure(
        home,
        """
        [preferences]
        default = "low"
        sources.github = { level = "high", criteria = [{ path = "draft", equals = true, level = "low" }] }
        sources.slack = { level = "low", criteria = [{ path = "channel", equals = "ops", level = "high" }] }
        [palace]
        path = "~/.local/share/memcastle/default"
        preferences.sources.github.level = "normal"
        preferences.sources.slack.level = "normal"
        """,
    )
    prefer(home, '\ufeff[sources.Slack]\r\ncriteria = []\r\n[sources]\r\nmarkdown = " High"\r\n')
    assert read(home) == Preferences(
        "low",
        {
            "github": SourcePreference("normal", (Criterion("draft", "true", "low"),)),
            "slack": SourcePreference("normal", ()),
            "markdown": SourcePreference("high"),
        },
    )
    assert read(home, home.path / "another").of_source("github").level == "high"
    prefer(home, '[preferences]\ndefault = "high"')
    assert read(home).default == "high"


@pytest.mark.parametrize(
    ("metadata", "expected"),
    [
        ({}, Preference("low", "wiki")),
        ({"labels": ["x", "ADR"], "number": 7}, Preference("high", "wiki", "labels=adr")),
        ({"number": 7, "review": "stale"}, Preference("normal", "wiki", "number=7")),
        ({"labels": "adr", "review": {"stale": True}}, Preference("low", "wiki", "review.stale=true")),
    ],
)
def test_the_longest_path_wins_and_then_the_first(metadata, expected):
    criteria = [("labels", "adr", "high"), ("number", "7", "normal"), ("review.stale", "true", "low")]
    preferences = Preferences(None, {"wiki": SourcePreference("low", tuple(Criterion(*each) for each in criteria))})
    assert preferences.of(drawer_of("wiki", metadata)) == expected
    assert preferences.of(drawer_of("chat", metadata)) == Preference("normal")


GOOD_CRITERION = '[[sources.a.criteria]]\npath = "p"\nequals = 1\nlevel = "low"\n'


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("\ndefault = high", ":2: Invalid value"),
        ('\ndefault = "top"', ':2: default: must be "low", "normal" or "high"'),
        ('[sources.A]\nlevle = "low"', ":2: sources.A.levle: is not a known key"),
        ("sources = 1", ":1: sources: must be a table"),
        ('[sources]\na = "low"\nA = "high"', "for the second time"),
        ('[sources.a.criteria]\npath = "p"', ":1: sources.a.criteria: must be a list"),
        (GOOD_CRITERION + GOOD_CRITERION.replace("1", "[1]"), ":7: sources.a.criteria.1.equals: must be one"),
        (GOOD_CRITERION + GOOD_CRITERION.replace('"p"', '"p..q"'), ":6: sources.a.criteria.1.path: must be"),
        (GOOD_CRITERION + "[[sources.a.criteria]]", ":5: sources.a.criteria.1.path: is missing"),
        pytest.param(GOOD_CRITERION * 101, "more than 100 entries", id="too many"),
    ],
)
def test_a_mistake_is_named_with_its_line(home, text, said):
    prefer(home, text)
    with fails("config::invalid", said) as caught:
        read(home)
    assert caught.value.message.startswith(f"{home.palace}/preferences.toml:")


@pytest.mark.slow
def test_doctor_warns_of_an_unknown_source_and_reports_a_mistake(home):
    def findings():
        said = home.castle.doctor()
        return [each for each in said if each.area == "preferences" or each.check == "unknown_key"]

    configure(home, '[preferences.sources]\ngithub = "low"\n[palace.preferences.sources]\nmarkdwon = "high"')
    (warning,) = findings()
    assert warning.status == "warning" and "config.toml:4" in warning.summary and "markdown" in warning.remediation
    prefer(home, "default = 3")
    (error,) = findings()
    assert error.status == "error" and error.summary in home.error("search", "valve")["error"]


def test_a_preference_decides_a_tie_in_every_ranking_and_buries_nothing(home, embeddings, rivals):
    castle = home.castle
    castle.embed()
    for ranking in ("lexical", "static", "semantic", "hybrid"):
        prefer(home, "")
        unset = [hit.to_json() for hit in castle.search(QUESTION, ranking=ranking)]
        assert not any("preference" in hit["signals"] for hit in unset)
        prefer(home, 'sources.wiki = "normal"')
        assert [hit.to_json() for hit in castle.search(QUESTION, ranking=ranking)] == unset
        prefer(home, 'sources = { wiki = "high", chat = "low" }')
        assert found(castle, ranking=ranking) == ["wiki", "chat", "aside"]
        prefer(home, 'sources.wiki = "low"')
        assert found(castle, ranking=ranking) == ["chat", "wiki", "aside"]


def test_every_front_end_obeys_an_edit_without_a_restart(home, rivals):
    agent = Agent(home)
    (wiki, chat) = (home.castle.search(number)[0].drawer.short_id for number in ("40", "35"))
    with over_stdio(home, agent.project, "--tools", "core") as client:
        core = CoreAgent(client)
        for source, order in (("wiki", [wiki, chat]), ("chat", [chat, wiki])):
            configure(home, f'hooks.authors = "everyone"\npreferences.sources.{source} = "high"')
            assert [id[:7] for id in ids_in(core("search", query=QUESTION))[:2]] == order
            environ = home.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
            event = agent.event(
                "prompt", prompt="what torque does the zephyr valve need? the gasket leaks", session_id=f"for {source}"
            )
            _, out, imports = home.run("hook", agent.id, "--recall", stdin=event, env=environ)
            assert sorted(order, key=out.index) == order and "pydantic" not in imports
        configure(home, 'preferences.sources.wiki = "top"')
        assert ids_in(core("search", query=QUESTION))[0][:7] == chat  # The last good config stays in force.


@pytest.mark.slow
def test_a_hit_says_which_setting_gave_its_level(home, rivals, daemon):
    http = daemon().api
    prefer(home, 'sources.wiki.criteria = [{ path = "review.state", equals = "approved", level = "high" }]')
    signals = [hit["signals"]["preference"] for hit in ok(http.get("/search", params={"q": QUESTION}))]
    assert signals[:2] == [
        {"level": "high", "source": "wiki", "criterion": "review.state=approved"},
        {"level": "normal"},
    ]
    assert "high preference: wiki review.state=approved" in home.terminal("search", QUESTION)[1]


def test_a_preferred_hit_is_found_behind_a_crowd_and_pages_stay_whole(home, either_backend):
    mine(home, "wiki", wiki=RULE.format("just 40"))
    mine(home, "chat", **{f"chat{number}": RULE.format(number) for number in range(100, 150)})
    castle = home.castle
    assert "wiki" not in found(castle)
    for text in ('sources.chat = "low"', 'sources.wiki = "high"'):
        configure(home, f"[palace.preferences]\n{text}")
        castle = home.castle
        assert found(castle)[0] == "wiki"
        assert "wiki" not in found(castle, source="chat")
    pages = [castle.search(QUESTION, limit=15)]
    while pages[-1].next_cursor:
        pages.append(castle.search(QUESTION, limit=15, cursor=pages[-1].next_cursor))
    ids = [hit.drawer.id for page in pages for hit in page]
    assert len(ids) == len(set(ids)) == 51


def test_validity_and_a_correction_come_before_any_preference(home, embeddings, rivals):
    castle = home.castle
    old = castle.search("40", ranking="lexical")[0].drawer
    correction = castle.drawers.supersede(old.id, RULE.format(45)).replacement
    castle.embed()
    prefer(home, 'default = "low"\nsources.wiki = "high"')
    assert old.id not in [hit.drawer.id for hit in castle.search(QUESTION)]
    # By meaning, a written drawer has no other advantage, and these three are all but equal.
    hits = castle.search(QUESTION, ranking="semantic", include_historical=True)
    levels = {hit.drawer.id: hit.preference.level for hit in hits}
    assert (hits[0].drawer.id, levels[correction.id], levels[old.id]) == (correction.id, "high", "low")
    then = castle.search(QUESTION, as_of=old.valid_from)[0]
    assert (then.drawer.id, then.preference.level) == (old.id, "high")


LEVELS = st.sampled_from(list(RANKS))


@settings(max_examples=100)
@given(st.lists(st.tuples(st.sampled_from(["a", "b", None]), st.integers(1, 700))), LEVELS, LEVELS, st.booleans())
def test_nothing_passes_a_written_drawer_or_a_clearly_better_one(scored, default, level, by_cosine):
    scored.sort(key=lambda pair: -pair[1])
    before = [
        Candidate(replace(drawer_of(source), id=f"{place:032}"), score / 100, score=score / 100)
        for place, (source, score) in enumerate(scored)
    ]
    authority = Authority(Preferences(default, {"a": SourcePreference(level)}), Filter())
    after = authority.reorder(before, by_cosine=by_cosine)
    for place, candidate in enumerate(after):
        for passed in (other for other in after[place:] if other.drawer.id < candidate.drawer.id):
            assert passed.drawer.source.origin and passed.lexical < 1.18 * candidate.lexical
