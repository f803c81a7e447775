"""Save a run as a miner with an enabled trigger, in one step."""

import os
import re
from collections.abc import Mapping
from itertools import count
from typing import Any

from memcastle.automation.miners import check_credential, check_request, place_of
from memcastle.automation.triggers import Trigger
from memcastle.catalog.catalog import check_runnable
from memcastle.catalog.entries import DEFAULT_SOURCE
from memcastle.config.automation import Automation
from memcastle.model.errors import invalid
from memcastle.model.events import Observer
from memcastle.services.automation import entries
from memcastle.services.automation.miners import absolute, refuse_broadening
from memcastle.services.automation.triggers import Triggers, check_edit
from memcastle.services.context import Context
from memcastle.services.mining.consent import consent_to_places
from memcastle.services.mining.mine import MineRequest


def keep_fresh(
    context: Context, mine_request: MineRequest, watch: bool, every: str | None, observer: Observer
) -> list[Trigger]:
    """All of it is saved, or nothing."""
    context.writable_palace()
    if not watch and every is None:
        raise invalid("nothing says when to mine it", "Give `watch` or `every`.")
    with entries.editing(context) as editor:
        miner = _put_miner(context, editor, mine_request, observer)
        names = [_put_trigger(editor, miner, "watch")] if watch else []
        if every is not None:
            names.append(_put_trigger(editor, miner, "poll", every=every))
    return [*map(Triggers(context).get, names)]


def _put_miner(context: Context, editor: entries.Editor, mine_request: MineRequest, observer: Observer) -> str:
    """A miner of the same source, place and account is used again, with what is given now."""
    catalog, source = editor.catalog, mine_request.source
    check_runnable(entry := catalog.get(source))
    locator = place_of(source, mine_request.locator, catalog)
    same = (
        each
        for each in editor.automation.miners.values()
        if each.source == source
        and place_of(source, each.locator, catalog) == locator
        and each.options.get("account") == mine_request.options.get("account")
    )
    known = next(same, None)
    name = known.name if known else _free_name(editor.automation, source, locator)
    values = editor.written("miners", name) or {"name": name, "source": source, "locator": locator}
    if known and not known.enabled:
        values["enabled"] = True
    if mine_request.wing is not None:
        values["wing"] = mine_request.wing
    values["options"] = {**values.get("options", {}), **mine_request.options}
    given = {key: value for key, value in values.items() if value is not None}
    editor.put("miners", absolute(given, catalog, None, mine_request.options))
    new = editor.automation.miners[name]
    if known:
        way_out = f"If you mean it, change it with `memcastle miner set {name} --allow-broaden`."
        refuse_broadening(known, new, catalog, way_out)
    request = check_request(new, catalog)
    check_credential(new, catalog)
    consent_to_places(context, entry, request, mine_request.yes, observer)
    return name


def _put_trigger(editor: entries.Editor, miner: str, type: str, **settings: Any) -> str:
    saved = editor.automation.triggers
    old = next((each for each in saved.values() if (each.miner, each.type) == (miner, type)), None)
    name = old.name if old else _unused(f"{miner[:48]}-{type}", saved)
    values = editor.written("triggers", name) or {"name": name, "miner": miner, "type": type}
    editor.put("triggers", values | {"enabled": True} | settings)
    check_edit(editor.automation.triggers[name], old, editor)
    return name


def _free_name(automation: Automation, source: str, locator: str | None) -> str:
    place = os.path.basename((locator or "").rstrip("/"))
    words = f"{'' if source == DEFAULT_SOURCE else source} {place}".lower()
    slug = re.sub(r"[^a-z0-9_]+", "-", words).strip("-")[:48]
    return _unused(slug if slug not in ("", "reload") else source, automation.miners)


def _unused(name: str, taken: Mapping[str, object]) -> str:
    names = (f"{name}-{number}" if number > 1 else name for number in count(1))
    return next(each for each in names if each not in taken)
