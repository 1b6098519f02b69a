"""Homes that a real service has written, and the report's view of them."""

from bot.report.activity import Report
from bot.report.snapshot import read_snapshot
from tests.world import QUICK_CROSS, feed, generated

GATED = {"signal": QUICK_CROSS, "gate": {"min_labels": 5}, "model": {"pretrain_bars": 0}}


def lived(make_world, bars, before=400, **settings):
    """A running bot that has been through `bars` generated bars, with a signal every five or so."""
    world = make_world(feed(generated(1500, before)), **(GATED | settings)).start()
    world.next_bar(bars)
    return world


def report_on(world):
    world.stop()
    return Report(read_snapshot(world.home))


def section_of(world):
    (only,) = report_on(world).sections
    return only
