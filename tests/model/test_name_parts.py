import re

from hypothesis import given
from hypothesis import strategies as st

from memcastle.model.name_parts import camel_names, name_parts, parts_of


def test_names_are_taken_apart_once_each():
    text = "resetTimer(HTTPServer, URLs, SHA256, my_base64Decode) or resetTimer"
    assert name_parts(text) == ["reset", "timer", "http", "server", "base64", "decode"]


@given(st.text("abAB1 _é—", max_size=40))
def test_the_parts_of_a_text_are_those_of_its_names(text):
    assert name_parts(text) == [part for name in camel_names(text) for part in parts_of(name)]


@given(st.text("abAB1 _", max_size=40))
def test_every_word_with_a_hump_is_a_name(text):
    words = dict.fromkeys(re.findall("[abAB1]+", text))
    assert camel_names(text) == [word for word in words if re.search("[ab1][AB]|[AB]{2}[ab]{2}", word)]
