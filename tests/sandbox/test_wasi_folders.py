"""How many of a source's granted folders it can read with `open()`."""

import os

import pytest

from memcastle.catalog.granting import make_grants
from memcastle.model import limits
from memcastle.model.contract import Request
from memcastle_registry.manifest import Compatibility


@pytest.mark.parametrize(
    ("contract", "descriptors", "opened"),
    [("1.0", 1_024, 150), ("1.0", 120 + limits.SPARE_DESCRIPTORS, 120), ("1.1", 1_024, limits.WASI_ROOTS)],
)
def test_contract_1_0_gets_every_folder_that_there_are_descriptors_for(
    home, monkeypatch, contract, descriptors, opened
):
    folders = [str(home.write({"a.txt": ""}, f"notes/{number}")) for number in range(150)]
    catalog = home.castle._context.catalog
    manifest = catalog.get("aider").manifest.replace(compatibility=Compatibility(contract=contract))
    monkeypatch.setattr(os, "sysconf", lambda _: descriptors)
    grants = make_grants(manifest, Request(None, folders, {}, "machine", None), None, catalog.config)
    assert grants.files.preopens() == folders[:opened]
