"""The built-in extractor's rules, each with what it finds beside what it must leave."""

import dataclasses
import random

import pytest

from memcastle.graph.builtin import extract
from memcastle.model import limits
from memcastle.model.drawers import Drawer, DrawerSource, Origin
from memcastle.model.extraction import KINDS, PREDICATES, FoundName

COMMENT = {"kind": "comment", "repo": "acme/rocket", "author": "ada-l", "number": 7}


def drawer(text, source=None, kind="note", uri=None, metadata=None, chunk=0, project=None):
    origin = Origin("id", source, "all", "one", chunk, "1", None, metadata or {}, None) if source else None
    fields = {field.name: None for field in dataclasses.fields(Drawer) if field.init}
    fields |= {"id": "0" * 32, "content": text, "project": project, "source": DrawerSource(kind, uri, None, origin)}
    return Drawer(**fields)


def names(text, **where):
    return {found.name for found in extract(drawer(text, **where)).names}


def facts(text, **where):
    relations = extract(drawer(text, **where)).relations
    return "; ".join(f"{fact.subject.name} {fact.predicate} {fact.object.name}" for fact in relations)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("We met Ada Lovelace in Łódź, with José.", {"Ada Lovelace", "Łódź", "José"}),
        ("Thanks Ada! See you on Monday in March.", {"Ada"}),
        ("It was Ada's idea, said Dr. Okafor.", {"Ada", "Okafor"}),
        ("She read Ludwig van Beethoven at the University of Oslo.", {"Ludwig van Beethoven", "University of Oslo"}),
        ("We saw the Grand Canyon with Jean-Paul O'Brien.", {"Grand Canyon", "Jean-Paul O'Brien"}),
        ("SurrealDB is fast, even from Node.js or C++.", {"SurrealDB", "Node.js", "C++"}),
        ("Ask about it in [[Valhalla]] when Ada and I are back.", {"Valhalla", "Ada"}),
        ("Okon Zuberi wrote it, and we thank Okon for that.", {"Okon Zuberi"}),
        ('I read the book "Little Women" on macOS, and then "Big Deal".', {"Little Women", "macOS"}),
        ("We ran Apache Kafka in New Haven, as [Ada Lovelace](x) did.", {"Apache Kafka", "New Haven", "Ada Lovelace"}),
        ("## Notes from the call with Ada", {"Ada"}),
    ],
)
def test_names_are_found_whole(text, expected):
    assert names(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "Fix the pump. Everyone lives in fear. Zap it.",
        "Open the Settings page and press Save, then see Getting Started.",
        "This must NEVER happen, so tell ZORG.",
        "It calls ParseLine, then Zorg.run and Zorg(1) in src/Zorg or at https://x.example/Zorg.",
        "Call `the Zorg` first.\n```\nask the Zorg now\n```\n~~~py\nask the Zorg now",
        "Like so:\n\n    ask the Zorg now\n<!-- ask the Zorg now -->",
        '{"text": "ask the Zorg now"}\n  at Zorg (zorg.js:3)\nlet x = new Zorg',
        "# Working with Gizmos\nLife with Gizmos and Gadgets",
        "Wir haben den Schlüssel und die Pumpe im Keller.",
        "The key is [redacted:token] in [binary data].",
        "Turn the Flange until the flange is tight.",
        "See the [Zorg Report](x) for Fewer Mallocs, or try Ubuntu Python and Zorg Blip Blop here.",
        "It takes the Hamming distance, or Levenshtein distance, in a Quadtree.",
        "It reads Latvian, Maltese and Urdu.",
        "Linux: I think so\nWarning: I do not",
        "Mail ada@acme.example about @types/node, @src/main.py and @property, or #12.",
    ],
)
def test_a_capital_alone_makes_no_name(text):
    assert not names(text)


def test_tools_in_a_transcript_give_nothing():
    text = (
        "### user · 2026-03-01T09:01:00Z\nPlease ask Ada.\n[tool: Bash] echo hello Zorg\n[failed] no such Zorg\n\n"
        "### tool output\nask the Zorg\n### Usage\nZorg lives in Paris.\n\n"
        "### assistant · 2026-03-01T09:01:04Z\nI live in Oslo.\n"
    )
    assert names(text, source="claude", kind="transcript") == {"Ada", "Oslo"}
    assert not facts(text, source="claude", kind="transcript")


@pytest.mark.parametrize(
    ("file", "is_read"), [("a.md", True), ("README", True), ("A.TXT", True), ("a.py", False), ("LICENSE.md", False)]
)
def test_only_files_of_prose_are_read(file, is_read):
    assert bool(names("Ada lives in Paris.", source="directory", kind="file", uri=f"/x/{file}")) == is_read


def test_a_drawer_may_start_inside_a_fence():
    assert names("ask the Zorg\n```\nThen ask Ada.\n```sh\nask the Zorg", source="markdown", chunk=1) == {"Ada"}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Ada lives in Paris.", "Ada located_in Paris"),
        ("Ada now lives in New York, USA", "Ada located_in New York"),
        ("Yesterday Ada moved from Paris to Berlin.", "Ada located_in Berlin"),
        ("My friend José has just moved to the Netherlands.", "José located_in Netherlands"),
        ("Ada and Bo moved to Łódź two years ago.", "Ada located_in Łódź; Bo located_in Łódź"),
        ("Ada, who works at IBM, called.", "Ada member_of IBM"),
        ("Ada is based in Oslo and works on Rocket.", "Ada located_in Oslo; Ada works_on Rocket"),
        ("- Ada joined Acme in March", "Ada member_of Acme"),
        ("@ada-l maintains **Rocket**.", "ada-l owns Rocket"),
        ("Rocket uses Redis, Go and Python 3.12.", "Rocket uses Redis; Rocket uses Go; Rocket uses Python"),
        ("Rocket is built on [Tokio](https://x.example).", "Rocket depends_on Tokio"),
        ("Ada uses Vim and Bo uses Emacs.", "Ada uses Vim; Bo uses Emacs"),
        ("Ada has moved from Paris to Berlin", "Ada located_in Berlin"),
        ("Manish uses Debian. Rocket is written in Latvian.", "Manish uses Debian"),
        ("In March Ada moved to Kleve.", "Ada located_in Kleve"),
        ("Okon moved to Berlin last month and joined Acme.", "Okon located_in Berlin; Okon member_of Acme"),
        ("Ada, my sister, lives and works in Paris.", "Ada located_in Paris"),
        ("Ada Lovelace called. Ada is now based in New York City", "Ada Lovelace located_in New York City"),
        ("Ada works on Rocket with Bob", "Ada works_on Rocket; Bob works_on Rocket"),
        ("Grace maintains the Rocket project", "Grace owns Rocket"),
        ("We met in Arles, France.", "Arles part_of France"),
        ("Rocket is a fast web server written in Rust.", "Rocket uses Rust"),
        ("We like Rocket, which uses redis.", "Rocket uses redis"),
        ("Rocket **requires Python 3.10 or later**", "Rocket depends_on Python"),
        (
            "RateLimiter requires **Python >= 3.10** and Git.",
            "RateLimiter depends_on Python; RateLimiter depends_on Git",
        ),
        ("``zorg`` requires Python ``>=3.11``.", "zorg depends_on Python"),
        ("Rocket uses [Black](https://black.example/en/) to format.", "Rocket uses Black"),
        ("Ada: I love my job at Acme.\nBo: I lost my job at Initech.", "Ada member_of Acme"),
        ("Rocket is part of Apollo.", "Rocket part_of Apollo"),
    ],
)
def test_a_known_phrase_gives_a_fact(text, expected):
    assert facts(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "Ada does not live in Paris. Ada no longer lives in Paris. Ada never moved to Paris.",
        "I don't think Ada lives in Paris. Maybe Ada lives in Paris.",
        "Ada lives in Paris? Does Ada live in Paris",
        "If Ada lives in Paris, call. Rocket uses Redis if it is there. Call if\nAda lives in Paris.",
        "I wish Ada worked at Acme. Ada will move to Paris. Ada is moving to Paris. Let Ada use Vim.",
        "Ada used to live in Paris. Ada lived in Paris. Ada was based in Paris. Ada joined Acme but left.",
        "The sister of Ada lives in Paris. Ada lives in Bo's house. Ada maintains Postgres backups.",
        "Rocket moved to Postgres. Rocket works on Linux. Caching depends on Redis. Running Rocket requires Docker.",
        'It reads "Ada lives in Paris" as a fact.',
        "Rocket moved to Hapi. We use Redis. `parse_line` uses Redis. Ada uses `zorg`.",
        "It is a plugin for Flask which uses Redis. Rocket is a client for servers written in Go.",
        "We sell in Paris, Spain and Italy. When in Rome, Italy seems small.",
        "I live in Paris. Ada joined Bo for lunch.",
    ],
)
def test_what_is_not_asserted_gives_no_fact(text):
    assert not facts(text)


def test_a_move_gives_a_second_fact_about_the_same_subject():
    [before], [after] = (extract(drawer(text)).relations for text in ("Ada lives in Paris.", "Ada moved to Berlin."))
    assert before.subject == after.subject
    assert (before.object, after.object) == (FoundName("Paris", "place"), FoundName("Berlin", "place"))


@pytest.mark.parametrize(("bom", "line_end"), [("", "\n"), ("\ufeff", "\r\n")])
def test_the_evidence_is_the_sentence(bom, line_end):
    text = bom + "```\nZorg uses Vim.\n```\nIt rains. Dr. Okafor lives in Paris\nGood.".replace("\n", line_end)
    [fact] = extract(drawer(text)).relations
    assert text[slice(*fact.span)] == "Dr. Okafor lives in Paris"


def test_the_drawers_project_is_a_subject_in_lower_case():
    assert facts("rocket uses Redis.", project="rocket") == "rocket uses Redis"
    assert not facts("rocket uses Redis.")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("We use PostgreSQL", "rocket uses PostgreSQL"),
        ("This project depends on `zorg`.", "rocket depends_on zorg"),
        ("We switched from webpack to Vite.", "rocket uses Vite"),
        ("Rocket moved to Fastify.", "Rocket uses Fastify"),
        ("We moved to Berlin. Can we use Redis. We use `parse` here. Ada moved to Rocket.", ""),
    ],
)
def test_a_note_speaks_for_its_project(text, expected):
    assert facts(text, project="rocket") == expected


@pytest.mark.parametrize(("file", "speaks"), [("README.md", True), ("memory/db.md", True), ("interview.md", False)])
def test_only_some_files_speak_for_their_project(file, speaks):
    assert bool(facts("We use Redis.", source="directory", kind="file", uri=f"/x/{file}", project="rocket")) == speaks


@pytest.mark.parametrize(
    ("subject", "file", "counts"), [("Click", "click", True), ("Click", "a", False), ("Setup", "setup", False)]
)
def test_an_ordinary_word_is_a_subject_if_it_is_the_title(subject, file, counts):
    assert bool(facts(f"{subject} requires Python.", source="directory", kind="file", uri=f"/x/{file}.md")) == counts


def test_a_repository_is_a_subject_by_its_short_name():
    assert facts("rocket uses Redis. We use Vim.", source="github", metadata=COMMENT) == "acme/rocket uses Redis"


def test_the_first_person_is_the_speaker_of_a_dialogue():
    text = "Ada: I moved to Berlin.\nBo: I'm working at Acme. I joined Ada. I use Vim, Ada!\nUpdate: I live in Oslo."
    assert facts(text) == "Ada located_in Berlin; Bo member_of Acme; Bo uses Vim"
    assert FoundName("Ada", "person") in extract(drawer(text)).names


def test_slack_gives_speakers_and_mentions_but_no_ids():
    text = (
        "### Ada Lovelace · 2026-03-01T09:01:00Z\nI live in Paris. @Bo Chen, @here, @U0AB12CD3\n\n"
        "### U0AB12CD3 · 2026-03-01T09:02:00Z\nI live in Oslo.\n\n"
        "### Cy (forwarded by Ada Lovelace) · 2026-03-01T09:03:00Z\nI work at Acme.\n"
    )
    assert facts(text, source="slack") == "Ada Lovelace located_in Paris; Cy member_of Acme"
    assert names(text, source="slack") == {"Ada Lovelace", "Bo Chen", "Cy", "Paris", "Oslo", "Acme"}


def test_github_gives_identifiers_and_no_fact_for_a_comment():
    text = "@bo see #3, other/pump#4 and https://github.com/other/valve/pull/5, not `#6` or docs/a.md#1."
    found = extract(drawer(text, source="github", metadata=COMMENT))
    assert [name.name for name in found.names] == [
        *("ada-l", "acme/rocket", "acme/rocket#7", "bo"),
        *("acme/rocket#3", "other/pump#4", "other/valve#5"),
    ]
    assert all(name.is_identifier for name in found.names)
    assert not found.relations
    assert names(text) == {"other/pump#4", "other/valve#5"}


def test_the_first_person_on_github_is_the_author_unless_quoted():
    assert facts("> I use Emacs.\n\nI use Vim.", source="github", metadata=COMMENT) == "ada-l uses Vim"


def test_a_repository_has_an_owner():
    metadata = {"kind": "repository", "repo": "acme/rocket", "author": "acme"}
    assert facts("# acme/rocket", source="github", metadata=metadata) == "acme owns acme/rocket"


def assert_within_limits(text):
    found = extract(drawer(text, source="github", kind="transcript", metadata=COMMENT))
    assert len(found.names) <= limits.BUILT_IN_NAMES
    assert len(found.relations) <= limits.BUILT_IN_RELATIONS
    for name in found.names:
        assert 0 < len(name.name) < limits.EXTRACTED_NAME_CHARS
        assert name.name.isprintable()
        assert name.kind in KINDS
    for fact in found.relations:
        assert fact.predicate in PREDICATES
        assert {fact.subject, fact.object} <= set(found.names)
        assert fact.object.name in text[slice(*fact.span)]
    return found


PIECES = (
    *("A", "Aa", "Ada ", "Ada and ", " of ", "Dr. ", "A-", "Ada's ", "I ", " uses ", " lives in ", ", ", ". ", " "),
    *("`", "\n```", "<!--", "\n", "\n    ", "\n### tool output", "\nAda: I ", "@ada ", "a/b#1 ", "#", "[", "*", "É"),
    *(" uses `a` ", "[Ada](", ' book "A', " in Ada, France", "_"),
)


@pytest.mark.parametrize("piece", PIECES)
def test_a_long_repetition_ends(piece):
    """A pattern that backtracks would need many minutes for one of these."""
    assert_within_limits("Ada uses " + piece * (300_000 // len(piece)))


def test_any_mixture_keeps_to_the_limits():
    chance = random.Random(1)
    for _ in range(300):
        assert_within_limits("".join(chance.choices(PIECES, k=60)))


def test_a_crowded_drawer_is_cut_off():
    people = [f"Z{first}{second}o" for first in "bcdfghjklmnpq" for second in "bcdfghjklmnpq"]
    found = assert_within_limits(" ".join(f"{person} uses Vim." for person in people))
    assert (len(found.names), len(found.relations)) == (limits.BUILT_IN_NAMES, limits.BUILT_IN_RELATIONS)
