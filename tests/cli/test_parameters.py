"""A command line that is read without typer gives just what typer would."""

import pytest
import typer
from hypothesis import given, settings
from hypothesis import strategies as st

from memcastle.cli.commands import COMMANDS, QUICK, module_of
from memcastle.cli.parameters import Parameters, declare, declared_by
from memcastle.cli.typer_app import build_command

TEXTS = [
    "valve",
    "two words",
    "",
    " ",
    "7",
    "-3",
    "007",
    "1_0",
    "1.5",
    "a=b",
    "é\n",
    "\udcff",
    "-",
    "--",
    "-x",
    "--nope",
]


def command_of(name):
    return getattr(module_of(name), COMMANDS[name])


@pytest.mark.parametrize("name", sorted(QUICK))
def test_typer_reads_plain_words_in_the_same_way(name, monkeypatch):
    parameters = Parameters(command_of(name))
    calls = []

    def record(**keywords):
        calls.append(keywords)

    declare(record, declared_by(command_of(name)))
    monkeypatch.setattr(module_of(name), COMMANDS[name], record)
    root = build_command([name])
    options = [option for option in root.commands[name].params if option.param_type_name == "option"]
    assert parameters.switches == {word for option in options if option.is_flag for word in option.opts}
    assert parameters.with_values == {word for option in options if not option.is_flag for word in option.opts}

    texts = st.sampled_from(TEXTS)
    flags = st.sampled_from(["--help", *sorted(parameters.switches | parameters.with_values)])
    pieces = st.one_of(
        st.tuples(texts), st.tuples(flags), st.tuples(flags, texts), st.tuples(st.builds("{}={}".format, flags, texts))
    )

    @settings(max_examples=60, derandomize=True, deadline=None)
    @given(st.lists(pieces, max_size=4))
    def check(pieces):
        words = [word for piece in pieces for word in piece]
        keywords = parameters.read(words)
        if keywords is not None:
            root.main([name, *words], "memcastle", standalone_mode=False)
            assert calls[-1] == keywords

    check()
    assert calls


def test_the_everyday_words_are_plain():
    words = ["--limit", "3", "--tag=a", "valve", "--tag", "b", "--expand", "--", "-v"]
    keywords = Parameters(command_of("search")).read(words)
    given = {"words": ["valve", "-v"], "limit": 3, "tags": ["a", "b"], "expand": True, "ranking": "auto"}
    assert keywords.items() >= given.items()


@pytest.mark.parametrize("words", [[], ["a", "b"], ["a", "--around"], ["a", "--around", "x"], ["a", "--expand=1"]])
def test_a_mistake_is_left_to_typer(words):
    assert Parameters(command_of("show")).read(words) is None
    with pytest.raises(typer.TyperException):
        build_command(["show"]).main(["show", *words], "memcastle", standalone_mode=False)
