"""The schemas of answers, for the OpenAPI document.

A route names a result type itself where that type's fields are its JSON. The classes here describe the other answers:
those that a `to_json` or the route puts together, and those with a `dict` whose keys are known. Most are never
instantiated, so tests/api/test_schemas.py compares them with real answers.
"""
