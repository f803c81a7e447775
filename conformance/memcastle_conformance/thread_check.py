"""The check of a document's thread, activity and workspace.

It is stricter than the host, which ignores a key that it does not know: here, that is most likely a typing error.
"""

from pydantic import ConfigDict, Field, ValidationError

from memcastle.model import limits
from memcastle.model.contract import Document
from memcastle_conformance.assertions import CheckFailed, NotApplicable
from memcastle_conformance.scenario import Scenario
from memcastle_registry.models import Strict
from memcastle_registry.tomltext import explain


class _Thread(Strict):
    id: str = Field(min_length=1, max_length=limits.KEY_BYTES)
    title: str | None = None
    place: int | None = Field(default=None, ge=0, lt=1 << 53)


class _Activity(Strict):
    read: list[str] | None = None
    edited: list[str] | None = None
    commands: list[str] | None = None
    errors: list[str] | None = None
    branch: str | None = None


class _Workspace(Strict):
    folder: str = Field(min_length=1)
    repository: str | None = None


class _Extra(Strict):
    model_config = ConfigDict(extra="ignore")  # A later contract may add to these three.

    thread: _Thread | None = None
    activity: _Activity | None = None
    workspace: _Workspace | None = None


def check_threads(scenario: Scenario) -> None:
    """Check that every thread, activity and workspace has the contract's form, in the first run and after each step."""
    gave_any = False
    for when, palace in scenario.stages():
        for id, answer in scenario.harness.normalize(palace).items():
            if not isinstance(answer, Document) or not answer.extra:
                continue
            try:
                extra = _Extra.model_validate_json(answer.extra, strict=True)
            except ValidationError as error:
                location, cause = explain(error)
                raise CheckFailed(f"{when}, {id} has a wrong `{'.'.join(location) or 'extra'}`: {cause}") from None
            gave_any = gave_any or bool(extra.model_fields_set)
    if not gave_any:
        raise NotApplicable("the source gave no thread, activity or workspace")
