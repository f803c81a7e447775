"""A search parameter is declared once, and every front end has it."""

import inspect
import threading

from memcastle import Castle
from memcastle.api.app import make_api
from memcastle.cli.typer_app import build_command
from memcastle.mcp.tools import TOOLS
from memcastle.model.frozen import REQUIRED
from memcastle.model.weights import DRAWER_WEIGHT_SQL, drawer_weight
from memcastle.search.request import PARAMETERS

NAMES = {parameter.name for parameter in PARAMETERS}


def test_the_python_method_has_each_parameter_with_its_default():
    _, *declared = inspect.signature(Castle.search).parameters.values()
    defaults = {each.name: REQUIRED if each.default is each.empty else each.default for each in declared}
    assert defaults == {parameter.name: parameter.default for parameter in PARAMETERS}


def test_the_command_rest_and_mcp_have_each_parameter(home):
    command = build_command(["search"]).commands["search"]
    assert {parameter.name for parameter in command.params} == NAMES - {"query"} | {"words"}
    route = make_api(home.castle, threading.Event()).openapi()["paths"]["/api/search"]["get"]
    in_rest = {parameter["name"] for parameter in route["parameters"] if parameter["in"] == "query"}
    assert in_rest == NAMES - {"since"} | {"from", "q"}
    assert TOOLS["memcastle_search"].arguments.model_fields.keys() == NAMES


def test_the_databases_weigh_a_drawer_as_the_ranking_does(home, either_backend):
    home.mine(home.write({"a.txt": "mined"}))
    castle = home.castle
    castle.note("written", wing="notes")
    with castle._context.palace._database.reading() as db:
        in_sql = dict(db.rows(f"SELECT d.id, {DRAWER_WEIGHT_SQL} FROM drawer_details d"))
    assert in_sql == {drawer.id: drawer_weight(drawer) for drawer in castle.drawers.list()}
    assert len(set(in_sql.values())) == 2


def test_a_lone_text_is_one_tag_and_not_its_letters(home):
    castle = home.castle
    drawer = castle.drawers.create("wing/room", "mend the valve", tags="todo").drawer
    assert drawer.tags == ["todo"]
    assert [hit.drawer.id for hit in castle.search("valve", tags="todo")] == [drawer.id]
    assert castle.drawers.supersede(drawer.id, "the valve is mended", tags="done").replacement.tags == ["done"]


def test_a_lone_text_is_one_key_to_unset(home):
    castle = home.castle
    folder = str(home.write({}))
    castle.miners.set("notes", source="directory", locator=folder, wing="work", options={"include": "*.md"})
    miner = castle.miners.set("notes", unset="wing", unset_options="include", allow_broaden=True).miner
    assert (miner.wing, miner.options) == (None, {})


def test_a_lone_text_is_one_tag_for_a_source_too(home):
    home.add_source("""
        def acquire(self, run):
            from memcastle_sdk.conversations import Turn, conversation
            yield Raw("one", "the valve", metadata={"tags": "todo"})
            talk = conversation("two", [Turn("a", "me", "b")], tags="chat")
            yield Raw("two", "the pump", metadata={"tags": talk.metadata["tags"]})
    """)
    home.mine("tested")
    assert sorted(drawer["tags"] for drawer in home.drawers()) == [["todo"], ["transcript", "chat"]]
