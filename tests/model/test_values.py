import pytest
from hypothesis import given
from hypothesis import strategies as st

from memcastle.model import times
from memcastle.model.names import check_name, name_from, name_problem
from memcastle.model.text import printable
from memcastle_registry.versions import Version, satisfies
from support.home import fails


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("2026-09", "2026-09-01T00:00:00Z"),
        ("2026", "2026-01-01T00:00:00Z"),
        (" 2026/9/3 ", "2026-09-03T00:00:00Z"),
        ("2026-09-03t10:00:00z", "2026-09-03T10:00:00Z"),
        ("2026-09-03 10:00", "2026-09-03T10:00:00Z"),
        ("2026-09-03 10:00:00 UTC", "2026-09-03T10:00:00Z"),
        ("2026-09-03T10:00:00.25+02:00", "2026-09-03T08:00:00.250000Z"),
    ],
)
def test_year_first_dates_are_read_in_any_spelling(typed, meant):
    assert times.rfc3339(times.to_datetime(times.parse_instant(typed, "since"))) == meant


@pytest.mark.parametrize(
    ("typed", "cause"), [("01/02/2026", "day-first or month-first"), ("2026-13", "not a date"), ("soon", "not a date")]
)
def test_other_dates_are_refused_with_the_cause(typed, cause):
    with fails("input::invalid", cause):
        times.parse_instant(typed, "since")


@pytest.mark.parametrize("name", ["", " a", "a/b", "a\nb", "123e4567-e89b-12d3-a456-426614174000", "x" * 300])
def test_bad_wing_names_are_refused(name):
    with fails("palace::path_invalid"):
        check_name(name, "wing")


@given(st.text() | st.uuids().map(str))
def test_any_text_yields_a_valid_name(text):
    assert name_problem(name_from(text, "fallback"), "wing") is None


@given(st.text(st.sampled_from("\x1b[]0;m\x07\x9b\r\u202eab\n")))
def test_printable_text_has_nothing_that_a_terminal_obeys(text):
    assert not set(printable(text)) & set("\x1b\x07\x9b\r\u202e")


@pytest.mark.parametrize(
    ("requirement", "inside", "outside"),
    [
        (">=0.4, <0.6", "0.5.9", "0.6.0"),
        ("0.4", "0.4.7", "0.5.0"),
        ("^1.2", "1.9.0", "2.0.0"),
        ("~1.2", "1.2.5", "1.3.0"),
        ("1.*", "1.7.0", "2.0.0"),
        ("<=1.2", "1.2.9", "1.3.0"),
    ],
)
def test_requirements_read_as_in_cargo(requirement, inside, outside):
    assert satisfies(Version.parse(inside).release, requirement)
    assert not satisfies(Version.parse(outside).release, requirement)


def test_versions_sort_as_semver_says():
    ordered = ["1.0.0-alpha", "1.0.0-alpha.2", "1.0.0-alpha.10", "1.0.0-beta", "1.0.0", "1.10.0"]
    assert sorted(set(ordered), key=Version.parse) == ordered
