"""A note is found by all that it says, and has Obsidian's links and tags."""

import random
import sys

import pytest

from support.home import skips
from support.prose import fake_key
from support.recordings import ROOT


@pytest.fixture
def vault(home):
    home.castle.sources.enable("markdown")
    return lambda files: home.mine("markdown", home.write(files))


def found_by(home, query):
    return [hit.drawer.name for hit in home.castle.search(query)]


def links_of(home, name):
    (document,) = [line for line in home.castle.export() if line["type"] == "document" and line["id"].endswith(name)]
    return sorted((kind, target.removeprefix(f"{home.path}/project/")) for kind, target in document["links"])


def test_a_note_is_found_by_its_name_aliases_tags_and_properties(home, vault):
    notes = {
        "Ines Duarte.md": '---\nrole: welder\nshop:\n  city: "\\xC9vora"\ndate: spring\n---\n',
        "Launch checklist.md": "# Monday\nFill the tanks.",
        "20260301.md": "\ufeff---\r\nAliases:\r\n- Ignition order\r\ntags: [propulsion]\r\n---\r\nLight it.",
        "Anniversary.md": "---\ndate: 2026-03-01\n---\n",
    }
    assert skips(vault(notes)) == {}
    queries = {
        "Ines Duarte.md": ["Duarte", "welder", "Évora", "spring"],
        "Launch checklist.md": ["checklist", "Monday"],
        "20260301.md": ["ignition", "propulsion"],
        "Anniversary.md": ["anniversary"],
    }
    for name, words in queries.items():
        assert [found_by(home, word) for word in words] == [[name]] * len(words)


def test_an_emptied_note_is_retired(home, vault):
    vault({"a.md": "---\nrole: welder\n---\n"})
    vault({"a.md": "\n"})
    assert home.texts() == []


def test_a_secret_in_a_property_is_redacted(home, vault):
    key = fake_key("ghp_")
    vault({"a.md": f"---\ndb:\n  password: Zq81kfWx72\nkeys: [{key}]\n---\n"})
    stored = home.palace_bytes()
    assert b"Zq81kfWx72" not in stored
    assert key[4:].encode() not in stored


LINKS = {
    "| [[Table\\|label]] |": "Table.md",
    "![[Embedded#^block]]": "Embedded.md",
    "[[with suffix.md#Part|label]]": "With suffix.md",
    '[a](../Two%20words.md#part "Title")': "Two words.md",
    "[a](<Near (old).md>)": "hub/Near (old).md",
    "[a](Bare)": "Bare.md",
    "[[team/Ada]]": "team/Ada.md",
    "[[./Bo]]": "hub/Bo.md",
    "[[Café]]": "Cafe\u0301.md",
    "[[Countess]]": "Lovelace.md",
    "- item\n\n    - [[Nested]]": "Nested.md",
    "[a][ref]\n\n[ref]: /Defined.md": "Defined.md",
}
NO_LINKS = """
![[photo.png|200]] [[#Heading]] [web](https://example.com/page.md) [up](#top) [code](main.py) \\[[Escaped]]
`[[Inline]] #inline` ``a ` [[Double]]``

````md
```
[[Fenced]] #fenced
````

> [!note]
> ```
> [[Quoted]] #quoted
> ```

    [[Indented]] #indented

~~~
[[Unclosed]] #unclosed
"""


def test_every_ordinary_kind_of_link_resolves_and_none_in_code(home, vault):
    notes = dict.fromkeys([*LINKS.values(), "Quoted property.md", "Unquoted.md", "hub/Ada.md", "Bo.md"], "text")
    notes["Lovelace.md"] = "---\naliases: [Countess, Table]\n---\ntext"
    frontmatter = '---\nowners: ["[[Quoted property|Q]]"]\nnext: [[Unquoted]]\n---\n'
    vault(notes | {"hub/Hub.md": frontmatter + "\n\n".join(LINKS) + "\n" + NO_LINKS})
    targets = sorted([*LINKS.values(), "Quoted property.md", "Unquoted.md"])
    assert links_of(home, "/Hub.md") == [("mentions", target) for target in targets]


def test_tags_come_from_the_properties_and_from_the_text_outside_code(home, vault):
    text = """---\ntags: ["#Engine"]\n---\n# Heading\n#engine #to-do/later, **#bold** #größe #हिन्दी #y2026 #🚀
Not #12, a#b, \\#escaped, https://example.com/#part, [[Note #heading]] or <b style="color: #fff">this</b>.\n"""
    vault({"a.md": text + NO_LINKS})
    assert set(home.drawers()[0]["tags"]) == {"Engine", "to-do/later", "bold", "größe", "हिन्दी", "y2026", "🚀"}


def test_a_note_that_is_hard_to_parse_is_filed_all_the_same(vault):
    result = vault({"deep.md": f"---\na: {'[' * 100}{']' * 100}\n---\n", "open.md": '](a "' * 20_000})
    assert (result["documents"], skips(result)) == (2, {"bad frontmatter": 1})


def test_masking_code_keeps_every_offset(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "sources/markdown")
    import syntax

    del sys.modules["syntax"]
    parts = ["```", "~~~", "`", "``", "\n", "\n\n", "> ", "- ", "    ", "[[a]]", "#b", "](c)", "\\", "é"]
    chance = random.Random(7)
    for _ in range(2_000):
        text = "".join(chance.choices(parts, k=20))
        masked = syntax.without_code(text)
        assert all(new in (old, " ") for old, new in zip(text, masked, strict=True))
        assert all(target.name for target in syntax.targets(masked))
