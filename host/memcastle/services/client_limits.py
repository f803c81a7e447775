"""What a client of REST or MCP may mine. An agent can be talked into asking for any folder."""

import os
from dataclasses import replace

from memcastle.automation.miners import place_of
from memcastle.catalog import places
from memcastle.model.errors import Conflict, Forbidden, invalid
from memcastle.sandbox.grants import is_within
from memcastle.services.automation.miners import Miners
from memcastle.services.context import Context
from memcastle.services.mining.mine import MineRequest


def limit_to_allowed(context: Context, mine_request: MineRequest) -> MineRequest:
    """The request itself, or as a run of the saved miner that allows it. Whether a path exists is
    not given away."""
    config, manifest = context.config, context.catalog.get(mine_request.source).manifest
    own = manifest.locator

    if mine_request.locator is None:
        if own.default or own.signs or not (own.description or manifest.reads_locator):
            return mine_request
    elif manifest.reads_locator:
        if not os.path.isabs(config.folders.expand(mine_request.locator)):
            raise invalid("the path is not absolute", "Give the whole path, from `/` or `~`.")
        folders = [*config.settings.mining.allowed_roots, *filter(None, [context.project_folder])]
        roots = [*map(os.path.realpath, folders), *places.existing(own.default, config)]
        if any(is_within(path := places.canonical(mine_request.locator, config), root) for root in roots):
            return replace(mine_request, locator=path)
    asked, refusals = place_of(mine_request.source, mine_request.locator, context.catalog), []
    for miner in config.automation.miners.values():
        is_same_source = miner.enabled and miner.source == mine_request.source
        if is_same_source and place_of(miner.source, miner.locator, context.catalog) == asked:
            try:
                saved = Miners(context).request_for(miner.name, mine_request.options, full=mine_request.full)
            except Conflict as error:  # Another miner of the same place may allow it.
                refusals.append(error)
            else:
                return replace(saved, wing=mine_request.wing or saved.wing, dry_run=mine_request.dry_run)
    if refusals:
        raise refusals[0]
    way_out = "The user can save it with `memcastle miner set`"
    if manifest.reads_locator:
        way_out += ", or add its folder to `mining.allowed_roots`"
    raise Forbidden(
        "mining::not_allowed",
        f"clients may not mine {mine_request.locator or 'that'} with {mine_request.source}",
        f"{way_out}.",
    )
