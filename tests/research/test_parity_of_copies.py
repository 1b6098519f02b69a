"""The bot follows a program with a planted edge, and an audit is then given the same history."""

import sys
from itertools import pairwise

import numpy as np
import pytest

import tradesieve
from bot.market.symbols import Side
from bot.strategy.signals import Strategy
from tests import processes
from tests.expert_advisor import FOLLOWS, PROGRAM, ExpertAdvisor
from tests.formats.homes import new_home, run_bot
from tests.research.markets import SPEC, saved, synthetic
from tests.world import HISTORY, MAGIC, feed, read_log

BARS = 7000


def followed(make_world, bars, with_levels):
    """The program enters at each cross, and leaves in halves, after 6 and 12 bars or a cross."""
    world = make_world(
        feed(bars, SPEC, commission_per_lot=6.0),
        now=int(bars["time"][HISTORY]),
        account={"balance": 1e6},  # so that half a copy is hardly rounded
        signal=FOLLOWS,
        gate={"min_labels": 30},
        costs={"commission_per_lot": 6},
        risk={"max_positions": 2},
    ).start()
    program, found, entered = ExpertAdvisor(world.books), Strategy().find_signals(bars), 0
    entries = {bar + 1: row for row, bar in enumerate(found.bar.tolist())}
    for index in range(HISTORY + 1, len(bars) - 1):
        world.exchange.next_bar()
        for held in program.positions:
            if index in entries or index - entered in (6, 12):
                program.close(held, held.lots if index in entries else 0.01)
        if (row := entries.get(index)) is not None and index < len(bars) - 20:
            side, entered = Side(found.side[row]), index
            price, atr = bars["open"][index], found.atr[row]
            levels = [round(price + side * atrs * atr, 5) * with_levels for atrs in (-2, 3)]
            program.open(side, 0.02, *levels)
        world.wait(1)
    return world


@pytest.mark.slow
@pytest.mark.parametrize("with_levels", [True, False])
def test_following_makes_the_audits_decisions_and_beats_the_program(
    make_world, tmp_path, monkeypatch, with_levels
):
    bars = synthetic(BARS)
    world = followed(make_world, bars, with_levels)
    monkeypatch.setitem(sys.modules, "MetaTrader5", world.terminal)
    world.stop()
    settings = {key: world.settings[key] for key in ("gate", "costs", "markets")}
    audited = tradesieve.audit(
        "terminal", saved(tmp_path, bars[HISTORY - 300 :]), magic=PROGRAM, settings=settings
    )

    signals, table = world.events("signal"), audited.signals
    assert [each["taken"] for each in signals] == table["kept"].tolist()
    assert [each["expected_r"] for each in signals] == pytest.approx(
        table["expected_r"].tolist(), abs=0.002, rel=0.01
    )  # a real stop is rounded to a tick
    assert 40 < table["kept"].sum() < len(table) - 70

    opened = [deal for deal in world.books.deals if deal.symbol and deal.entry == 0]
    delays = [b.time - a.time for a, b in pairwise(opened) if b.magic == MAGIC]
    assert delays == [1] * table["kept"].sum()
    copies = [each["r"] for each in world.events("labelled") if each["taken"]]
    assert np.mean(copies) > table["program_r"].mean() + 0.2


def test_the_simulated_terminals_own_program_is_followed_and_audited_alike(tmp_path):
    settings = f"terminal: {{simulated: true}}\nsignal: {FOLLOWS}\n"
    config, home = new_home(tmp_path, settings + "markets: [{symbol: EURUSD, timeframe: H1}]")
    run_bot(home, polls=300)
    processes.tradesieve("download", "EURUSD", "-c", config, "--out", tmp_path / "bars.csv")
    audited = tradesieve.audit("terminal", tmp_path / "bars.csv", magic=PROGRAM, settings=config)

    live = {each["bar_time"]: each["expected_r"] for each in read_log(home.trade_log, "signal")}
    table = audited.signals.tail(5)
    assert [live[time] for time in table["bar_time"]] == pytest.approx(
        table["expected_r"].tolist(), abs=1e-6
    )
