"""The four labels in the service, and the model's health."""

from dataclasses import replace

import pytest

from bot.market.timeframes import Timeframe
from bot.sim.generated import Edge, generate, weekday_times
from tests.world import EURUSD, QUICK_CROSS, feed, generated, scripted


@pytest.mark.parametrize(
    ("label", "expected"),
    [
        ({}, 1),
        ({"kind": "cost_adjusted", "cost_r": 0.1}, 1),
        ({"kind": "cost_adjusted", "cost_r": 0.2}, 0),
        ({"kind": "r_multiple"}, 0.2),
    ],
)
def test_a_small_win_is_labelled_by_the_kind_of_label(make_world, label, expected):
    world = make_world(label=label).start()
    world.next_signal()
    world.books.close(world.position, price=1.1004)
    world.wait(1)

    assert world.event("labelled")["label"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("label", "threshold"),
    [
        ({}, 160 / 400),
        ({"kind": "cost_adjusted", "cost_r": 0.2}, (160 + 0.2 * 150) / 400),
        ({"kind": "triple_barrier", "stop_atr": 1, "target_atr": 1}, 110 / 200),
        ({"kind": "r_multiple"}, 150 / 400),
    ],
)
def test_each_label_has_its_own_break_even(make_world, label, threshold):
    world = make_world(label=label, gate={}, costs={"commission_per_lot": 10}).start()
    world.next_signal()

    assert world.event("signal")["threshold"] == pytest.approx(threshold)


@pytest.mark.parametrize(("max_bars", "label"), [(5, 1), (4, 0)])
def test_triple_barrier_is_decided_on_bars_whatever_the_real_exit(make_world, max_bars, label):
    bars = scripted()
    bars["high"][406] = 1.1012  # the trade's fifth bar
    barrier = {"kind": "triple_barrier", "target_atr": 1, "max_bars": max_bars}
    world = make_world(feed(bars), label=barrier).start()
    world.next_signal()
    world.books.close(world.position, price=1.0991)
    world.next_bar(max_bars - 1)
    world.restart()
    assert world.events("labelled") == []
    world.next_bar()

    assert (world.event("labelled")["label"], world.event("labelled")["profit"]) == (label, -33)


@pytest.mark.parametrize("kind", ["bayes", "sgd"])
def test_r_multiple_logs_its_expected_r_and_trades_where_it_is_positive(make_world, kind):
    options = {"label": {"kind": "r_multiple"}, "model": {"kind": kind}, "gate": {"min_labels": 9}}
    world = make_world(feed(generated(before=3000)), **options).start()
    world.next_bar(400)

    passed = [
        (e["expected_r"] >= 0, e["reason"] != "below_threshold") for e in world.events("signal")
    ]
    assert set(passed) == {(True, True), (False, False)}


def test_a_shadow_trade_makes_what_the_real_one_does(make_world):
    costs = {"commission_per_lot": 7, "slippage_points": 3}
    spec = replace(EURUSD, swap_long=-8, swap_short=2)
    results = []
    for threshold in (0, 1):
        options = {"gate": {"threshold": threshold}, "risk": {"max_positions": 20, "percent": 0.1}}
        account = {"balance": 10**6}
        world = make_world(
            feed(generated(), spec, **costs),
            signal=QUICK_CROSS,
            account=account,
            costs=costs,
            **options,
        )
        world.start().next_bar(200)
        results.append({e["signal_id"]: e["r"] for e in world.events("labelled")})
        assert {e["source"] for e in world.events("labelled")} == {
            "shadow" if threshold else "deals"
        }

    assert results[1] == pytest.approx(results[0], abs=1e-4)


def test_health_is_logged_with_what_bayes_believes(make_world):
    world = make_world(feed(generated(before=9000))).start()
    world.next_bar(400)

    health = world.logged("model_health")[-1]
    assert (health["window"], health["alarm"]) == (100, False)
    assert health["separation"] > 0.05
    assert health["edge_probability"] > 0.9 > health["change_probability"]


@pytest.mark.parametrize("reset", [False, True])
def test_a_model_gone_backwards_raises_one_alarm_and_is_reset_if_set_to(make_world, reset):
    edge = Edge(2, changes_at=20_000, before={"body": 1}, after={"body": -1})
    bars = generate(weekday_times(Timeframe.H1, 20_000, 4500), 1, edge)
    frozen = {"kind": "sgd", "decay": 0.01, "decay_floor": 0, "reset_on_alarm": reset}
    world = make_world(feed(bars), model=frozen).start()
    world.wait(3600 * 400, polls=15)

    assert (len(world.logged("model_alarm")), len(world.logged("model_reset"))) == (1, reset)
    assert (world.model.labels < 150) == reset
