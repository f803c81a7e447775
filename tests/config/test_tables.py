"""The settings are read without pydantic, and must accept and refuse just what it would."""

from datetime import date

import pytest
from pydantic import TypeAdapter, ValidationError

from memcastle.config.folders import Folders
from memcastle.config.profiles import choose_profile
from memcastle.config.settings import ProfileTable, ProviderTable, Settings
from memcastle.config.tables import is_table, read_value
from memcastle.embedding.embedder import model_fingerprint
from memcastle_registry.tables import InvalidValue
from support.settings import as_pydantic

FOLDERS = Folders.of({"HOME": "/home/user"})
TABLES = [ProviderTable, ProfileTable, *filter(is_table, Settings.types().values())]
VALUES = [
    *(True, False, -1, 0, 1, 2, 300, 10**30, 0.0, 0.7, 1.0, 300.0, 300.5, float("nan"), float("inf")),
    *("", " ", "0", "1", "+3", "-0", "007", " 300 ", "3_00", "3__0", "_3", "300.0", "300.", "3e2", ".7", "nan", "0x10"),
    *("true", "Yes", "OFF", "n", " on", "maybe", " Local ", "none", "own", "json", "file", "cls"),
    *("/a/b/", "~", "~/a", "./~/a", "a/b", "/a,/b", "a 'b c'", "a 'b", "sixteen-letters-long", "é"),
    *("https://example.com/", "http://example.com", "postgresql://host/db", "localhost", "[::1]"),
    *([], ["/a", "~/b"], ["a", 1], [["a"]], {}, {"a": {}}, {"A": {}}, {"a": 1}, date(2026, 1, 1)),
]


@pytest.mark.parametrize("table", TABLES, ids=lambda table: table.__name__)
def test_each_key_takes_the_values_that_pydantic_would(table):
    for key, annotation in table.types().items():
        adapter = TypeAdapter(as_pydantic(annotation))
        for value in VALUES:
            try:
                expected = adapter.validate_python(value, context=FOLDERS)
            except ValidationError:
                with pytest.raises(InvalidValue):
                    read_value(annotation, value, FOLDERS)
                continue
            found = read_value(annotation, value, FOLDERS)
            if isinstance(found, dict):
                found = {name: inner.values() for name, inner in found.items()}
                expected = {name: inner.model_dump() for name, inner in expected.items()}
            assert (found, type(found)) == (expected, type(expected)), (key, value)


def test_settings_cannot_be_changed_and_show_no_secret():
    provider = {"type": "http", "base_url": "https://example.com", "api_key": "sesame"}
    values = {"auth": {"token": "sesame" * 3}, "embeddings": {"providers": {"far": provider}}}
    settings = read_value(Settings, values, FOLDERS)
    assert "https://example.com" in repr(settings) and "sesame" not in repr(settings)
    assert settings != Settings() and settings.mining == Settings().mining
    with pytest.raises(AttributeError):
        settings.mining.redact = False


def test_a_model_keeps_the_fingerprint_by_which_queued_jobs_name_it():
    values = {"embeddings": {"provider": "command", "command": "embed --fast", "passage_prefix": "é\n", "model": "m"}}
    profile = choose_profile(read_value(Settings, values, FOLDERS).embeddings)
    assert model_fingerprint(profile) == "m a004512b"
