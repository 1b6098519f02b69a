"""What an audit charges a copy. A lot gains 100,000 when the price moves by 1."""

from dataclasses import replace

import pytest

from bot.files.deals.trades import group_deals
from bot.market.account import DealKind
from bot.sim.exchange import Exchange
from tests.files.reports import terminal_deals
from tests.research.histories import flat, trade
from tests.research.markets import SPEC
from tests.research.test_audit import audited, bar_file
from tests.world import feed

BARS = flat()
FILE = replace(bar_file(BARS), lot_value=1e5)
WITH_SWAP = replace(SPEC, swap_long=-9.0, swap_short=2.0)
WIDE = {"stop_atr": 30}  # so that every copy leaves with the program


def deals():
    exchange = Exchange([feed(BARS, WITH_SWAP, commission_per_lot=7.0)], int(BARS["time"][0]))
    return terminal_deals(trade(exchange.open_account(1e6), {"EURUSD": BARS}))


def copies(history, file=FILE, **rules):
    """Return the audit, and what each copy of one lot made in money."""
    found = audited(group_deals(history, 1e5).trades, BARS, file=file, risk=WIDE, **rules)
    return found, found.signals["r"] * found.copied.plans.to_stop * 1e5


def test_a_copy_pays_the_commission_and_swap_that_the_deals_show():
    found, made = copies(deals())

    assert made == pytest.approx(found.signals["program_profit"], abs=0.02)
    assert found.copied.terms.commission_per_lot == pytest.approx(7)
    assert found.copied.notes == []


def test_higher_costs_in_the_settings_are_charged_instead():
    found, made = copies(deals(), costs={"commission_per_lot": 10, "slippage_points": 1})

    assert made == pytest.approx(found.signals["program_profit"] - 3 - 2, abs=0.02)


@pytest.mark.parametrize(
    "given",
    [
        {"costs": {"commission_per_lot": 0, "swap_points": 0}},
        {
            "file": replace(
                FILE, spec=replace(SPEC, swap_long=0.0, swap_short=0.0), spec_assumed=False
            )
        },
    ],
)
def test_copies_are_never_charged_less_than_the_program_paid(given):
    found, made = copies(deals(), **given)

    assert made.sum() == pytest.approx(found.signals["program_profit"].sum(), abs=0.5)
    assert "charged that too" in found.copied.notes[0]


def test_costs_that_are_hidden_in_the_profit_are_charged():
    """MT4's tester has only one column of money."""
    fees, history = {}, []
    for deal in deals():
        net = deal.net + fees.pop(deal.position_id, 0.0)
        if deal.kind is DealKind.ENTRY:
            fees[deal.position_id], net = net, 0.0
        history.append(replace(deal, net=net, price_gain=net, commission=0.0))
    found, made = copies(history)

    assert made.mean() == pytest.approx(found.signals["program_profit"].mean(), abs=0.1)
    paid = sum(deal.price_gain - deal.net for deal in deals()) / 250
    assert found.copied.terms.commission_per_lot == pytest.approx(paid, abs=0.1)


def test_commission_hidden_in_the_profit_is_charged_beside_a_column_of_swap():
    history = [
        replace(deal, net=deal.net - 7 + deal.commission, price_gain=deal.price_gain - 7)
        if deal.kind is DealKind.EXIT
        else replace(deal, net=0.0)
        for deal in deals()
    ]
    found, made = copies([replace(deal, commission=0.0) for deal in history])

    assert found.copied.terms.commission_per_lot == pytest.approx(7, abs=0.01)
    assert made == pytest.approx(found.signals["program_profit"], abs=0.02)


def test_a_history_with_no_costs_at_all_is_said_to_be_too_good():
    free = [replace(deal, net=deal.price_gain, commission=0.0) for deal in deals()]

    assert "results are too good" in copies(free)[0].copied.notes[0]
    assert copies(free, costs={"slippage_points": 5})[0].copied.notes == []


def test_a_stop_within_the_spread_gets_no_copy_however_many_r_it_would_make():
    def with_stop(trade):
        entry = replace(trade.entry, stop=trade.entry.price - trade.entry.side * SPEC.point)
        return replace(trade, entry=entry, fills=[entry, *trade.fills[1:]])

    trades = group_deals(deals(), 1e5).trades
    plain = audited(trades, BARS, file=FILE)
    found = audited([with_stop(t) if t.net > 100 else t for t in trades], BARS, file=FILE)
    result, others = found.study.result, plain.signals["program_profit"] <= 100
    history = result["history"]

    assert found.signals["r"] == pytest.approx(plain.signals["r"][others])
    assert (history["stop_within_spread"], history["without_bars"]) == ((~others).sum(), 0)
    assert result["copies"]["trades"] == found.copied.examples.label.size - (~others).sum() < 250
    assert result["strategy"] == plain.study.result["strategy"]
