"""A program written against a release can still say all that it said: names, arguments and defaults."""

import inspect
import typing

import pytest

import memcastle
from support.clients import over_http, shared_daemon
from support.promises import inputs, python_api, python_changes, schemas, source_tree, variables
from support.promises.records import assert_kept, every_release, read

pytestmark = every_release


@pytest.fixture(scope="module")
def running_daemon(tmp_path_factory, cache):
    with shared_daemon(tmp_path_factory, cache) as daemon:
        yield daemon


def test_python_programs_can_call_what_they_did(release):
    released = read(release, "python")
    assert_kept(python_changes.broken(released, python_api.describe(also=released)))


def test_backends_and_sources_need_implement_nothing_more(release):
    released = read(release, "python")
    assert_kept(python_changes.broken_for_implementers(released, python_api.describe(also=released)))


def test_commands_take_what_they_took(release):
    assert_kept(inputs.broken(read(release, "commands"), inputs.of_commands()))


def test_routes_take_what_they_took(release, running_daemon):
    openapi = running_daemon.api.get("/openapi.json").json()
    assert_kept(inputs.broken(read(release, "routes"), inputs.of_routes(openapi)))


def test_routes_document_the_fields_that_they_did(release, running_daemon):
    today = schemas.documented_fields(running_daemon.api.get("/openapi.json").json())
    assert_kept(
        f"{route}: the OpenAPI document has lost the field {field}"
        for route, fields in read(release, "route_fields").items()
        for field in fields
        if field not in today.get(route, [])
    )


def test_tools_take_what_they_took(release, running_daemon):
    with over_http(running_daemon) as agent:
        today = inputs.of_tools(agent.tools())
    assert_kept(inputs.broken(read(release, "tools"), today))


def test_settings_keep_their_keys_and_defaults(release):
    assert_kept(inputs.broken(read(release, "settings"), inputs.of_settings()))


def test_manifests_cases_indexes_and_bundled_sources_keep_their_keys(release):
    assert_kept(inputs.broken(read(release, "packages"), inputs.of_packages()))


def test_environment_variables_are_still_read(release):
    assert_kept(variables.broken(read(release, "variables"), variables.describe()))


def test_error_codes_stay(release):
    assert_kept(source_tree.broken_error_codes(read(release, "error_codes"), source_tree.error_codes()))


def test_contract_and_migration_files_never_change(release):
    today = source_tree.frozen_files()
    assert_kept(
        f"{path} has changed or gone: add a version instead"
        for path, digest in read(release, "files").items()
        if today.get(path) != digest
    )


def test_the_type_hints_of_methods_can_be_resolved(release):
    """Libraries that turn a method into an agent's tool read them."""
    for cls in (memcastle.Castle, memcastle.Observer):
        for name, method in inspect.getmembers(cls, inspect.isfunction):
            if not name.startswith("_") and "Not part of the public API" not in method.__doc__:
                assert "return" in typing.get_type_hints(method), name
    assert typing.get_type_hints(memcastle.Castle.mine)["return"] is memcastle.Job
