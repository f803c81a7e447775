"""The views say the same in both databases, and `docs/console.md` is true of them."""

import re
from pathlib import Path

from support import first_screen

PAGE = (Path(__file__).parents[2] / "docs/console.md").read_text()


def fill(home):
    first_screen.write_history(home)
    castle = home.castle
    castle.sources.enable("claude")
    castle.mine("claude")
    castle.checkpoint({"items": [{"destination": "general", "content": "A valve.", "tags": ["parts"], "wing": "shed"}]})
    return castle


def test_the_page_lists_each_view_with_its_columns(home):
    rows = re.findall(r"(?m)^\| `(palace_\w+)` \|.*\| (.*) \|$", PAGE)
    documented = [(name, re.findall(r"`(\w+)`", columns)) for name, columns in rows]
    assert documented == [(view["name"], view["columns"]) for view in home.json("db", "views")]


def test_the_pages_examples_give_the_same_rows_in_both_databases(home, request):
    examples = re.findall(r"```sql\n(.*?)```", PAGE, re.DOTALL)
    in_sqlite = fill(home)
    request.getfixturevalue("team_url")
    in_postgres = fill(home)
    edits, months, conversations, tags = [in_sqlite.db.query(sql) for sql in examples]
    assert [in_postgres.db.query(sql) for sql in examples] == [edits, months, conversations, tags]
    assert [(Path(file).name, number) for file, number in edits.rows] == [("countdown.py", 1)]
    assert [row[1:] for row in months.rows] == [("claude", 2)]
    assert [documents for _, documents, _ in conversations.rows] == [2, 1]
    assert ("shed", "parts", 1) in tags.rows


def test_the_views_show_what_is_current_and_agree_with_the_commands(home, either_backend):
    castle = home.castle
    folder = home.write({"kept.txt": "old", "twin.txt": "new", "secret.txt": "hush"})
    castle.mine("directory", folder)
    home.write({"kept.txt": "new"})
    job = castle.mine("directory", folder, full=True)
    castle.forgetting.forget(str(folder / "secret.txt"))
    drawers = sorted(home.drawers(), key=lambda drawer: drawer["id"])
    castle.graph.entities.add_mention(drawers[0]["id"], "Ada")

    found = castle.db.query("select id, content, filed_at from palace_drawers order by id")
    assert found.rows == [(drawer["id"], "new", drawer["created_at"][:19] + "Z") for drawer in drawers]
    others = castle.db.query(
        f"""select (select count(*) from palace_documents), (select sum(documents) from palace_threads), status,
        drawer, name from palace_jobs, palace_mentions where id = '{job.id}'"""
    )
    assert others.rows == [(2, 2, "completed", drawers[0]["id"], "Ada")]
