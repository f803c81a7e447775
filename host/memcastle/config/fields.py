"""Two kinds of field for pydantic's models, which read a value as the settings do."""

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, ValidationInfo

from memcastle.config.folders import Folders
from memcastle.config.settings import lower_case
from memcastle.config.tables import absolute_path


def _absolute(value: Path, info: ValidationInfo) -> Path:
    assert isinstance(info.context, Folders)
    return absolute_path(value, info.context)


AbsolutePath = Annotated[Path, AfterValidator(_absolute)]
AnyCase = BeforeValidator(lower_case)
