from dataclasses import replace

import numpy as np
import pytest

from bot.cli.report import write_report
from bot.config.market import Market
from bot.learning.online_filter import Candidate
from bot.market.account import DealKind
from bot.report.activity import MarketSection, Report
from bot.report.fates import Fate
from bot.report.model_history import ModelHistory, hindsight
from bot.report.snapshot import Snapshot, read_snapshot
from bot.sim import constants as mt5
from tests.files.reports import terminal_deals
from tests.report.homes import GATED, lived, report_on, section_of
from tests.report.pages import charts, drivers, markets, markup
from tests.world import EURUSD, QUICK_CROSS, feed, generated


def shown(section):
    """The model's market as its page has it."""
    return markets(Report(Snapshot(True, True, [section.model])).html())[0]


@pytest.mark.parametrize("learner", ["bayes", "sgd"])
@pytest.mark.parametrize("label", ["profit", "cost_adjusted", "triple_barrier", "r_multiple"])
def test_every_logged_probability_is_found_again_and_the_replay_ends_at_todays_model(
    make_world, learner, label
):
    model = {"kind": learner, "pretrain_bars": 400}
    world = lived(make_world, 50, model=model, label={"kind": label})
    state, section = world.model.learner.state(), section_of(world)
    assert len(section.history.scored_at) == len(section.rows) > 20
    assert section.history.filter.learner.state() == state
    assert section.history.weights[-1] == section.history.filter.learner.weights
    assert len(section.ablation()) == 7


def test_the_replay_follows_a_reset_a_new_rate_and_late_deals(make_world):
    model = {"kind": "sgd", "pretrain_bars": 0}
    world = lived(make_world, 60, model=model, gate={"threshold": 0})
    world.ask("reset", world.model.market.model_id)
    world.faults.history_delay = 20 * 3600
    world.next_bar(80)
    world.restart(model=model | {"learning_rate": 0.2})
    world.next_bar(60)
    state, section = world.model.learner.state(), section_of(world)
    assert (len(section.model.starts), section.resets) == (3, 1)
    assert len(section.history.scored_at) == len(section.rows)
    assert section.history.filter.learner.state() == state


def test_hiding_a_feature_that_never_varied_changes_nothing_even_across_a_reset(make_world):
    bars = generated().copy()
    bars["tick_volume"] = 100
    world = make_world(feed(bars), **GATED | {"model": {"kind": "sgd", "pretrain_bars": 0}}).start()
    world.next_bar(80)
    world.ask("reset", world.model.market.model_id)
    world.faults.history_delay = 20 * 3600
    world.next_bar(80)
    costs = {row.hidden: row.cost for row in section_of(world).ablation()}
    assert costs["volume_ratio"] == pytest.approx((0, 0), abs=1e-12)
    assert costs["body"].error > 1e-6


def test_pre_training_is_marked_and_never_counted_as_trading(make_world):
    world = lived(make_world, 0, before=1000, model={"pretrain_bars": 1000})
    report = report_on(world)
    (section,) = report.sections
    assert section.counts[Fate.HISTORY] == len(section.rows) > 100
    assert section.verdict.grounds.startswith("0 passed and 0 refused")
    assert (section.traded.trades, section.every_signal.trades) == (0, 0)
    page = report.html()
    assert [shade[0] for shade in markets(page)[0]["shades"]] == ["pre-training"]
    assert len(charts(page)) == 3  # of learning
    assert "Equity" not in markup(page)


def test_the_figures_agree_with_the_trade_log_and_the_account(make_world):
    world = lived(make_world, 200)
    section, labelled = section_of(world), world.events("labelled")
    cold = {e["signal_id"] for e in world.events("signal") if e["reason"] == "warming_up"}
    traded = [event["r"] for event in labelled if event["source"] == "deals"]
    every = [event["r"] for event in labelled if event["signal_id"] not in cold]
    assert 0 < len(traded) < len(every) < len(labelled)
    assert (section.traded.trades, section.every_signal.trades) == (len(traded), len(every))
    assert section.traded.total_r == pytest.approx(sum(traded))
    assert section.every_signal.total_r == pytest.approx(sum(every))
    assert section.profits == [pytest.approx(world.books.balance - 10_000)]


def test_each_cold_start_is_marked(make_world):
    world = lived(make_world, 100, gate={"min_labels": 10})
    world.ask("reset", world.model.market.model_id)
    world.next_bar(15)
    section = section_of(world)
    first, second = section.shown.shades
    assert first.label is second.label is Fate.COLD
    assert first.last < section.judged[0].signal.bar_time <= second.first
    assert second.last == section.model.last_bar


def test_a_decision_is_explained_by_the_weights_of_its_own_time(make_world):
    world = lived(make_world, 80)
    early = section_of(world)
    world.start().next_bar(60)
    late, row = section_of(world), early.rows[-1].index
    assert early.history.filter.learner.weights != late.history.filter.learner.weights
    assert drivers(shown(early), row) == drivers(shown(late), row) != []


def test_drivers_and_ablation_find_the_planted_features(make_world):
    world = lived(make_world, 400, before=12_000, model={"pretrain_bars": 12_000}, signal={})
    section, planted = section_of(world), {"body", "volume_ratio"}
    market = shown(section)
    leaders = [drivers(market, row.index)[0][0] for row in section.judged]
    assert sum(name in planted for name in leaders) > 0.7 * len(leaders) > 0
    _, *rows = section.ablation()
    assert {row.hidden for row in sorted(rows, key=lambda row: row.cost.value)[-2:]} == planted


def test_signals_whose_trades_overlap_add_no_evidence(make_world):
    world = lived(make_world, 0, before=12_000, model={"pretrain_bars": 12_000}, signal={})
    model = section_of(world).model

    def verdict(copies):
        labels = [replace(x, signal=f"{x.signal}{n}") for x in model.labels for n in range(copies)]
        signals = [
            replace(s, id=f"{s.id}{n}", reason="below_threshold" if at % 2 else "max_positions")
            for at, s in enumerate(model.signals)
            for n in range(copies)
        ]
        return MarketSection(replace(model, signals=signals, labels=labels)).verdict

    once, nine_times = (float(verdict(n).grounds.split()[-2]) for n in (1, 9))
    assert nine_times == pytest.approx(once, rel=0.15)


def test_the_models_belief_in_an_edge_is_that_of_the_running_model(make_world):
    world = lived(make_world, 0, 3000, model={"pretrain_bars": 3000}, signal={})
    belief = world.model.filter.beliefs()["edge_probability"]

    assert section_of(world).edge_probability == belief > 0.5


def test_a_probability_that_cannot_be_reproduced_gets_no_explanation(make_world):
    model = section_of(lived(make_world, 80)).model
    signals = list(model.signals)
    signals[5] = replace(signals[5], probability=0.123)
    market = shown(MarketSection(replace(model, signals=signals)))
    assert [row for row in range(len(signals)) if drivers(market, row) is None] == [5]


@pytest.mark.parametrize("aligned", [True, False])
def test_hindsight_gives_a_signals_bar_todays_opinion_of_that_signal(aligned):
    market = Market(symbol="X", timeframe="H1", features={"align_to_side": aligned})
    bars, sieve = generated(), market.new_filter()
    signals = market.strategy.find_signals(bars)
    told = [Candidate(features, break_even=0.375) for features in signals.features.tolist()]
    for signal in told:
        won = signal.features[3] > 0.5
        sieve.learn(signal, won, 5 / 3 if won else -1.0, probability=0.5)
    scores = hindsight(market, sieve, bars)
    assert scores[signals.bar].tolist() == [sieve.score(each).probability for each in told]
    assert np.isnan(scores).sum() == market.strategy.warm_up
    assert np.isnan(hindsight(market, sieve, bars[:2])).all()


@pytest.mark.parametrize("points", [0, 7])
def test_slippage_that_the_settings_do_not_know_of_shows_against_the_shadow(make_world, points):
    world = make_world(feed(generated(), slippage_points=points), signal=QUICK_CROSS).start()
    world.next_bar(120)
    fills = section_of(world).fills
    assert len(fills.shortfalls) > 5
    for against in ("quote", "shadow's"):
        gaps, _ = fills.measures[f"Entry against the {against}, points"]
        assert gaps == pytest.approx(points, abs=1e-6)
    assert all((r > 0.01) if points else (abs(r) < 1e-3) for r in fills.shortfalls)


def test_the_alarm_is_the_bots_own_and_outlasts_a_change_of_settings(make_world):
    model = section_of(lived(make_world, 0, before=1500, model={"pretrain_bars": 1500})).model
    won = {label.signal for label in model.labels if label.label}
    backwards = [replace(s, probability=0.3 if s.id in won else 0.6) for s in model.signals]
    changed, reset = (replace(model.starts[0], number=2, labels=n) for n in (len(model.labels), 0))

    def alarm(signals, *later):
        journal = replace(model, signals=signals, starts=[*model.starts, *later])
        return ModelHistory(journal).filter.health().alarm

    assert (alarm(model.signals), alarm(backwards)) == (False, True)
    assert (alarm(backwards, changed), alarm(backwards, reset)) == (True, False)


def test_a_failed_order_is_no_trade(world):
    world.next_order(mt5.TRADE_RETCODE_NO_MONEY, fills=0)
    world.next_signal()
    signals = shown(section_of(world))["signals"]
    assert (*signals["fate"], *signals["why"]) == ("passed, not traded", "order failed")


def test_an_open_position_is_listed_with_no_result(world):
    world.next_signal()
    report = report_on(world)
    signals = markets(report.html())[0]["signals"]
    assert (*signals["fate"], *signals["exit_reason"]) == ("taken", "open")
    assert np.isnan([signals["r"], signals["exit_price"], signals["threshold"]]).all()
    assert report.sections[0].traded.trades == 0
    assert report.sections[0].verdict.answer == "filter off"


def test_a_replaced_models_trades_stay_on_the_page(make_world):
    world = lived(make_world, 40, gate={"threshold": 0})
    world.restart(model={"kind": "sgd", "pretrain_bars": 0})
    world.next_bar(5)
    report = report_on(world)
    new, old = report.sections
    assert (new.market.model.kind, new.model.is_current) == ("sgd", True)
    assert old.traded.trades > 0
    assert [market["name"] for market in markets(report.html())] == [
        "EURUSD H1",
        "EURUSD H1 (replaced)",
    ]


def test_a_journal_with_no_model_yet_gives_a_page(make_world):
    world = make_world()
    world.launch()
    assert "No market has started yet" in report_on(world).html()


def test_only_a_live_run_goes_without_a_notice(world):
    world.stop()
    snapshot = replace(read_snapshot(world.home), synthetic=False)
    assert "A simulated run" in Report(snapshot).html()
    assert (
        'class="notice"'
        not in Report(replace(snapshot, simulated=False)).html().split("</noscript>")[1]
    )


@pytest.mark.parametrize("is_dry", [True, False])
def test_a_dry_runs_page_and_sentence_say_so_and_no_others_do(make_world, tmp_path, is_dry):
    world = lived(make_world, 20, is_dry=is_dry, gate={"threshold": 0})
    world.stop()
    sentence = write_report(read_snapshot(world.home), tmp_path / "page.html")
    page = markup((tmp_path / "page.html").read_text(encoding="utf-8"))
    marks = ("<title>Dry run: EURUSD H1", "no order was sent", "Paper profit", "Paper fills")
    assert [sentence.startswith("[dry run]"), *(mark in page for mark in marks)] == [is_dry] * 5


def test_a_positions_exit_price_is_worked_back_from_its_profit_to_the_deals_own(make_world):
    spec = replace(EURUSD, swap_long=-9.0, swap_short=4.0)
    terms = {"slippage_points": 7, "commission_per_lot": 6.0}
    world = make_world(feed(generated(), spec, **terms), signal=QUICK_CROSS).start()
    world.next_bar(150)
    deals = [deal for deal in terminal_deals(world.books) if deal.kind is DealKind.EXIT]
    prices = shown(section_of(world))["signals"]
    prices = prices["exit_price"][~np.isnan(prices["profit"])]
    assert any(abs(deal.net + deal.commission - deal.price_gain) > 0.1 for deal in deals)  # swap
    assert prices == pytest.approx([deal.price for deal in deals], abs=1e-9)
