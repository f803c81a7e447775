"""What a client of REST or MCP may mine. An agent can be talked into asking for any folder."""

import os
from dataclasses import replace

from memcastle.automation.miners import place_of
from memcastle.catalog import places
from memcastle.model.errors import Conflict, Forbidden, invalid
from memcastle.sandbox.grants import is_within
from memcastle.services.automation.miners import Miners
from memcastle.services.context import Context
from memcastle.services.mining.mine import Errand


def confined(context: Context, errand: Errand) -> Errand:
    """The errand itself, or as a run of the saved miner that allows it. Whether a path exists is
    not given away."""
    config, manifest = context.config, context.catalog.get(errand.source).manifest
    own = manifest.locator

    if errand.locator is None:
        if own.default or own.signs or not (own.description or manifest.reads_locator):
            return errand
    elif manifest.reads_locator:
        if not os.path.isabs(config.folders.expand(errand.locator)):
            raise invalid("the path is not absolute", "Give the whole path, from `/` or `~`.")
        folders = [*config.settings.mining.allowed_roots, *filter(None, [context.project_folder])]
        roots = [*map(os.path.realpath, folders), *places.existing(own.default, config)]
        if any(is_within(path := places.canonical(errand.locator, config), root) for root in roots):
            return replace(errand, locator=path)
    asked, refusals = place_of(errand.source, errand.locator, context.catalog), []
    for miner in config.automation.miners.values():
        is_same_source = miner.enabled and miner.source == errand.source
        if is_same_source and place_of(miner.source, miner.locator, context.catalog) == asked:
            try:
                saved = Miners(context).errand(miner.name, errand.options, full=errand.full)
            except Conflict as error:  # Another miner of the same place may allow it.
                refusals.append(error)
            else:
                return replace(saved, wing=errand.wing or saved.wing, dry_run=errand.dry_run)
    if refusals:
        raise refusals[0]
    way_out = "The user can save it with `memcastle miner set`"
    if manifest.reads_locator:
        way_out += ", or add its folder to `mining.allowed_roots`"
    raise Forbidden(
        "mining::not_allowed", f"clients may not mine {errand.locator or 'that'} with {errand.source}", f"{way_out}."
    )
