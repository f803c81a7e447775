"""A manifest is read without pydantic, and must accept and refuse just what its strict mode would."""

from datetime import date

import pytest
from pydantic import ConfigDict, TypeAdapter, ValidationError

from memcastle_registry import manifest, permissions
from memcastle_registry.tables import InvalidValue, Reader, StrictTable

DECLARED = [*vars(manifest).values(), *vars(permissions).values()]
TABLES = sorted({table for table in DECLARED if isinstance(table, type) and StrictTable in table.__bases__}, key=str)
VALUES = [
    *(True, False, -1, 0, 1, 1024, 70_000, 1.0, date(2026, 1, 1)),
    *("", "1", "true", "1.1", "1.0.0", "a", "A b", "a\n", "/a", "../a", "locator", "since", "https://example.com"),
    *([], ["a"], ["GET"], ["~/a"], ["GH_TOKEN"], [1], [["a"]]),
    *({"a": 1}, {"a": "b"}, {"a": {"description": "b"}}, {"watch": {"description": "b", "c": 1}}),
]


@pytest.mark.parametrize("table", TABLES, ids=lambda table: table.__name__)
def test_each_key_takes_the_values_that_pydantic_would(table):
    for key, annotation in table.types().items():
        adapter = TypeAdapter(list[annotation], config=ConfigDict(strict=True))
        for value in VALUES:
            try:
                expected = adapter.dump_python(adapter.validate_python([value]))[0]
            except ValidationError:
                with pytest.raises(InvalidValue):
                    Reader().read(annotation, value)
            else:
                found = table(**dict.fromkeys(table.types()) | {key: Reader().read(annotation, value)})
                assert found.as_dict()[key] == expected, (key, value)
