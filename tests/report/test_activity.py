from dataclasses import replace

import numpy as np
import pytest

from bot.config.market import Market
from bot.report.activity import MarketSection, Report
from bot.report.model_history import hindsight
from bot.report.signals import Fate
from bot.report.snapshot import read_snapshot
from bot.report.timeline import stretches
from bot.report.verdict import Answer
from bot.sim import constants as mt5
from tests.report.homes import lived, report_on, section_of
from tests.world import feed, generated


@pytest.mark.parametrize("learner", ["bayes", "sgd"])
@pytest.mark.parametrize("label", ["profit", "cost_adjusted", "triple_barrier", "r_multiple"])
def test_every_logged_probability_is_found_again_and_the_replay_ends_at_todays_model(
    make_world, learner, label
):
    model = {"kind": learner, "pretrain_bars": 900}
    world = lived(make_world, 300, before=1000, model=model, label={"kind": label})
    state, section = world.model.learner.state(), section_of(world)
    assert len(section.life.known) == len(section.cases) > 20
    assert section.life.learner.state() == state
    assert section.life.weights[-1].tolist() == section.life.learner.weights
    assert len(section.learning()) == 3


def test_the_replay_follows_a_reset_a_new_rate_and_late_deals(make_world):
    model = {"kind": "sgd", "pretrain_bars": 0}
    world = lived(make_world, 300, model=model, gate={"threshold": 0})
    world.ask("reset", world.model.market.model_id)
    world.faults.history_delay = 20 * 3600
    world.next_bar(300)
    world.restart(model=model | {"learning_rate": 0.2})
    world.next_bar(300)
    state, section = world.model.learner.state(), section_of(world)
    assert (len(section.record.starts), section.resets) == (3, 1)
    assert len(section.life.known) == len(section.cases)
    assert section.life.learner.state() == state


def test_pre_training_is_marked_and_never_counted_as_trading(make_world):
    world = lived(make_world, 0, before=6000, model={"pretrain_bars": 6000})
    report = report_on(world)
    (section,) = report.sections
    assert section.counts[Fate.HISTORY] == len(section.cases) > 100
    assert section.verdict.grounds.startswith("0 passed and 0 refused")
    assert (section.traded.trades, section.every_signal.trades, section.untraded) == (0, 0, [])
    assert "pre-training" in section.timelines()[0].svg
    assert "Equity" not in report.html()


def test_the_figures_agree_with_the_trade_log_and_the_account(make_world):
    world = lived(make_world, 1200)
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
    world = lived(make_world, 500)
    world.ask("reset", world.model.market.model_id)
    world.next_bar(80)
    section = section_of(world)
    first, second = stretches(section.cases, 0, section.record.last_bar)
    assert first.fate is second.fate is Fate.COLD
    assert first.last < section.judged[0].signal.bar_time <= second.first
    assert second.last == section.record.last_bar


def test_a_decision_is_explained_by_the_weights_of_its_own_time(make_world):
    world = lived(make_world, 400)
    early = section_of(world)
    world.start().next_bar(600)
    late, case = section_of(world), early.cases[-1]
    assert early.life.learner.weights != late.life.learner.weights
    assert early.drivers(case) == late.drivers(case) != []


def test_drivers_and_ablation_find_the_planted_features(make_world):
    world = lived(make_world, 400, before=12_000, model={"pretrain_bars": 12_000})
    section, planted = section_of(world), {"body", "volume_ratio"}
    leaders = [section.drivers(case)[0][0] for case in section.judged]
    assert sum(name in planted for name in leaders) > 0.7 * len(leaders) > 0
    _, *rows = section.ablation()
    assert {row.hidden for row in sorted(rows, key=lambda row: row.cost.value)[-2:]} == planted


def test_signals_whose_trades_overlap_add_no_evidence(make_world):
    record = section_of(lived(make_world, 0, before=12_000, model={"pretrain_bars": 12_000})).record

    def verdict(copies):
        labels = [replace(x, signal=f"{x.signal}{n}") for x in record.labels for n in range(copies)]
        signals = [
            replace(s, id=f"{s.id}{n}", reason="below_threshold" if at % 2 else "max_positions")
            for at, s in enumerate(record.signals)
            for n in range(copies)
        ]
        return MarketSection(replace(record, signals=signals, labels=labels)).verdict

    once, nine_times = (float(verdict(n).grounds.split()[-2]) for n in (1, 9))
    assert nine_times == pytest.approx(once, rel=0.15)


def test_the_models_belief_is_left_out_when_most_trades_overlap(make_world):
    section = section_of(lived(make_world, 0, before=3000, model={"pretrain_bars": 3000}))
    longer = [replace(x, exit_time=x.exit_time + 30 * 86_400) for x in section.record.labels]

    assert 0 < section.edge_probability <= 1
    assert MarketSection(replace(section.record, labels=longer)).edge_probability is None


def test_a_probability_that_cannot_be_reproduced_gets_no_explanation(make_world):
    record = section_of(lived(make_world, 400)).record
    signals = list(record.signals)
    signals[5] = replace(signals[5], probability=0.123)
    section = MarketSection(replace(record, signals=signals))
    unknown = [case.signal for case in section.cases if section.drivers(case) is None]
    assert unknown == [signals[5]]


@pytest.mark.parametrize("aligned", [True, False])
def test_hindsight_gives_a_signals_bar_todays_opinion_of_that_signal(aligned):
    market = Market(symbol="X", timeframe="H1", features={"align_to_side": aligned})
    bars, learner = generated(), market.new_learner()
    signals = market.strategy.signals(bars)
    for signal in signals.values():
        learner.learn(signal.features, signal.features[3] > 0.5)
    scores = hindsight(market, learner, bars)
    assert scores[list(signals)].tolist() == [learner.predict(s.features) for s in signals.values()]
    assert np.isnan(scores).sum() == market.strategy.warm_up


@pytest.mark.parametrize("points", [0, 7])
def test_slippage_that_the_settings_do_not_know_of_shows_against_the_shadow(make_world, points):
    world = make_world(feed(generated(), slippage_points=points)).start()
    world.next_bar(400)
    fills = section_of(world).fills
    assert len(fills.shortfalls) > 5
    assert fills.past_quote == pytest.approx([points] * len(fills.past_quote), abs=1e-6)
    assert fills.past_shadow == pytest.approx([points] * len(fills.past_shadow), abs=1e-6)
    assert all((r > 0.01) if points else (abs(r) < 1e-3) for _, r in fills.shortfalls)


def test_a_failed_order_is_no_trade(world):
    world.next_order(mt5.TRADE_RETCODE_NO_MONEY, fills=0)
    world.next_signal()
    section = section_of(world)
    assert section.trades == []
    assert [case.ending for case in section.untraded] == ["order failed"]


def test_an_open_position_is_listed_with_no_result(world):
    world.next_signal()
    report = report_on(world)
    assert [case.ending for case in report.sections[0].trades] == ["open"]
    assert report.sections[0].traded.trades == 0
    assert report.sections[0].verdict.answer is Answer.OFF
    assert "<td>open</td>" in report.html()


def test_a_replaced_models_trades_stay_on_the_page(make_world):
    world = lived(make_world, 300, gate={"threshold": 0})
    world.restart(model={"kind": "sgd", "pretrain_bars": 0})
    world.next_bar(5)
    report = report_on(world)
    new, old = report.sections
    assert (new.market.model.kind, new.record.is_current) == ("sgd", True)
    assert old.traded.trades > 0
    assert "EURUSD H1 (replaced)" in report.html()


def test_a_journal_with_no_model_yet_gives_a_page(make_world):
    world = make_world()
    world.launch()
    assert "No market has started yet" in report_on(world).html()


def test_only_a_live_run_goes_without_a_notice(world):
    world.stop()
    snapshot = replace(read_snapshot(world.home), synthetic=False)
    assert "A simulated run" in Report(snapshot).html()
    assert 'class="notice"' not in Report(replace(snapshot, simulated=False)).html()
