"""All that one run is given, before anything is started."""

from collections.abc import Mapping
from typing import NamedTuple

from memcastle.catalog.entries import CatalogEntry
from memcastle.catalog.withdrawals import Withdrawal
from memcastle.mining.run_spec import RunSpec
from memcastle.sandbox.grants import Budget, Code, Grants


class RunSetup(NamedTuple):
    """The source of a run, what it is asked, and what it may use."""

    entry: CatalogEntry
    code: Code
    withdrawal: Withdrawal | None
    spec: RunSpec
    options: Mapping[str, str]
    """As the user typed them. Those of `spec` are in their standard form."""
    miner: str | None
    grants: Grants
    budget: Budget
