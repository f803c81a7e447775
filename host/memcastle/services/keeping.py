"""Save a run as a miner with an enabled trigger, in one step."""

import os
import re
from collections.abc import Mapping
from itertools import count

from memcastle.catalog.entries import DEFAULT_SOURCE
from memcastle.catalog.places import canonical
from memcastle.config.automation import Automation
from memcastle.model.errors import MemcastleError
from memcastle.model.events import Observer
from memcastle.scheduling.triggers import Trigger
from memcastle.services.context import Context
from memcastle.services.miners import Miners
from memcastle.services.mining import Errand
from memcastle.services.triggers import Triggers


def keep_fresh(
    context: Context, errand: Errand, type: str, settings: Mapping[str, str], observer: Observer
) -> Trigger:
    """A miner of the same source and place is used again, with the options that are given now."""
    automation, locator = context.live.refresh().automation, errand.locator
    if locator and context.catalog.get(errand.source).manifest.reads_locator:
        locator = canonical(locator, context.config)
    same = (
        each
        for each in automation.miners.values()
        if (each.source, each.locator) == (errand.source, locator)
    )
    known = next(same, None)
    miners = Miners(context)
    name = known.name if known else _free_name(automation, errand.source, locator)
    miners.set(
        name,
        source=errand.source,
        locator=locator,
        wing=errand.wing,
        enabled=True,
        options=errand.options,
        yes=errand.yes,
        observer=observer,
    )
    alike = (
        each.name
        for each in automation.triggers.values()
        if (each.miner, each.type) == (name, type)
    )
    trigger = next(alike, None) or _unused(f"{name}-{type}", automation.triggers)
    try:
        return (
            Triggers(context)
            .set(trigger, miner=name, type=type, enabled=True, settings=settings)
            .trigger
        )
    except MemcastleError:
        if not known:
            miners.remove(name)
        raise


def _free_name(automation: Automation, source: str, locator: str | None) -> str:
    place = os.path.basename((locator or "").rstrip("/"))
    words = f"{'' if source == DEFAULT_SOURCE else source} {place}".lower()
    slug = re.sub(r"[^a-z0-9_]+", "-", words).strip("-")[:48]
    return _unused(slug if slug not in ("", "reload") else source, automation.miners)


def _unused(name: str, taken: Mapping[str, object]) -> str:
    names = (f"{name}-{number}" if number > 1 else name for number in count(1))
    return next(each for each in names if each not in taken)
